"""Stands in for Apple's SDK, which may be used only on a Mac.

The library asks two frameworks for the system's root certificates. To link it, a linker needs only
each one's path on a Mac and the names that it exports.
Those are read from the crates that declare them.
"""

import re
from pathlib import Path

from platforms import WORK, cargo_metadata

CRATES = {"CoreFoundation": "core-foundation-sys", "Security": "security-framework-sys"}
# Apple's names begin with a capital, or with k and a capital. Some follow an arrow in a macro.
DECLARATION = re.compile(r"(?:\bfn|\bstatic(?: mut)?|=>) (k?[A-Z]\w+)")


def exports(crate: str) -> list[str]:
    manifest = next(
        it["manifest_path"] for it in cargo_metadata()["packages"] if it["name"] == crate
    )
    sources = (file.read_text("utf-8") for file in Path(manifest).parent.glob("src/**/*.rs"))
    return sorted({f"_{name}" for source in sources for name in DECLARATION.findall(source)})


def stubs() -> Path:
    """Writes a text stub of each framework, and gives the folder to search."""
    folder = WORK / "frameworks"
    for name, crate in CRATES.items():
        stub = folder / f"{name}.framework/{name}.tbd"
        stub.parent.mkdir(parents=True, exist_ok=True)
        stub.write_text(f"""--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: '/System/Library/Frameworks/{name}.framework/Versions/A/{name}'
exports:
  - targets: [ x86_64-macos, arm64-macos ]
    symbols: [ {", ".join(exports(crate))} ]
...
""")
    return folder
