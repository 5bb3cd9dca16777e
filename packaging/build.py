"""Compiles for each platform that is named, or for this machine: build.py [all | TARGET...]

Its wheels go to dist/, and the rest to its own folder, for bundle.py. zig links for every platform,
on a Linux machine.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import frameworks
from notices import notices
from platforms import (
    DIST,
    FREE_THREADED_PYTHON,
    GLIBC,
    MACOS,
    PLATFORMS,
    ROOT,
    WORK,
    Platform,
    named,
    run,
    this_machine,
)

PYTHON_NOTICES = ROOT / "bindings/python/src/sluicegate/NOTICES.txt"


def build(platform: Platform) -> None:
    # So that no path of the builder's is in a binary.
    home = os.environ.get("CARGO_HOME", Path.home() / ".cargo")
    flags = [f"--remap-path-prefix={home}=cargo", f"--remap-path-prefix={ROOT}=sluicegate"]
    os.environ["CFLAGS"] = f"-g0 -ffile-prefix-map={home}=cargo"
    if platform.is_windows:
        # Otherwise a machine could need a DLL of the compiler's.
        flags.append("-Ctarget-feature=+crt-static")
        os.environ["LIBNODE_PATH"] = str(empty_node_library())
    if platform.rust.endswith("darwin"):
        flags.append(f"-Lframework={frameworks.stubs()}")
        os.environ["MACOSX_DEPLOYMENT_TARGET"] = MACOS
    if platform.rust.endswith("musl"):
        flags.append("-Ctarget-feature=-crt-static")
    os.environ["CARGO_ENCODED_RUSTFLAGS"] = "\x1f".join(flags)
    os.environ["CARGO_PROFILE_RELEASE_STRIP"] = "symbols"

    if not Path(ask("rustc", "--print=target-libdir", "--target", platform.rust)).exists():
        run("rustup", "target", "add", platform.rust)
    shutil.rmtree(platform.folder, ignore_errors=True)
    platform.folder.mkdir(parents=True)
    build_libraries(platform)
    build_wheels(platform)
    # Apache's headers are this machine's.
    if platform.rust == this_machine():
        build_apache_module(platform)


def build_libraries(platform: Platform) -> None:
    cargo = ["cargo-zigbuild", "build"]
    target = f"{platform.rust}.{GLIBC}" if platform.is_glibc else platform.rust
    options = ["--release", "--locked", f"--target={target}", f"--target-dir={WORK}/cargo"]
    built = WORK / "cargo" / platform.rust / "release"
    exports = ["--", f"-Clink-arg={list_of_exports()}"] if platform.is_windows else []
    run("cargo-zigbuild", "rustc", *options, "--package=sluicegate-ffi", *exports)
    run(*cargo, *options, "--package=sluicegate-node")
    shutil.copy(built / platform.library(), platform.folder)
    if platform.is_linux:
        shutil.copy(built / "libsluicegate.a", platform.folder)
    if platform.is_windows:
        # The import library, under the name that -lsluicegate looks for.
        shutil.copy(built / "libsluicegate.dll.a", platform.folder / "sluicegate.lib")
    shutil.copy(built / platform.library("sluicegate_node"), platform.folder / "sluicegate.node")
    # Apart, because on Windows it and the library would write the same file of symbols.
    run(*cargo, *options, "--package=sluicegate-cli")
    shutil.copy(built / platform.command, platform.folder)


def build_wheels(platform: Platform) -> None:
    options = ["--release", f"--target={platform.rust}", f"--target-dir={WORK}/wheel"]
    if platform.is_linux:
        policy = "manylinux_" + GLIBC.replace(".", "_") if platform.is_glibc else "musllinux_1_2"
        options += ["--zig", f"--compatibility={policy}"]
    # maturin's own --zig gives Windows' linker the wrong name for a module inside a package.
    cargo = [] if platform.is_linux else ["env", "CARGO=cargo-zigbuild"]
    # The Makefile's describes the stable ABI on Linux. maturin writes one for each wheel.
    os.environ.pop("PYO3_CONFIG_FILE", None)
    PYTHON_NOTICES.write_text(notices(), "utf-8")
    try:
        for interpreter in ([], [f"--interpreter={FREE_THREADED_PYTHON}"]):
            run(*cargo, "maturin", "build", *options, *interpreter, f"--out={DIST}")
    finally:
        PYTHON_NOTICES.unlink()


def list_of_exports() -> Path:
    """zig is not given Rust's list for a DLL, and without one it exports every symbol."""
    header = (ROOT / "include/sluicegate.h").read_text("utf-8")
    functions = re.findall(r"(?m)^[a-z].*?\b(sluicegate_\w+)\(", header)
    (path := WORK / "sluicegate.def").write_text("\n".join(["EXPORTS", *functions, ""]))
    return path


def empty_node_library() -> Path:
    """For MinGW, napi insists on linking Node, though the addon finds its functions as it loads."""
    folder = WORK / "node"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "libnode.dll").touch()
    (folder / "libnode.a").write_text("!<arch>\n")
    return folder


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
    targets = sys.argv[1:] or [this_machine()]
    for each in PLATFORMS if targets == ["all"] else [named(target) for target in targets]:
        build(each)
