"""One language's measurements, as its rows of each table."""

import re
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .arena import DEFAULT_RULE, Arena, Limit
from .cases import Case, Language
from .costs import bytes_per_key, start_up
from .page import Row, Table
from .race import Entrant, Result

MAX_BYTES = 100
# A refusal has missed its target if it is slower than an admission by more than the noise.
NOISE = 1.05


def tables(arena: Arena, language: Language, results: list[Result]) -> Iterator[Table]:
    def table(name: str, header: Row, rows: list[tuple[Case, Row]]) -> Table:
        titled = [[f"{language.title}, {case.title}", *row] for case, row in rows]
        return Table(name, ["case", *header], titled)

    main = [result.case for result in results if result.case.is_main]
    yield table(
        "speed",
        ["peer", "Sluicegate", "times as fast", "target", "`100/minute`", "its target"],
        [(result.case, _speed(result)) for result in results],
    )
    yield table(
        "refusals",
        ["peer", "Sluicegate", "of an admission", "`100/minute`", "of an admission"],
        [(result.case, _refusals(result)) for result in results],
    )
    yield table(
        "redis",
        ["peer", "Sluicegate", "refusing", "`100/minute`", "refusing"],
        [(it.case, _redis_time(it)) for it in results if it.case.store == "redis"],
    )
    yield table(
        "memory",
        ["peer", "Sluicegate", "`100/minute`"],
        [(case, _memory(arena, case)) for case in main],
    )
    yield table(
        "start-up",
        ["peer: loading, first decision", "Sluicegate: loading, first decision"],
        [(case, _start_up(arena, case)) for case in main],
    )
    yield Table("versions", ["part", "on", "peers"], [_versions(arena, language, results)])


def quick_look(result: Result) -> str:
    parts = {"admitting": _speed(result), "refusing": _refusals(result)}
    if result.case.store == "redis":
        parts["in Redis"] = _redis_time(result)
    return "".join(f"\n  {name}: {' | '.join(filter(None, row))}" for name, row in parts.items())


def _speed(result: Result) -> Row:
    like, case = result.like.admitting, result.case

    def verdict(entrant: Entrant, peer: Entrant, target: float | None) -> Row:
        times = entrant.times_as_fast_as(peer)
        is_missed = target is not None and times < target
        return [_times(times) + _missed(is_missed), f"{target:g}×" if target else ""]

    row = [
        "; ".join(f"{it.admitting.contender} {_cost(it.admitting)}" for it in result.peers),
        _cost(like) + _missed(any(like.allocated)),
        *verdict(like, result.peer.admitting, case.target),
    ]
    if result.default is None:
        return [*row, "", ""]
    default, peer = result.default.admitting, min(result.default_peers, key=lambda it: it.time)
    ratio, target = verdict(default, peer, case.default_target)
    return [*row, f"{_time(default.time)} beside {_time(peer.time)}: {ratio}", target]


def _refusals(result: Result) -> Row:
    row = [_time(result.peer.refusing.time)]
    for pair in (result.like, result.default):
        share = pair.admitting.times_as_fast_as(pair.refusing) if pair else 0
        row += (
            [_time(pair.refusing.time), f"{share:.2f}{_missed(share > NOISE)}"]
            if pair
            else ["", ""]
        )
    return row


def _redis_time(result: Result) -> Row:
    entrants: list[Entrant | None] = [result.peer.admitting]
    for pair in (result.like, result.default):
        entrants += [pair.admitting, pair.refusing] if pair else [None, None]
    return [_time(statistics.median(it.redis_nanos)) if it else "" for it in entrants]


def _memory(arena: Arena, case: Case) -> Row:
    like = Limit.daily(1, case.algorithm)
    peers = {peer: bytes_per_key(arena, case, peer, like) for peer in case.peers}
    ours = bytes_per_key(arena, case, case.contender, like)
    return [
        "; ".join(f"{peer} {size:.0f}" for peer, size in peers.items()),
        f"{ours:.0f}{_missed(ours > min(MAX_BYTES, *peers.values()))}",
        f"{bytes_per_key(arena, case, case.contender, DEFAULT_RULE):.0f}",
    ]


def _start_up(arena: Arena, case: Case) -> Row:
    cells = {
        contender: f"{_time(loading) if loading else 'none'}, {_time(first)}"
        for contender, (loading, first) in start_up(arena, case).items()
    }
    return ["; ".join(f"{peer} {cells[peer]}" for peer in case.peers), cells[case.contender]]


def _versions(arena: Arena, language: Language, results: list[Result]) -> Row:
    runtime = subprocess.check_output(language.version, text=True).partition("(")[0].strip()
    processors = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{len(processors)} × {processors[0]}" if processors else "an unnamed processor"
    peers = {pair.admitting.version: None for result in results for pair in result.peers}
    redis = f"Redis {arena.redis.fact('redis_version')}"
    return [language.title, f"{machine}, {runtime}, {redis}", ", ".join(filter(None, peers))]


def _cost(entrant: Entrant) -> str:
    """With what a call allocates, where the runtime counts that."""
    allocated = f", {statistics.median(entrant.allocated):.0f} B" if entrant.allocated else ""
    return _time(entrant.time) + allocated


def _time(nanos: float) -> str:
    size, unit = (1, "ns") if nanos < 999.5 else (1e3, "µs") if nanos < 999_500 else (1e6, "ms")
    return f"{float(f'{nanos / size:.3g}'):g} {unit}"


def _times(ratio: float) -> str:
    return f"{ratio:.2f}×" if ratio < 10 else f"{ratio:.1f}×"


def _missed(is_missed: bool) -> str:
    return ", missed" if is_missed else ""
