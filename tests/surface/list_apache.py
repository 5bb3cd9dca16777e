"""Lists what Apache, with the module loaded, says of its directives: list_apache.py MODULE"""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

MODULE = Path(sys.argv[1]).resolve()
# Each takes options, and names them all when it is given one that it doesn't know.
WITH_OPTIONS = {"SluicegateLimit": "api 1/second", "SluicegateInFlight": "api 1"}


def folder_of(name: str) -> Path:
    return Path(subprocess.check_output(["apxs", "-q", name], text=True).strip())


def ask_apache(flag: str, line: str = "") -> str:
    """With these flags it reads the configuration and exits, and listens nowhere."""
    with TemporaryDirectory() as folder:
        Path(folder, "conf").write_text(
            f"LoadModule mpm_event_module {folder_of('LIBEXECDIR')}/mod_mpm_event.so\n"
            f'LoadModule sluicegate_module "{MODULE}"\n'
            f"ServerName localhost\nErrorLog /dev/null\n{line}\n"
        )
        command = [folder_of("SBINDIR") / "apache2", "-d", folder, "-f", "conf", flag]
        answer = subprocess.run(command, capture_output=True, text=True)
        return answer.stdout + answer.stderr


DIRECTIVE = r"(?m)^(\S+) \(mod_sluicegate\.c\)\n\t(.*)\n\t(.*)"
for name, arguments, places in re.findall(DIRECTIVE, ask_apache("-L")):
    print(f"{name}: takes {arguments}")
    print(f"{name}: {places.strip()}")
for name, arguments in WITH_OPTIONS.items():
    for option in re.findall(r"(\w+=)", ask_apache("-t", f"{name} {arguments} unknown")):
        print(f"{name}: option {option}")

source = (Path(__file__).parents[2] / "bindings/apache/src/report.c").read_text()
for variable in re.findall(r'"(SLUICEGATE_\w+)"', source):
    print("variable", variable)
