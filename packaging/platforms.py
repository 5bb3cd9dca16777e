"""The systems that packages are built for, and where their parts are put."""

import json
import platform
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
DIST = ROOT / "dist"
WORK = ROOT / "target/dist"
# It has a folder for each platform that has been built.
NATIVE = WORK / "native"
GLIBC = "2.17"
# The oldest that zig links for, which the wheels' names must say.
MACOS = "13.0"
# It has no stable ABI, so it needs a wheel of its own.
FREE_THREADED_PYTHON = "python3.14t"
VERSION: str = re.findall(r'(?m)^version = "(.+)"', (ROOT / "Cargo.toml").read_text())[0]


@dataclass(frozen=True)
class Platform:
    """A system, by Rust's, Node's and .NET's names for it."""

    rust: str
    node: str
    dotnet: str

    @property
    def is_linux(self) -> bool:
        return "linux" in self.rust

    @property
    def is_glibc(self) -> bool:
        return self.rust.endswith("linux-gnu")

    @property
    def is_windows(self) -> bool:
        return "windows" in self.rust

    @property
    def folder(self) -> Path:
        return NATIVE / self.rust

    @property
    def command(self) -> str:
        return "sluicegate.exe" if self.is_windows else "sluicegate"

    def library(self, name: str = "sluicegate") -> str:
        """The file that Cargo makes for a shared library."""
        if self.is_windows:
            return f"{name}.dll"
        return f"lib{name}.so" if self.is_linux else f"lib{name}.dylib"


PLATFORMS = [
    Platform("x86_64-unknown-linux-gnu", "linux-x64-gnu", "linux-x64"),
    Platform("aarch64-unknown-linux-gnu", "linux-arm64-gnu", "linux-arm64"),
    Platform("x86_64-unknown-linux-musl", "linux-x64-musl", "linux-musl-x64"),
    Platform("aarch64-unknown-linux-musl", "linux-arm64-musl", "linux-musl-arm64"),
    Platform("x86_64-apple-darwin", "darwin-x64", "osx-x64"),
    Platform("aarch64-apple-darwin", "darwin-arm64", "osx-arm64"),
    Platform("x86_64-pc-windows-gnu", "win32-x64", "win-x64"),
    Platform("aarch64-pc-windows-gnullvm", "win32-arm64", "win-arm64"),
]


def named(target: str) -> Platform:
    for each in PLATFORMS:
        if each.rust == target.strip().lower():
            return each
    known = ", ".join(each.rust for each in PLATFORMS)
    sys.exit(f"error: there are no packages for {target!r}: write one of {known}")


def built() -> list[Platform]:
    return [each for each in PLATFORMS if each.folder.exists()]


def this_machine() -> str:
    return f"{platform.machine()}-unknown-linux-gnu"


def cargo_metadata() -> Any:
    command = ["cargo", "metadata", "--locked", "--format-version=1"]
    return json.loads(subprocess.check_output(command, cwd=ROOT))


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    """Ends the program if the command fails, which has then said why."""
    if status := subprocess.run(command, cwd=cwd).returncode:
        sys.exit(f"error: {Path(command[0]).name} ended with status {status}")
