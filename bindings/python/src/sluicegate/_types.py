"""What arguments may be. Only type checkers import this."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from datetime import timedelta
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import Generic, Literal, SupportsIndex, TypeAlias, TypeVar

from typing_extensions import TypedDict

from ._in_flight import InFlightLimiter
from ._limit import Limit, Refusal
from ._limiter import Limiter

Key: TypeAlias = str | bytes | bytearray | memoryview | SupportsIndex
Duration: TypeAlias = float | timedelta
Items: TypeAlias = Iterable[tuple[Limiter, Key] | tuple[Limiter, Key, int]]
Proxies: TypeAlias = str | Collection[str | IPv4Address | IPv6Address | IPv4Network | IPv6Network]

# A framework's request, and its response.
R = TypeVar("R")
S = TypeVar("S")
T = TypeVar("T")

OfRequest: TypeAlias = Callable[[R], T | Awaitable[T]]
AnyLimiter: TypeAlias = Limiter | InFlightLimiter
Choice: TypeAlias = AnyLimiter | OfRequest[R, AnyLimiter | None]
Limits: TypeAlias = Choice[R] | Limit[R] | Sequence[Choice[R] | Limit[R]]
Part: TypeAlias = tuple[AnyLimiter, Key | None, int, bool]
Visit: TypeAlias = tuple[str, str | bytes, str, list[Part]]


class Options(TypedDict, Generic[R, S], total=False):
    """What every framework's adapter takes."""

    key: OfRequest[R, Key | None] | None
    cost: int | OfRequest[R, int]
    per_route: bool
    skip: OfRequest[R, object] | None
    count: Literal["all", "failed", "successful"]
    trusted_proxies: Proxies | None
    headers: Literal["ietf", "legacy", "both", "none"]
    message: str | None
    on_refused: Callable[[R, Refusal], S | Awaitable[S]] | None
