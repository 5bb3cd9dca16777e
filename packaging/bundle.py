"""Writes the packages to dist/, with every platform that build.py has compiled for."""

import json
import re
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from notices import notices
from platforms import DIST, ROOT, VERSION, WORK, Platform, built, run

NOTICES = WORK / "NOTICES.txt"

# What to put at each path: a file, a folder, or text.
Contents = Mapping[str, Path | str]


@contextmanager
def staged(contents: Contents) -> Iterator[Path]:
    """A folder with these contents, and the licences."""
    licences: Contents = {"LICENSE": ROOT / "LICENSE", "NOTICES.txt": NOTICES}
    with tempfile.TemporaryDirectory() as name:
        for path, source in {**licences, **contents}.items():
            place = Path(name, path)
            place.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(source, str):
                place.write_text(source, "utf-8")
            elif source.is_dir():
                shutil.copytree(source, place)
            else:
                shutil.copy(source, place)
        Path(name).chmod(0o755)
        yield Path(name)


def from_checkout(*paths: str) -> dict[str, Path]:
    return {path: ROOT / path for path in paths}


def manual(page: str) -> Contents:
    """The manual, with one of its pages as the README."""
    text = (ROOT / "docs/reference" / page).read_text("utf-8")
    return {
        "docs": ROOT / "docs",
        "README.md": re.sub(r"\]\((?!#|https?:)", "](docs/reference/", text),
    }


def tarball(title: str, platform: Platform, contents: Contents) -> None:
    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return entry

    name = f"{title}-{VERSION}-{platform.rust}"
    with staged(contents) as folder, tarfile.open(DIST / f"{name}.tar.gz", "w:gz") as archive:
        archive.add(folder, name, filter=anonymous)


def tarballs(platform: Platform) -> None:
    libraries = platform.folder.glob(
        "sluicegate.[dl]*" if platform.is_windows else "libsluicegate.*"
    )
    description = (ROOT / "packaging/sluicegate.pc").read_text().replace("@VERSION@", VERSION)
    for_c: Contents = {
        **from_checkout("include/sluicegate.h"),
        **{f"lib/{library.name}": library for library in libraries},
        "lib/pkgconfig/sluicegate.pc": description,
    }
    tarball("libsluicegate", platform, for_c)
    tarball("sluicegate-cli", platform, {platform.command: platform.folder / platform.command})
    if (module := platform.folder / "mod_sluicegate.so").exists():
        tarball("mod_sluicegate", platform, {module.name: module})


def composer(platform: Platform) -> None:
    """One for each platform, so that no request has to work out which library is its own."""
    manifest = json.loads((ROOT / "composer.json").read_text()) | {"version": VERSION}
    contents: Contents = {
        **from_checkout(
            *(f"bindings/php/{part}" for part in ("autoload.php", "preload.php", "bin", "src"))
        ),
        f"bindings/php/lib/{platform.library()}": platform.folder / platform.library(),
        "composer.json": json.dumps(manifest, indent=4),
        **manual("php.md"),
    }
    with staged(contents) as folder:
        shutil.make_archive(f"{DIST}/sluicegate-php-{VERSION}-{platform.rust}", "zip", folder)


def npm(platforms: list[Platform]) -> None:
    manifest = json.loads((ROOT / "package.json").read_text())
    if manifest["version"] != VERSION:
        sys.exit(f"error: package.json has version {manifest['version']}: write {VERSION}")
    del manifest["scripts"], manifest["devDependencies"]
    manifest["files"] += ["docs", "NOTICES.txt"]
    addons = {f"@sluicegate/{each.node}": addon_package(each) for each in platforms}
    manifest["optionalDependencies"] = dict.fromkeys(addons, VERSION)
    contents = {**from_checkout("bindings/node/src", "bindings/node/types"), **manual("node.md")}
    for addon in addons.values():
        npm_pack(addon)
    npm_pack({**contents, "package.json": json.dumps(manifest, indent=2)})
    whole = DIST / f"sluicegate-{VERSION}.tgz"
    whole.replace(DIST / f"sluicegate-for-registry-{VERSION}.tgz")

    # To install from a file, it has the addons inside it, and so asks no registry for them.
    manifest["bundleDependencies"] = list(addons)
    for name, addon in addons.items():
        contents |= {f"node_modules/{name}/{path}": source for path, source in addon.items()}
    npm_pack({**contents, "package.json": json.dumps(manifest, indent=2)})


def addon_package(platform: Platform) -> Contents:
    """npm installs an optional dependency only where its `os`, `cpu` and `libc` hold."""
    system, processor = platform.node.split("-")[:2]
    manifest = {
        "name": f"@sluicegate/{platform.node}",
        "version": VERSION,
        "description": f"The addon of the sluicegate package for {platform.node}.",
        "license": "MIT",
        "main": "sluicegate.node",
        "os": [system],
        "cpu": [processor],
        **({"libc": ["glibc" if platform.is_glibc else "musl"]} if platform.is_linux else {}),
    }
    return {
        "package.json": json.dumps(manifest, indent=2),
        "sluicegate.node": platform.folder / "sluicegate.node",
    }


def npm_pack(contents: Contents) -> None:
    with staged(contents) as folder:
        run("npm", "pack", "--loglevel=warn", f"--pack-destination={DIST}", cwd=folder)


def nuget(platforms: list[Platform]) -> None:
    libraries = {
        f"runtimes/{each.dotnet}/native/libsluicegate{Path(each.library()).suffix}": each.folder
        / each.library()
        for each in platforms
    }
    options = [f"--output={DIST}", "--verbosity=quiet", f"-p:ArtifactsPath={WORK}/dotnet"]
    dotnet = ROOT / "bindings/dotnet"
    with staged(libraries) as folder:
        options += [f"-p:SluicegatePackageFiles={folder}", "-p:SluicegateTargetsSdkRuntime=false"]
        for project in ("src", "aspnetcore"):
            # The global.json there picks the SDK that has .NET 8's reference assemblies.
            run(dotnet / "sdk", "pack", dotnet / project, *options, cwd=ROOT / "packaging")


def sources() -> None:
    run(Path(sys.executable).with_name("maturin"), "sdist", f"--out={DIST}")
    crates = [f"--package={crate.name}" for crate in (ROOT / "crates").iterdir()]
    run("cargo", "package", "--locked", "--allow-dirty", f"--target-dir={WORK}/crates", *crates)
    for crate in (WORK / "crates/package").glob(f"*-{VERSION}.crate"):
        shutil.copy(crate, DIST)


def main() -> None:
    platforms = built()
    if not platforms:
        sys.exit("error: nothing is compiled: run packaging/build.py first")
    DIST.mkdir(exist_ok=True)
    NOTICES.write_text(notices(), "utf-8")
    for platform in platforms:
        tarballs(platform)
        composer(platform)
    npm(platforms)
    nuget(platforms)
    sources()


if __name__ == "__main__":
    main()
