"""Real servers for the tests, run by the program that `make servers` builds."""

import secrets
from contextlib import AbstractContextManager
from pathlib import Path
from subprocess import PIPE, Popen

PROGRAM = Path(__file__).parents[3] / "target/debug/servers"


class Servers(AbstractContextManager):
    """The servers behind one store, until the context is left."""

    def __init__(self, kind: str) -> None:
        self.process = Popen([PROGRAM, kind], stdin=PIPE, stdout=PIPE, text=True, bufsize=1)
        self.address = self.process.stdout.readline().strip()
        assert self.address, f"the {kind} servers did not start"

    def __exit__(self, *exception: object) -> None:
        self.process.communicate()

    def url(self, timeout: str = "30s") -> str:
        """A fresh store's URL. More options may follow after `&`."""
        separator = "&" if "?" in self.address else "?"
        prefix = f"sluicegate:{secrets.token_hex(8)}:"
        return f"{self.address}{separator}prefix={prefix}&timeout={timeout}"

    def tell(self, command: str) -> None:
        """Have them `kill`, `start`, `freeze` or `resume`."""
        print(command, file=self.process.stdin)
        assert self.process.stdout.readline() == "done\n"
