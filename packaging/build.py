"""Compiles for each platform that is named, or for this machine: build.py [TARGET...]

Its wheel goes to dist/, and the rest to its own folder, for bundle.py. Linux's are linked by zig,
on any machine. The others need a machine of their own system.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from notices import notices
from platforms import DIST, GLIBC, ROOT, WORK, Platform, named, run, this_machine

PYTHON_NOTICES = ROOT / "bindings/python/src/sluicegate/NOTICES.txt"


def build(platform: Platform) -> None:
    # So that no path of the builder's is in a binary.
    home = os.environ.get("CARGO_HOME", Path.home() / ".cargo")
    flags = [f"--remap-path-prefix={home}=cargo", f"--remap-path-prefix={ROOT}=sluicegate"]
    if platform.is_windows:
        # Otherwise a machine would need the Visual C++ redistributable.
        flags.append("-Ctarget-feature=+crt-static")
    else:
        os.environ["CFLAGS"] = f"-g0 -ffile-prefix-map={home}=cargo"
    if platform.rust.endswith("musl"):
        flags.append("-Ctarget-feature=-crt-static")
    os.environ["CARGO_ENCODED_RUSTFLAGS"] = "\x1f".join(flags)
    os.environ["CARGO_PROFILE_RELEASE_STRIP"] = "symbols"

    if not Path(ask("rustc", "--print=target-libdir", "--target", platform.rust)).exists():
        run("rustup", "target", "add", platform.rust)
    shutil.rmtree(platform.folder, ignore_errors=True)
    platform.folder.mkdir(parents=True)
    build_libraries(platform)
    build_wheel(platform)
    # Apache's headers are this machine's.
    if platform.rust == this_machine():
        build_apache_module(platform)


def build_libraries(platform: Platform) -> None:
    cargo = ["cargo-zigbuild", "build"] if platform.is_linux else ["cargo", "build"]
    target = f"{platform.rust}.{GLIBC}" if platform.is_glibc else platform.rust
    crates = [f"--package=sluicegate-{name}" for name in ("ffi", "node")]
    options = ["--release", "--locked", f"--target={target}", f"--target-dir={WORK}/cargo"]
    built = WORK / "cargo" / platform.rust / "release"
    run(*cargo, *options, *crates)
    shutil.copy(built / platform.library(), platform.folder)
    if platform.is_linux:
        shutil.copy(built / "libsluicegate.a", platform.folder)
    if platform.is_windows:
        # The import library, under the name that -lsluicegate looks for.
        shutil.copy(built / "sluicegate.dll.lib", platform.folder / "sluicegate.lib")
    shutil.copy(built / platform.library("sluicegate_node"), platform.folder / "sluicegate.node")
    # Apart, because on Windows it and the library would write the same file of symbols.
    run(*cargo, *options, "--package=sluicegate-cli")
    shutil.copy(built / platform.command, platform.folder)


def build_wheel(platform: Platform) -> None:
    options = ["--release", f"--target={platform.rust}", f"--target-dir={WORK}/wheel"]
    if platform.is_linux:
        policy = "manylinux_" + GLIBC.replace(".", "_") if platform.is_glibc else "musllinux_1_2"
        options += ["--zig", f"--compatibility={policy}"]
    PYTHON_NOTICES.write_text(notices(), "utf-8")
    try:
        run("maturin", "build", *options, f"--out={DIST}")
    finally:
        PYTHON_NOTICES.unlink()


def build_apache_module(platform: Platform) -> None:
    zig = f"{sys.executable} -m ziglang cc -target {platform.rust.replace('-unknown', '')}.{GLIBC}"
    module = platform.folder / "mod_sluicegate.so"
    library = f"APACHE_LIBRARY={platform.folder}/libsluicegate.a"
    run(
        "make",
        "-s",
        module,
        f"APACHE_MODULE={module}",
        library,
        f"CC={zig}",
        "APACHE_LINK=-lunwind -s",
    )


def ask(*command: str) -> str:
    return subprocess.check_output(command, text=True).strip()


if __name__ == "__main__":
    # The tools are beside this Python, and find zig through it.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for each in [named(target) for target in sys.argv[1:] or [this_machine()]]:
        build(each)
