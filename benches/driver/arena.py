"""Where contenders run: their files, their Redis, and their keys."""

import itertools
import json
import random
import re
import subprocess
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from .cases import Case
from .worker import Job, Worker, started

DAY = 86_400


@dataclass(frozen=True)
class Limit:
    rules: str
    count: int
    seconds: int

    @classmethod
    def daily(cls, count: int, algorithm: str) -> "Limit":
        """A day is too long for anything to come back during a run."""
        return cls(f"{count}/day {algorithm}", count, DAY)


DEFAULT_RULE = Limit("100/minute", 100, 60)


@dataclass(frozen=True)
class Redis:
    url: str
    process_id: int

    def processor_nanos(self) -> int:
        return int(Path(f"/proc/{self.process_id}/schedstat").read_text().split()[0])

    def fact(self, name: str) -> str:
        return str(re.findall(rf"^{name}:(\S+)", self._ask("info"), re.MULTILINE)[0])

    def empty(self) -> None:
        self._ask("flushall")

    def _ask(self, command: str) -> str:
        return subprocess.check_output(["redis-cli", "-u", self.url, command], text=True)


@dataclass
class Arena:
    folder: Path
    redis: Redis
    command: Sequence[str]
    _numbers: "itertools.count[int]" = field(default_factory=itertools.count)

    def keys(self, count: int, length: int) -> Path:
        """`count` keys of 16 bytes in order, then `length` more from shuffles of the same."""
        path = self.folder / f"keys-{count}-{length}.json"
        if not path.exists():
            keys = [f"user:{number:011}" for number in range(count)]
            chance = random.Random(1)
            passes = (chance.sample(keys, count) for _ in range(length // count))
            path.write_text(json.dumps([*keys, *itertools.chain.from_iterable(passes)]))
        return path

    def worker(
        self, case: Case, contender: str, limit: Limit, keys: Path, file: str = ""
    ) -> AbstractContextManager[Worker]:
        """A limiter of its own, in a shared `file` of its own unless one is named."""
        name = f"{next(self._numbers):03}"
        store = self.redis.url if case.store == "redis" else f"{case.store}://"
        if case.store == "shared":
            store += str(self.folder / f"{file or name}.limits")
        if contender == case.contender:
            store += "?on_error=raise"
            store += f"&timeout=30s{case.options}" if case.store == "redis" else ""
        job = Job(
            contender, store, name, limit.rules, limit.count, limit.seconds, case.lanes, str(keys)
        )
        return started(case.command or self.command, job)

    def clear(self) -> None:
        self.redis.empty()
        for file in self.folder.glob("*.limits"):
            file.unlink()
