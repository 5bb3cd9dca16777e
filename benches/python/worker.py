"""One Python contender. `benches/driver/worker.py` is the other end."""

import gc
import json
import sys
from collections.abc import Callable, Iterator
from datetime import timedelta
from time import perf_counter_ns
from typing import Any

# Decides on each key, and says how many were allowed.
Count = Callable[[list[str]], int]
# Yields once when its library is loaded, and then its `Count`.
Contender = Iterator[Count | None]


def ours(job: dict[str, Any]) -> Contender:
    from sluicegate import Limiter

    yield None
    limiter = Limiter(job["name"], job["rules"], store=job["store"])

    def count(keys: list[str]) -> int:
        allowed = 0
        for key in keys:
            if limiter.consume(key).allowed:
                allowed += 1
        return allowed

    yield count


def throttled_py(job: dict[str, Any]) -> Contender:
    from throttled import MemoryStore, Throttled, per_duration

    yield None
    quota = per_duration(timedelta(seconds=job["seconds"]), job["limit"])
    # It forgets the least recent keys beyond this many.
    store = MemoryStore(options={"MAX_SIZE": 2_000_000})
    limiter = Throttled(using="fixed_window", quota=quota, store=store)

    def count(keys: list[str]) -> int:
        allowed = 0
        for key in keys:
            if not limiter.limit(key).limited:
                allowed += 1
        return allowed

    yield count


def limits(job: dict[str, Any]) -> Contender:
    from limits import RateLimitItemPerSecond
    from limits.storage import storage_from_string
    from limits.strategies import FixedWindowRateLimiter

    yield None
    limiter = FixedWindowRateLimiter(storage_from_string(job["store"]))
    limit = RateLimitItemPerSecond(job["limit"], job["seconds"], namespace=job["name"])

    def count(keys: list[str]) -> int:
        allowed = 0
        for key in keys:
            if limiter.hit(limit, key):
                allowed += 1
        return allowed

    yield count


def main(job: dict[str, Any]) -> None:
    name = job["contender"]
    steps = {"sluicegate": ours, "throttled-py": throttled_py, "limits": limits}[name](job)
    start = perf_counter_ns()
    next(steps)
    loaded = perf_counter_ns()
    count = next(steps)
    assert count
    assert count(["first"]) == 1
    greeting = {"loading": loaded - start, "first": perf_counter_ns() - loaded}

    from importlib.metadata import version

    with open(job["keys"]) as file:
        keys = json.load(file)
    peer = "" if name == "sluicegate" else f"{name} {version(name)}"
    print(json.dumps({"version": peer, **greeting}), flush=True)
    for line in sys.stdin:
        if line == "collect\n":
            gc.collect()
            print("{}", flush=True)
            continue
        first, length = map(int, line.split())
        part = keys[first : first + length]
        start = perf_counter_ns()
        allowed = count(part)
        print(json.dumps({"nanos": perf_counter_ns() - start, "allowed": allowed}), flush=True)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
