"""Loads what build.py compiled for a platform, on a machine of that platform: load.py TARGET"""

import ctypes
import sys
import tempfile

from platforms import DIST, named, run

DECIDE = "import sluicegate; assert sluicegate.Limiter('api', '1/day', 'memory://').consume('a')"


def load(target: str) -> None:
    platform = named(target)
    if ctypes.CDLL(str(platform.folder / platform.library())).sluicegate_abi_version() < 1:
        sys.exit("error: the library has no ABI version")
    run("node", "--eval", "require('./sluicegate.node')", cwd=platform.folder)
    run(platform.folder / platform.command, "explain", "100/minute")
    with tempfile.TemporaryDirectory() as folder:
        options = [
            "--no-index",
            "--only-binary=:all:",
            f"--find-links={DIST}",
            f"--target={folder}",
        ]
        run(sys.executable, "-m", "pip", "install", "--quiet", *options, "sluicegate")
        run(sys.executable, "-c", f"import sys; sys.path.insert(0, {folder!r}); {DECIDE}")


if __name__ == "__main__":
    load(sys.argv[1])
