"""The licences of the crates that are compiled into the packages."""

from collections import defaultdict
from pathlib import Path

from platforms import cargo_metadata

NAMES = ("licen", "copying", "notice", "unlicense")


def notices() -> str:
    """Each text once, under the crates that have it. Some are only in one package or platform."""
    metadata = cargo_metadata()
    crates = {crate["id"]: crate for crate in metadata["packages"]}
    needs = {
        node["id"]: [
            each["pkg"]
            for each in node["deps"]
            if any(not use["kind"] for use in each["dep_kinds"])
        ]
        for node in metadata["resolve"]["nodes"]
    }
    used = [each for each in metadata["workspace_members"] if crates[each]["publish"] != []]
    for each in used:
        used += [other for other in needs[each] if other not in used]

    holders: dict[str, list[str]] = defaultdict(list)
    for crate in (crates[each] for each in sorted(used) if crates[each]["source"]):
        files = sorted(Path(crate["manifest_path"]).parent.iterdir())
        files = [file for file in files if file.name.lower().startswith(NAMES) and file.is_file()]
        texts = [file.read_text("utf-8", "replace").strip() for file in files]
        for text in texts or [f"Licensed as {crate['license']}: see {crate['repository']}"]:
            holders[text].append(f"{crate['name']} {crate['version']}")
    return "".join(f"==== {', '.join(names)}\n\n{text}\n\n" for text, names in holders.items())
