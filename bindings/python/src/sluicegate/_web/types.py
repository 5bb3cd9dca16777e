"""What an adapter's arguments may be. Only type checkers import this."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, Literal, TypeAlias, TypeVar

from typing_extensions import TypedDict

from .._request_limit import Choice, Limit, OfRequest, Refusal
from .._types import Key, Proxies

# A framework's request, and its response.
R = TypeVar("R")
S = TypeVar("S")

Limits: TypeAlias = Choice[R] | Limit[R] | Sequence[Choice[R] | Limit[R]]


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
