"""Makes a site of a manual that is written as plain Markdown.

A file outside docs/ that a page links to becomes a page under `repository/`, and so do the README,
the changelog and the examples' READMEs. MkDocs then checks all of their links and anchors.
"""

import os
import re
from pathlib import Path

from mkdocs.plugins import get_plugin_logger
from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
IMAGES = {".png", ".svg"}
# Code is matched first, so that nothing in it is taken for a link.
CODE_OR_LINK = re.compile(
    r"^ *(?P<fence>`{3,}).*?^ *(?P=fence)|(?P<span>`[^`\n]+`)"
    r"|\]\((?!\w+:|#)(?P<path>[^)#\s]+)(?P<anchor>#[^)\s]*)?\)",
    re.DOTALL | re.MULTILINE,
)

log = get_plugin_logger("site")
# The file or folder behind each page, by the page's path in the site.
sources = {}


def resolve(page, link):
    """What a link leads to. A folder stands for its README, if it has one."""
    target = Path(os.path.normpath((page if page.is_dir() else page.parent) / link))
    return target / "README.md" if (target / "README.md").exists() else target


def site_path(source):
    if source.is_file() and source.is_relative_to(DOCS):
        return source.relative_to(DOCS).as_posix()
    path = f"repository/{source.relative_to(ROOT).as_posix()}"
    return path if source.suffix in {".md", *IMAGES} else f"{path}.md"


def markdown_of(source):
    title = f"# {source.relative_to(ROOT)}\n\n"
    if source.is_dir():
        names = sorted(path.name for path in source.iterdir() if path.is_file())
        return title + "".join(f"- [`{name}`]({name})\n" for name in names)
    text = source.read_text("utf-8")
    return text if source.suffix == ".md" else f"{title}``````{source.suffix[1:]}\n{text}\n``````\n"


def on_config(config):
    """Each heading of the front page is a section of the navigation, with the pages below it."""
    config.nav, listed = [{"Overview": "README.md"}], set()
    for section in (DOCS / "README.md").read_text("utf-8").split("\n## ")[1:]:
        pages = []
        for title, path in re.findall(r"\[([^]]+)\]\((\w[^)#]*\.md)\)", section):
            if path not in listed:
                listed.add(path)
                first = title[0] if title.startswith("mruby") else title[0].upper()
                pages.append({first + title[1:]: path})
        config.nav.append({section.splitlines()[0]: pages})


def on_files(files, config):
    sources.clear()
    pending = [*DOCS.rglob("*.md"), ROOT / "README.md", ROOT / "CHANGELOG.md"]
    pending += ROOT.glob("examples/*/README.md")
    while pending:
        source = pending.pop()
        path = site_path(source)
        if path in sources:
            continue
        sources[path] = source
        is_image = source.suffix in IMAGES
        if path.startswith("repository/"):
            content = source.read_bytes() if is_image else markdown_of(source)
            unlisted = InclusionLevel.NOT_IN_NAV
            files.append(File.generated(config, path, content=content, inclusion=unlisted))
        if not path.endswith(".md"):
            continue
        for match in CODE_OR_LINK.finditer(markdown_of(source)):
            if match["path"]:
                target = resolve(source, match["path"])
                if target.exists() and target.is_relative_to(ROOT):
                    pending.append(target)
                else:
                    log.warning(f"{source.relative_to(ROOT)} links to a missing {match['path']}")


def on_page_markdown(markdown, page, **_):
    path = page.file.src_uri
    if path.startswith("repository/"):
        page.meta["search"] = {"exclude": not path.endswith("CHANGELOG.md")}

    def rewrite(match):
        if match["span"] and markdown.startswith("|", markdown.rfind("\n", 0, match.start()) + 1):
            # GitHub needs this escape in a table, and Python-Markdown would show it.
            return match[0].replace("\\|", "|")
        if not match["path"]:
            return match[0]
        target = resolve(sources[path], match["path"])
        if not target.is_relative_to(ROOT):
            return match[0]
        link = os.path.relpath(site_path(target), Path(path).parent)
        return f"]({link}{match['anchor'] or ''})"

    # Python-Markdown doesn't know rustdoc's fences, such as `rust,no_run`.
    return re.sub(r"(?m)^```rust,\S+", "```rust", CODE_OR_LINK.sub(rewrite, markdown))
