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
    """Whom to count. By default, and when it returns `None`, the client's address."""
    cost: int | OfRequest[R, int]
    """How much a request counts; 1 by default."""
    per_route: bool
    """Whether each route's template has its own count."""
    skip: OfRequest[R, object] | None
    """Lets a request through uncounted when it returns something true."""
    count: Literal["all", "failed", "successful"] | Callable[[R, T], object]
    """Which responses count. A function takes the request and the response.

    The function isn't called for an unhandled exception, which counts. If the function raises, the
    request counts, the error is logged, and the response is still sent.
    """
    trusted_proxies: Proxies | None
    """Your proxies' addresses, or their number, in place of the server's setting. `[]` is none."""
    headers: Literal["ietf", "legacy", "both", "none"]
    """Which rate-limit headers to send; `ietf` by default. `none` leaves only `Retry-After`."""
    message: str | None
    """The `detail` in a refusal's body."""
    on_refused: Callable[[R, Refusal], S | Awaitable[S]] | None
    """Returns the response to a refused request. It may return the same object every time."""
