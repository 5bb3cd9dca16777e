"""Loads what build.py compiled for a platform, on a machine of that platform: load.py TARGET

The command, Python and Node each take one from a limit in the default store.
"""

import ctypes
import json
import os
import secrets
import shutil
import sys
import tempfile

from platforms import DIST, ROOT, named, run


def load(target: str) -> None:
    platform, name = named(target), f"load-{secrets.token_hex(8)}"
    if ctypes.CDLL(str(platform.folder / platform.library())).sluicegate_abi_version() < 1:
        sys.exit("error: the library has no ABI version")
    run(platform.folder / platform.command, "consume", name, "a", "3/hour")
    limiter = f"Limiter({json.dumps(name)}, '3/hour')"
    with tempfile.TemporaryDirectory() as folder:
        options = [
            "--no-index",
            "--only-binary=:all:",
            f"--find-links={DIST}",
            f"--target={folder}",
        ]
        run(sys.executable, "-m", "pip", "install", "--quiet", *options, "sluicegate")
        decide = f"from sluicegate import Limiter; assert {limiter}.consume('a').remaining == 1"
        run(sys.executable, "-c", f"import sys; sys.path.insert(0, {folder!r}); {decide}")

        shutil.copytree(ROOT / "bindings/node/src", os.path.join(folder, "src"))
        shutil.copy(platform.folder / "sluicegate.node", folder)
        script = f"""const {{ Limiter }} = require({json.dumps(os.path.join(folder, "src"))})
            require('node:assert').equal(new {limiter}.consumeSync('a').remaining, 0)"""
        run("node", "--eval", script)


if __name__ == "__main__":
    load(sys.argv[1])
