"""Lists the items on rustdoc's pages, which stable Rust can write: list_rust.py FOLDER...

Left out is what changes with the toolchain or with other crates: blanket impls, a trait's methods,
and auto traits other than Send, Sync and Unpin. The C listing has the value of `MAX_WAIT`.
"""

import html
import re
import sys
from collections.abc import Iterator
from pathlib import Path

HEADER = r'(?s)<section id="(\w+)[^>]*?class="([^"]*)">.*?class="code-header">(.*?)</h[34]>'


def plain(markup: str) -> str:
    text = html.unescape(re.sub(r"<.*?>", "", re.sub(r"</?div.*?>", " ", markup)))
    text = " ".join(text.replace("ⓘ", "").replace("pub ", "").split())
    text = re.sub(r"(?<=\() |,? (?=\))|,$", "", text)
    # What a type hides, or a macro's own names, can change without breaking anyone.
    return re.sub(r" ?[{(] ?/\* private fields \*/ ?[)}];?|'__\w+, | where .*__.*", "", text)


def impls(markup: str) -> Iterator[str]:
    bounds = ""
    for kind, classes, header in re.findall(HEADER, markup):
        text = plain(header)
        if kind == "impl" and " for " not in text:
            bounds = f" [{text}]" if text.startswith("impl<") else ""
        elif kind == "impl":
            bounds = f" [{text.split(' where ')[0]}]"
            if "StructuralPartialEq" not in text:
                yield text
        elif kind != "method" or "trait-impl" not in classes:
            yield text + bounds


def describe(page: str) -> Iterator[str]:
    (declaration,) = re.findall(r'(?s)<pre class="rust item-decl">(.*?)</pre>', page)
    # A long list of members is folded, under a caption.
    head, _, members = re.sub(r"<summary.*?</summary>", "", declaration).partition("{\n")
    yield plain(head)
    yield from filter(None, map(plain, members.rpartition("}")[0].split(",\n")))

    page, _, _ = page.partition('id="blanket-implementations"')
    written, _, automatic = page.partition('id="synthetic-implementations"')
    yield from impls(re.sub(r'(?s)<section id="variant\..*?</section>', "", written))
    yield from (line for line in impls(automatic) if re.search(r" (Send|Sync|Unpin) for ", line))


for folder in map(Path, sys.argv[1:]):
    index = (folder / "all.html").read_text()
    for link, name in re.findall(r'<li><a href="([^#"]+\.html)">(.*?)</a>', index):
        for line in describe((folder / link).read_text()):
            print(f"{folder.name}::{plain(name)}: {line}")
