"""Each package in dist/ installs with no Rust, and runs the README's example."""

import json
import os
import platform
import re
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import apache
import pytest
from npm_registry import npm_registry

from platforms import (
    DIST,
    FREE_THREADED_PYTHON,
    GLIBC,
    PLATFORMS,
    ROOT,
    VERSION,
    built,
    named,
    this_machine,
)

DOTNET = ROOT / "bindings/dotnet/sdk"


@pytest.fixture
def project(project):
    project.hide_rust()
    return project


def unpack(project, title):
    name = f"{title}-{VERSION}-{this_machine()}"
    project.run("tar", "xf", DIST / f"{name}.tar.gz")
    return project.folder / name


def test_the_wheel(project):
    project.use_python("--no-index", "--only-binary=:all:", f"--find-links={DIST}", "sluicegate")
    assert (
        project.run("venv/bin/python", "-c", "import sluicegate as s; print(s.__version__)")
        == f"{VERSION}\n"
    )
    assert list(DIST.glob(f"sluicegate-{VERSION}-cp310-abi3-manylinux*_{platform.machine()}.whl"))


def test_each_platform_has_a_wheel_for_free_threaded_python():
    tag = FREE_THREADED_PYTHON.replace("python", "cp").replace(".", "")
    wheels = [list(DIST.glob(f"*-{abi}-*.whl")) for abi in ("abi3", tag)]
    assert len(wheels[0]) == len(wheels[1]) == len(built())


def test_python_says_what_to_do_with_another_platforms_wheel(project):
    project.use_python("--no-index", "--only-binary=:all:", f"--find-links={DIST}", "sluicegate")
    next(project.folder.glob("venv/lib/*/site-packages/sluicegate/_native*.so")).write_text("other")
    with pytest.raises(AssertionError, match="install it with this Python's pip"):
        project.run("venv/bin/python", "example.py")


def test_npm_takes_only_this_platforms_addon_from_a_registry(project):
    tarballs = [
        DIST / f"sluicegate-{name}-{VERSION}.tgz"
        for name in ("for-registry", *(each.node for each in built()))
    ]
    with npm_registry(tarballs) as url:
        options = [f"--registry={url}", f"--cache={project.folder}/cache", "--noproxy=127.0.0.1"]
        project.use_node(*options, "sluicegate")
        addons = project.folder / "node_modules/@sluicegate"
        assert [path.name for path in addons.iterdir()] == [named(this_machine()).node]
        shutil.rmtree(addons)
    with pytest.raises(AssertionError, match=r"no addon that loads on .* without --omit=optional"):
        project.run("node", "example.mjs")


def test_the_npm_tarball(project):
    project.use_node("--offline", "--ignore-scripts", DIST / f"sluicegate-{VERSION}.tgz")
    for adapter in ("express", "express-rate-limit", "fastify", "hono", "koa", "next"):
        project.run("node", "-e", f"require('sluicegate/{adapter}')")
    # Unlike the others, this one can't load without its framework.
    project.run("node", "-e", "require.resolve('sluicegate/nestjs')")


@pytest.mark.parametrize("package", ["Sluicegate", "Sluicegate.AspNetCore"])
def test_the_nuget_packages(project, package):
    sources = f'<packageSources><clear /><add key="dist" value="{DIST}" /></packageSources>'
    project.write("nuget.config", f"<configuration>{sources}</configuration>")
    project.run(DOTNET, "new", "console", "--no-update-check")
    project.run(DOTNET, "add", "package", package, "--version", VERSION)
    project.write("Program.cs", project.example("csharp"))
    project.run(DOTNET, "build", "--output", "out")
    project.assert_counts(DOTNET, "out/project.dll")
    assert (project.folder / f"out/{package}.dll").exists()


def test_the_nuget_package_has_a_runtime_for_each_platform():
    with zipfile.ZipFile(DIST / f"Sluicegate.{VERSION}.nupkg") as package:
        runtimes = {name for name in package.namelist() if name.startswith("runtimes/")}
    assert runtimes == {
        f"runtimes/{each.dotnet}/native/libsluicegate{Path(each.library()).suffix}"
        for each in built()
    }


