"""The manual's configurations, and the example."""

import re
import subprocess

from apache import ROOT, Maker

MODULES = ["auth_basic", "authn_core", "authn_file", "authz_host", "authz_user", "remoteip"]


def blocks(language: str, pages: str) -> list[str]:
    texts = (page.read_text() for page in (ROOT / "docs").glob(pages))
    return re.findall(f"```{language}\n(.*?)```", "\n".join(texts), re.DOTALL)


def test_each_configuration_in_the_manual_passes_configtest(prepare: Maker) -> None:
    configurations = blocks("apache", "**/*.md")
    assert configurations
    for block in configurations:
        result = prepare(block, MODULES).configtest()
        assert result.returncode == 0, block + result.stderr


def test_getting_started_prints_what_it_shows(serve: Maker) -> None:
    [configuration] = blocks("apache", "getting-started/apache.md")
    [session] = blocks("console", "getting-started/apache.md")
    apache = serve(configuration)
    apache.write("www/index.html", "Hello")
    command, shown = session.removeprefix("$ ").split("\n", 1)
    command = command.replace("localhost", f"--noproxy '*' 127.0.0.1:{apache.port}")
    assert subprocess.check_output(["bash", "-c", command], text=True) == shown


def test_a_preflight_counts_because_it_runs_a_script_unless_it_is_exempted(serve: Maker) -> None:
    [exemption] = [block for block in blocks("apache", "reference/apache.md") if "OPTIONS" in block]
    site = "SluicegateLimit api 1/day\nOptions ExecCGI\nSetHandler cgi-script\n"
    preflight = {"Origin": "https://app.example", "Access_Control_Request_Method": "PUT"}
    for configuration, statuses in [(site, [200, 429, 429]), (site + exemption, [200, 200, 429])]:
        apache = serve(configuration, ["cgi"], "prefork")
        apache.write("www/work", "#!/bin/sh\necho Content-Type: text/plain\necho\necho done", 0o755)
        first = apache.get("/work", "OPTIONS", **preflight)
        assert first.body == b"done\n"
        assert [first.status, *apache.statuses("/work", 2)] == statuses


def test_the_example_prints_what_its_readme_shows() -> None:
    folder = ROOT / "examples/apache-downloads"
    output = subprocess.check_output([folder / "demo"], text=True)
    shown = re.search(r"```text\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)[1]
    assert re.sub(r":\d+/", ":PORT/", output) == re.sub(r":\d+/", ":PORT/", shown)
