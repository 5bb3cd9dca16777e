"""The manual's configurations, and the example."""

import re
import subprocess

from apache import ROOT, Maker

MODULES = ["auth_basic", "authn_core", "authn_file", "authz_host", "authz_user", "remoteip"]


def test_each_configuration_in_the_manual_passes_configtest(prepare: Maker) -> None:
    blocks = re.findall(r"```apache\n(.*?)```", (ROOT / "docs/reference/apache.md").read_text(), re.DOTALL)
    assert blocks
    for block in blocks:
        result = prepare(block, MODULES).configtest()
        assert result.returncode == 0, block + result.stderr


def test_the_example_prints_what_its_readme_shows() -> None:
    folder = ROOT / "examples/apache-downloads"
    output = subprocess.check_output([folder / "demo"], text=True)
    shown = re.search(r"```text\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)[1]
    assert re.sub(r":\d+/", ":PORT/", output) == re.sub(r":\d+/", ":PORT/", shown)
