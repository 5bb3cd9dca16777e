"""What an adapter's arguments may be. Only type checkers import this."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, Literal, TypeAlias, TypeVar

from typing_extensions import TypedDict

from .._request_limit import Choice, Limit, OfRequest, Refusal
from .._types import Key, Proxies

# A framework's request, what `on_refused` returns, and the response that `count` is given.
R = TypeVar("R")
S = TypeVar("S")
T = TypeVar("T")

Limits: TypeAlias = Choice[R] | Limit[R] | Sequence[Choice[R] | Limit[R]]


class Options(TypedDict, Generic[R, S, T], total=False):
    """What every framework's adapter takes."""

    key: OfRequest[R, Key | None] | None
    cost: int | OfRequest[R, int]
    per_route: bool
    skip: OfRequest[R, object] | None
    count: Literal["all", "failed", "successful"] | Callable[[R, T], object]
    trusted_proxies: Proxies | None
    headers: Literal["ietf", "legacy", "both", "none"]
    message: str | None
    on_refused: Callable[[R, Refusal], S | Awaitable[S]] | None
