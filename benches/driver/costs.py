"""What a contender costs besides a decision's time: memory for each key, and starting up."""

import statistics
from dataclasses import replace

from .arena import Arena, Limit
from .cases import Case

LOCAL_KEYS = 1_000_000
# Redis's hash tables are as full with these as with a million.
REDIS_KEYS = 16_000
STARTS = 15


def bytes_per_key(arena: Arena, case: Case, contender: str, limit: Limit) -> float:
    """How much the process, or Redis, grows for keys that are hit once each."""
    count = REDIS_KEYS if case.store == "redis" else LOCAL_KEYS
    arena.clear()
    with arena.worker(replace(case, lanes=1), contender, limit, arena.keys(count, 0)) as worker:

        def used() -> int:
            is_remote = case.store == "redis"
            return int(arena.redis.fact("used_memory")) if is_remote else worker.resident_bytes()

        before = used()
        worker.run(0, count, count)
        return (used() - before) / count


def start_up(arena: Arena, case: Case) -> dict[str, tuple[float, float]]:
    """For each contender, the nanoseconds to load it, and then to its first decision."""
    times: dict[str, list[tuple[float, float]]] = {
        contender: [] for contender in (*case.peers, case.contender)
    }
    limit = Limit.daily(100, case.algorithm)
    for _ in range(STARTS):
        for contender, own in times.items():
            with arena.worker(case, contender, limit, arena.keys(1, 0), "start") as worker:
                own.append((worker.loading, worker.first))
    return {
        contender: (statistics.median(a for a, _ in own), statistics.median(b for _, b in own))
        for contender, own in times.items()
    }
