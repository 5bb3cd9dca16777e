"""A new user's empty project, outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
sys.path += [str(ROOT / "packaging"), str(ROOT / "bindings/apache/tests")]

# What `make` and a developer's shell add, and a user wouldn't have.
OURS = ("PYO3_", "PYTHONPATH", "NODE_PATH", "SLUICEGATE_", "LD_LIBRARY_PATH", "MAKE")


class Project:
    def __init__(self, folder):
        self.folder = folder / "project"
        self.folder.mkdir()
        self.environment = {
            name: it for name, it in os.environ.items() if not name.startswith(OURS)
        }
        self.environment |= {
            "SLUICEGATE_STORE": f"shared://{folder}/limits?size=1MB",
            "COMPOSER_HOME": f"{folder}/composer",
            "COMPOSER_ALLOW_SUPERUSER": "1",
            "NUGET_PACKAGES": f"{folder}/nuget",
        }

    def hide_rust(self):
        """Debian's cargo is beside its other programs, so the PATH becomes links to those."""
        programs = self.folder.with_name("bin")
        programs.mkdir()
        for folder in map(Path, self.environment["PATH"].split(os.pathsep)):
            for program in folder.glob("*"):
                link = programs / program.name
                if not program.name.startswith(("cargo", "rust")) and not link.is_symlink():
                    link.symlink_to(program)
        self.environment["PATH"] = str(programs)
        assert not shutil.which("cargo", path=programs)

    def run(self, *command):
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def example(self, language):
        """The README's last in that language."""
        readme = (ROOT / "README.md").read_text()
        return re.findall(f"```{language}\n(.*?)```", readme, re.DOTALL)[-1]

    def assert_counts(self, *command):
        """Each example prints what is left of 100 a minute, which its second run must find less."""
        assert [self.run(*command).split()[-1] for _ in range(2)] == ["99", "98"]

    def use_python(self, *requirement):
        self.run(sys.executable, "-m", "venv", "venv")
        self.run("venv/bin/pip", "install", *requirement)
        self.write("example.py", self.example("python"))
        self.assert_counts("venv/bin/python", "example.py")

    def use_node(self, *package):
        self.write("package.json", "{}")
        self.run("npm", "install", "--no-audit", *package)
        self.write("example.mjs", self.example("js"))
        self.assert_counts("node", "example.mjs")

    def require_with_composer(self, kind, url, version):
        self.write("composer.json", '{"repositories": {"packagist.org": false}}')
        self.run("composer", "config", "repositories.sluicegate", kind, url)
        self.run("composer", "require", "--no-interaction", f"sluicegate/sluicegate:{version}")
        self.write("example.php", self.example("php"))

    def use_php(self):
        self.assert_counts("php", "example.php")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
