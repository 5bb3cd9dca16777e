"""One contender in a process of its own. Each language has a program that is the other end.

Its argument is a `Job` as JSON. It loads its library, makes a limiter, decides once, and prints
`{"version", "loading", "first"}`, the last two in nanoseconds. Then it answers each line of input:

- `START COUNT`: decides on that part of the job's keys, and prints `{"nanos", "allowed"}`, with
  `"allocated"` bytes if its runtime counts them.
- `collect`: collects its garbage, and prints `{}`.
"""

import json
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path


class BenchError(Exception):
    """A run that proves nothing."""


@dataclass(frozen=True)
class Job:
    contender: str
    store: str
    # The limiter's name, which keeps it apart from others on its store.
    name: str
    # One limit in two forms: Sluicegate's, and a count in so many seconds.
    rules: str
    limit: int
    seconds: int
    # How many threads, or calls in flight.
    lanes: int
    # A file with a JSON array.
    keys: str


@dataclass(frozen=True)
class Run:
    nanos: float
    allowed: int
    allocated: int | None = None


class Worker:
    def __init__(self, job: Job, process: subprocess.Popen[str]) -> None:
        self.job, self._process = job, process
        greeting = json.loads(self._answer())
        self.version: str = greeting["version"]
        self.loading: float = greeting["loading"]
        self.first: float = greeting["first"]

    def run(self, start: int, count: int, expected: int) -> Run:
        """Decides on `count` keys, of which it must allow `expected`."""
        run = Run(**json.loads(self._ask(f"{start} {count}")))
        if run.allowed != expected:
            raise BenchError(
                f"{self.job.contender} allowed {run.allowed} of {count} calls under "
                f"{self.job.rules}, and should have allowed {expected}"
            )
        return run

    def resident_bytes(self) -> int:
        """Its memory, shared pages included, once it has collected its garbage."""
        self._ask("collect")
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) * 1024

    def _ask(self, line: str) -> str:
        print(line, file=self._process.stdin, flush=True)
        return self._answer()

    def _answer(self) -> str:
        assert self._process.stdout
        line: str = self._process.stdout.readline()
        if not line.startswith("{"):
            raise BenchError(f"the worker for {self.job.contender} failed: {line or 'see above'}")
        return line


@contextmanager
def started(command: Sequence[str], job: Job) -> Iterator[Worker]:
    """The worker ends when its input does."""
    arguments = [*command, json.dumps(asdict(job))]
    pipe = subprocess.PIPE
    with subprocess.Popen(arguments, stdin=pipe, stdout=pipe, text=True) as process:
        yield Worker(job, process)
