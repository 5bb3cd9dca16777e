"""One limit on a request, as the adapters of web frameworks and of HTTP clients take it."""

from __future__ import annotations

import inspect
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ._errors import ConfigError
from ._in_flight import InFlightLimiter
from ._limiter import Limiter

__all__ = ["Limit", "Refusal"]

R = TypeVar("R")
T = TypeVar("T")

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Coroutine
    from typing import TypeAlias

    from ._native import Decision
    from ._types import Key, Part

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
    """A function of the request. If it gives `None`, the key is the client's, or the host."""
    cost: int | OfRequest[R, int] | None = None
    """A number, or a function of the request."""
    per_route: bool | None = None
    """Whether each route's template counts apart."""
    settle: OfRequest[Any, int | None] | None = None
    """For an HTTP client: a function of the response that gives the real cost, or `None`."""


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


def check_function(name: str, value: object) -> None:
    """Refuse an option that is neither a function nor left out."""
    if value is not None and not callable(value):
        raise ConfigError(f"{name} must be a function of the request, not {value!r}")


def complete(given: Any, key: Any, cost: Any, per_route: bool, settle: Any) -> Limit[Any]:
    """Return a limit with the adapter's defaults in its gaps."""
    own = given if isinstance(given, Limit) else Limit(given)
    if not (isinstance(own.limiter, Limiter | InFlightLimiter) or callable(own.limiter)):
        raise ConfigError(
            "a limit must be a Limiter, an InFlightLimiter, a function that chooses one,"
            f" or a Limit, not {own.limiter!r}"
        )
    limit = Limit(
        own.limiter,
        key=key if own.key is None else own.key,
        cost=cost if own.cost is None else own.cost,
        settle=settle if own.settle is None else own.settle,
        per_route=per_route if own.per_route is None else own.per_route,
    )
    check_function("key", limit.key)
    if limit.settle is not None and not callable(limit.settle):
        raise ConfigError(f"settle must be a function of the response, not {limit.settle!r}")
    if not isinstance(limit.per_route, bool):
        raise ConfigError(f"per_route must be True or False, not {limit.per_route!r}")
    return limit


def declared(limit: Limit[Any]) -> Part:
    """Return what is known of a limit at set-up. Its key function's id stands for the key."""
    cost = 1 if limit.cost is None or callable(limit.cost) else limit.cost
    return limit.limiter, None if limit.key is None else id(limit.key), cost, bool(limit.per_route)


async def parts_for(
    limits: list[Limit[R]], request: R, call: Callable[..., Awaitable[Any]]
) -> list[tuple[Limit[R], Part]]:
    """Work out each limit that has a limiter for this request. It suspends only if `call` does."""
    found: list[tuple[Limit[R], Part]] = []
    for limit in limits:
        choice, cost = limit.limiter, limit.cost
        limiter = await call(choice, request) if callable(choice) else choice
        if limiter is not None:
            key = None if limit.key is None else await call(limit.key, request)
            amount: Any = await call(cost, request) if callable(cost) else cost
            found.append((limit, (limiter, key, amount, bool(limit.per_route))))
    return found


async def call_on_loop(function: Callable[..., Any], *arguments: object) -> Any:
    """Call a function on the event loop, and await its result if it is async."""
    result = function(*arguments)
    return await result if inspect.isawaitable(result) else result


async def call_plainly(
    function: Callable[..., Any], *arguments: object, call: Callable[..., Any] | None = None
) -> Any:
    """Call a function where nothing can be awaited, through `call` if that is given."""
    result = function(*arguments) if call is None else call(function, *arguments)
    if inspect.iscoroutine(result):
        # It is true, so from `skip` it would let every request by.
        result.close()
        raise ConfigError(f"{function!r} returned a coroutine, which nothing here can await")
    return result


def run_now(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that never suspends, with no event loop."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: T = end.value
    return result
