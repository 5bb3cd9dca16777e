"""Plain descriptions of rules, usage, overrides, records and stores. Durations are seconds."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Rule:
    """One of a limiter's rules, with its defaults filled in."""

    text: str
    """The rule as it was written, with single spaces."""
    algorithm: str
    """How it counts, such as `sliding_log`."""
    count: int
    """The cost allowed in each period."""
    period: float
    limit: int
    """Its capacity: the count, or `burst + queue` for a bucket."""
    burst: int
    """A bucket's burst; 0 for other algorithms."""
    queue: int
    """A bucket's queue; 0 for other algorithms."""
    stepped: bool
    """Whether it has `refill=step`."""
    align: str | None
    """The time zone of `align=`."""
    anchor: str | None
    """The date and time of `from=` on that zone's clocks, such as `2030-01-31T00:00:00`."""
    block: float
    """The length of the block that a refusal starts; 0 for none."""
    block_max: float
    """The length up to which repeated blocks double; 0 if they don't."""


@dataclass(frozen=True, kw_only=True)
class Usage:
    """How much of one rule a key has used."""

    rule: str
    """The rule's text."""
    limit: int
    used: int
    """Rounded up. A charge or a reservation can take it past the limit."""
    remaining: int
    reset_after: float
    """The least wait until nothing is in use."""


@dataclass(frozen=True, kw_only=True)
class Override:
    """Another limit for some of a limiter's keys."""

    kind: str
    """`key`, `network`, `prefix` or `all`."""
    pattern: str
    """The key, network or prefix; empty for `all`. Bytes that are not UTF-8 are replaced."""
    limit: str
    """Rule text or, for an in-flight limiter, a number or `unlimited`."""
    note: str
    set_at: int
    """In Unix microseconds."""
    expires_at: int | None
    """In Unix microseconds; `None` if it lasts until it is removed."""


@dataclass(frozen=True, kw_only=True)
class Section:
    """A record's count for one algorithm and period."""

    algorithm: str | None
    """The algorithm that last wrote it; `None` for one of a later release."""
    aligned: bool
    """Whether it is a window with `align=`."""
    stepped: bool
    """Whether it is a bucket with `refill=step`."""
    period: float
    used: int
    limit: int | None
    """The capacity of the rule that last counted or refused in it, or of the override's rule that
    now would. `None` if that isn't known."""
    expires_at: int
    """When nothing is in use, in Unix microseconds."""


@dataclass(frozen=True, kw_only=True)
class Record:
    """What a store holds for one name and key."""

    blocked_until: int | None
    """When a running block ends, in Unix microseconds."""
    sections: tuple[Section, ...]
    last_block: float
    """The length of the key's last block under `block_max=`, which the next doubles; 0 for none."""
    overridden_by: Override | None
    """The override that the key is under."""


@dataclass(frozen=True, kw_only=True)
class ShadowResult:
    """What a limiter in shadow mode would have done with a request."""

    limiter: str
    """The limiter's name."""
    reason: str
    """As for a `Decision`: `ok` if it would have let the request through."""


@dataclass(frozen=True, kw_only=True)
class Stats:
    """A store's health. The figures about its table are `None` if it is remote or failing."""

    degraded: int
    """How many of this process's decisions came from `on_error`."""
    records: int | None
    """The records in the table, with expired ones that have not been reclaimed yet."""
    bytes_used: int | None
    size: int | None
    """The table's size in bytes."""
