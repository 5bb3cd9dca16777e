"""What a web framework's adapter is given, and what it gives to `on_refused`."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

__all__ = ["Limit", "Refusal"]

R = TypeVar("R")
T = TypeVar("T")

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable
    from typing import TypeAlias

    from .._in_flight import InFlightLimiter
    from .._limiter import Limiter
    from .._native import Decision
    from .._types import Key

    OfRequest: TypeAlias = Callable[[R], T | Awaitable[T]]
    AnyLimiter: TypeAlias = Limiter | InFlightLimiter
    Choice: TypeAlias = AnyLimiter | OfRequest[R, AnyLimiter | None]


@dataclass(frozen=True)
class Limit(Generic[R]):
    """One of a request's limits. What it leaves out is taken from the adapter's options."""

    limiter: Choice[R]
    """A limiter of either kind, or a function of the request that gives one or `None`."""
    _: KW_ONLY
    key: OfRequest[R, Key | None] | None = None
    """A function of the request. If it gives `None`, the key is the client's."""
    cost: int | OfRequest[R, int] | None = None
    """A number, or a function of the request."""
    per_route: bool | None = None
    """Whether each route's template counts apart."""


@dataclass(frozen=True)
class Refusal:
    """Why a request is not served, and what would be sent without `on_refused`."""

    status: int
    """429, or 503 if the store failed."""
    reason: str
    """As for a `Decision`."""
    body: bytes
    """An `application/problem+json` document."""
    decision: Decision | None
    """`None` if an in-flight limit refused."""
