"""Loads the native module, or says why this installation has none that works."""

import sys

try:
    __import__("sluicegate._native")
except ImportError as error:
    # Only the import system names a module. The module's own refusals say what to do already.
    if error.name is None:
        raise
    import sysconfig

    raise ImportError(
        f"sluicegate has no native module that loads in Python {sys.version.split()[0]} on "
        f"{sysconfig.get_platform()}: install it with this Python's pip, on this platform. Where "
        "there is no wheel, pip compiles it, which needs Rust (https://rustup.rs) and a C compiler",
        name=error.name,
    ) from error
