"""With Rust, the sdist and a git URL install too. The URL gives the last commit."""

import pytest

from platforms import DIST, ROOT, VERSION

URL = f"file://{ROOT}"


@pytest.fixture
def project(project):
    # Each builds from nothing, and none needs the result to be fast.
    project.environment |= {
        "CARGO_PROFILE_RELEASE_OPT_LEVEL": "0",
        "CARGO_PROFILE_RELEASE_LTO": "off",
    }
    return project


def test_pip_builds_the_sdist(project):
    project.use_python("--no-cache-dir", DIST / f"sluicegate-{VERSION}.tar.gz")


def test_pip_builds_a_git_url(project):
    project.use_python("--no-cache-dir", f"git+{URL}")


def test_npm_builds_a_git_url(project):
    project.use_node(f"git+{URL}")


def test_cargo_builds_a_git_url(project):
    project.run("cargo", "init")
    project.run("cargo", "add", "sluicegate", "--git", URL)
    project.write("src/main.rs", project.example("rust"))
    project.assert_counts("cargo", "run", "--release")


def test_composer_builds_a_git_url_with_one_more_command(project):
    project.require_with_composer("vcs", URL, "dev-main")
    assert "opcache.preload=" in project.run("vendor/bin/sluicegate-install")
    project.use_php()
