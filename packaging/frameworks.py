"""Stands in for Apple's SDK, which may be used only on a Mac.

The library asks two frameworks for the system's root certificates. To link it, a linker needs only
each one's path on a Mac and the names that it exports. A name that is missing here fails the link.
"""

from pathlib import Path

from platforms import WORK

EXPORTS = {
    "CoreFoundation": """
        CFRelease
    """,
    "Security": """
        SecCopyErrorMessageString
    """,
}


def stubs() -> Path:
    """Writes a text stub of each framework, and gives the folder to search."""
    folder = WORK / "frameworks"
    for name, exports in EXPORTS.items():
        stub = folder / f"{name}.framework/{name}.tbd"
        stub.parent.mkdir(parents=True, exist_ok=True)
        stub.write_text(f"""--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: '/System/Library/Frameworks/{name}.framework/Versions/A/{name}'
exports:
  - targets: [ x86_64-macos, arm64-macos ]
    symbols: [ {", ".join(f"_{symbol}" for symbol in exports.split())} ]
...
""")
    return folder
