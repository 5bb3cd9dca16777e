"""Timing a case's contenders in turns, so that a busy machine slows them all alike."""

import math
import statistics
from contextlib import ExitStack
from dataclasses import dataclass, field

from .arena import DEFAULT_RULE, Arena, Limit
from .cases import Case
from .worker import Worker

# A compiler that works as the program runs needs these to settle.
WARM_UPS = 8
# With two hits a round, these bring a key to the default rule's 100.
ROUNDS = 41


@dataclass
class Entrant:
    """A contender that admits every call, or that refuses every call."""

    contender: str
    limit: Limit
    keys: int
    calls: int
    refuses: bool
    # For a call, in each round.
    nanos: list[float] = field(default_factory=list)
    redis_nanos: list[float] = field(default_factory=list)
    allocated: list[float] = field(default_factory=list)
    version: str = ""

    @property
    def time(self) -> float:
        return statistics.median(self.nanos)

    def times_as_fast_as(self, other: "Entrant") -> float:
        """The median of each round's own ratio."""
        return statistics.median(b / a for a, b in zip(self.nanos, other.nanos, strict=True))


@dataclass(frozen=True)
class Pair:
    admitting: Entrant
    refusing: Entrant


@dataclass(frozen=True)
class Result:
    case: Case
    peers: list[Pair]
    like: Pair
    default: Pair | None
    # The peers under the default rule's count and period, and with its few calls in a round.
    default_peers: list[Entrant]

    @property
    def peer(self) -> Pair:
        return min(self.peers, key=lambda pair: pair.admitting.time)


def race(arena: Arena, case: Case) -> Result:
    def pair(contender: str) -> Pair:
        calls = case.calls
        enough = 1 + math.ceil((WARM_UPS + ROUNDS) * calls / case.keys)
        # A key that is near its limit doesn't prefetch.
        enough *= 10 if case.options else 1
        return Pair(
            Entrant(contender, Limit.daily(enough, case.algorithm), case.keys, calls, False),
            Entrant(contender, Limit.daily(1, case.algorithm), case.keys, calls, True),
        )

    def default(refuses: bool, contender: str = case.contender) -> Entrant:
        keys = case.default_keys
        return Entrant(contender, DEFAULT_RULE, keys, 2 * keys, refuses)

    result = Result(
        case,
        [pair(peer) for peer in case.peers],
        pair(case.contender),
        Pair(default(False), default(True)) if case.default_keys else None,
        [default(False, peer) for peer in case.peers if case.default_keys],
    )
    pairs = [*result.peers, result.like]
    _take_turns(arena, case, [each for it in pairs for each in (it.admitting, it.refusing)])
    # These run apart from the others, so that they finish within the rule's minute.
    if result.default:
        ours = [result.default.admitting, result.default.refusing]
        _take_turns(arena, case, ours + result.default_peers)
    return result


def _take_turns(arena: Arena, case: Case, entrants: list[Entrant]) -> None:
    arena.clear()
    with ExitStack() as stack:
        turns: list[tuple[Entrant, Worker, int]] = []
        for entrant in entrants:
            cycle = math.lcm(entrant.keys, entrant.calls)
            keys = arena.keys(entrant.keys, cycle)
            worker = stack.enter_context(arena.worker(case, entrant.contender, entrant.limit, keys))
            entrant.version = worker.version
            for _ in range(entrant.limit.count if entrant.refuses else 1):
                worker.run(0, entrant.keys, entrant.keys)
            turns.append((entrant, worker, cycle))
        for number in range(WARM_UPS + ROUNDS):
            for entrant, worker, cycle in turns:
                calls, before = entrant.calls, arena.redis.processor_nanos()
                start = entrant.keys + number * calls % cycle
                run = worker.run(start, calls, 0 if entrant.refuses else calls)
                if number >= WARM_UPS:
                    entrant.nanos.append(run.nanos / calls)
                    entrant.redis_nanos.append((arena.redis.processor_nanos() - before) / calls)
                    entrant.allocated += [] if run.allocated is None else [run.allocated / calls]
            turns.append(turns.pop(0))