def test_the_composer_archive(project):
    (project.folder / "packages").mkdir()
    shutil.copy(
        DIST / f"sluicegate-php-{VERSION}-{this_machine()}.zip", project.folder / "packages"
    )
    project.require_with_composer("artifact", "packages", VERSION)
    project.use_php()
    assert "ffi.preload=" in project.run("vendor/bin/sluicegate-install")


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_the_c_tarball(project, linking):
    libraries = unpack(project, "libsluicegate") / "lib"
    project.environment |= {
        "PKG_CONFIG_PATH": f"{libraries}/pkgconfig",
        "LD_LIBRARY_PATH": str(libraries),
    }
    if linking == "static":
        (libraries / "libsluicegate.so").unlink()
    assert project.run("pkg-config", "--modversion", "sluicegate") == f"{VERSION}\n"
    flags = project.run("pkg-config", "--cflags", "--libs", f"--{linking}", "sluicegate").split()
    project.write("example.c", project.example("c"))
    project.run("cc", "example.c", *flags)
    project.assert_counts("./a.out")


def test_the_command(project):
    project.environment["PATH"] += f":{unpack(project, 'sluicegate-cli')}"
    assert project.run("sluicegate", "--version") == f"sluicegate {VERSION}\n"
    project.run("bash", "-euc", project.example("bash"))
    decision = json.loads(
        project.run("sluicegate", "consume", "api", "user_123", "100/minute", "--json")
    )
    assert decision["remaining"] == 98


def test_the_apache_module(project, monkeypatch):
    monkeypatch.setattr(apache, "MODULE", unpack(project, "mod_sluicegate") / "mod_sluicegate.so")
    with apache.Apache(project.example("apache")) as server:
        assert server.start().statuses("/small", 101) == [200] * 100 + [429]


def contents():
    """Each package's name, and its files by their names."""
    for package in DIST.iterdir():
        if zipfile.is_zipfile(package):
            with zipfile.ZipFile(package) as archive:
                yield package.name, {name: archive.read(name) for name in archive.namelist()}
        else:
            with tarfile.open(package) as archive:
                files = {it.name: archive.extractfile(it).read() for it in archive if it.isfile()}
                yield package.name, files


def test_no_binary_needs_a_new_glibc_or_lacks_its_notices():
    checked = 0
    for package, files in contents():
        for code in (it for it in files.values() if it.startswith(b"\x7fELF")):
            versions = [int(minor) for minor in re.findall(rb"\0GLIBC_2\.(\d+)", code)]
            assert max(versions, default=0) <= int(GLIBC[2:]), package
            assert any(name.endswith("NOTICES.txt") for name in files), package
            checked += bool(versions)
    assert checked >= 7


def test_every_package_has_the_licence_and_none_of_its_builders_folders():
    folders = [f"{ROOT}/", f"{os.environ.get('CARGO_HOME', Path.home() / '.cargo')}/"]
    for package, files in contents():
        assert any(name.endswith("LICENSE") for name in files), package
        for name, data in files.items():
            assert not any(folder.encode() in data for folder in folders), f"{package}: {name}"


def test_what_was_compiled_loads(project):
    project.run(sys.executable, ROOT / "packaging/load.py", this_machine())


def test_every_package_has_the_one_version():
    assert all(VERSION in package.name for package in DIST.iterdir())
    assert len(list(DIST.glob("*.crate"))) == len(list(ROOT.glob("crates/*")))


def test_the_release_workflow_builds_and_loads_every_platform():
    workflow = (ROOT / ".github/workflows/release.yml").read_text()
    compiled, loaded = (
        re.findall(r"(?m)- (\w+-[\w-]+)$", workflow),
        re.findall(r"target: ([\w-]+),", workflow),
    )
    assert compiled == loaded == [each.rust for each in PLATFORMS]
