"""An adapter's options, checked once and then applied to each request."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from .._awaiting import perform
from .._errors import ConfigError
from .._in_flight import InFlightLimiter
from .._limiter import Limiter
from .._native import Gate, Operation
from .limit import Limit

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable

    from .._native import Admission
    from .._types import Key, Part, Proxies, RequestInfo
    from .limit import OfRequest, Refusal
    from .types import Limits

R = TypeVar("R")


def call_plainly(function: Callable[..., Any], *arguments: object) -> Any:
    """Call a function that is not async."""
    return function(*arguments)


async def call_on_loop(function: Callable[..., Any], *arguments: object) -> Any:
    """Call a function on the event loop, and await its result if it is async."""
    result = function(*arguments)
    return await result if inspect.isawaitable(result) else result


@dataclass(frozen=True)
class Framework(Generic[R]):
    """How to read one framework's requests, and to call its users' functions."""

    addresses: Callable[[R], tuple[str, str | bytes]]
    """Gives the peer and X-Forwarded-For, each empty if there is none."""
    route: OfRequest[R, str | None] | None
    """Gives the route's template, if the request matches any."""
    call: Callable[..., Any] = call_plainly
    call_async: Callable[..., Awaitable[Any]] = call_on_loop


class Policy(Generic[R]):
    """The limits of one middleware, dependency or decorator."""

    def __init__(
        self,
        framework: Framework[R],
        limits: Limits[R],
        /,
        *,
        key: OfRequest[R, Key | None] | None = None,
        cost: int | OfRequest[R, int] = 1,
        per_route: bool = False,
        skip: OfRequest[R, object] | None = None,
        count: str = "all",
        trusted_proxies: Proxies | None = None,
        headers: str = "ietf",
        message: str | None = None,
        on_refused: Callable[[R, Refusal], object] | None = None,
        **unknown: object,
    ) -> None:
        if unknown:
            known = ", ".join(Policy.__init__.__kwdefaults__ or ())
            raise ConfigError(f"{next(iter(unknown))!r} is not an option: write one of {known}")
        check_function("route", framework.route)
        check_function("skip", skip)
        check_function("on_refused", on_refused)
        listed = limits if isinstance(limits, list | tuple) else [limits]
        self.limits = [complete(limit, key, cost, per_route) for limit in listed]
        self.framework = framework
        self.skip = skip
        self.on_refused = on_refused
        self.gate = Gate(
            [declared(limit) for limit in self.limits],
            trusted_proxies=trusted_proxies,
            count=count,
            headers=headers,
            message=message,
        )
        self.needs_route = any(limit.per_route for limit in self.limits)
        if self.needs_route and framework.route is None:
            raise ConfigError(
                "per_route needs route=, a function that gives a request's template:"
                " this middleware runs before any router"
            )

    def functions(self) -> list[Callable[..., object]]:
        """Return all of the user's functions."""
        fields = [field for it in self.limits for field in (it.limiter, it.key, it.cost)]
        options = self.skip, self.on_refused, self.framework.route
        return [field for field in (*fields, *options) if callable(field)]

    def admit(self, request: R) -> Admission | None:
        """Apply the request's limits, if it has any."""
        try:
            self._describe(request, self._call_now).send(None)
        except StopIteration as end:
            info: RequestInfo | None = end.value
        return info and Operation.admit(self.gate, info).run()

    async def admit_async(self, request: R) -> Admission | None:
        """Await `admit`."""
        info = await self._describe(request, self.framework.call_async)
        return info and await perform(Operation.admit(self.gate, info))

    async def _describe(
        self, request: R, call: Callable[..., Awaitable[Any]]
    ) -> RequestInfo | None:
        """It suspends only if `call` does, so `admit` can run it with no event loop."""
        if self.skip is not None and await call(self.skip, request):
            return None
        parts: list[Part] = []
        for limit in self.limits:
            choice, cost = limit.limiter, limit.cost
            limiter = await call(choice, request) if callable(choice) else choice
            if limiter is not None:
                key = None if limit.key is None else await call(limit.key, request)
                amount: Any = await call(cost, request) if callable(cost) else cost
                parts.append((limiter, key, amount, bool(limit.per_route)))
        if not parts:
            return None
        route = await call(self.framework.route, request) if self.needs_route else None
        return *self.framework.addresses(request), "" if route is None else route, parts

    async def _call_now(self, function: Callable[[R], object], request: R) -> object:
        result = self.framework.call(function, request)
        if inspect.iscoroutine(result):
            # It is true, so from `skip` it would let every request by.
            result.close()
            raise ConfigError(f"{function!r} returned a coroutine, which nothing here can await")
        return result


def check_function(name: str, value: object) -> None:
    """Refuse an option that is neither a function nor left out."""
    if value is not None and not callable(value):
        raise ConfigError(f"{name} must be a function of the request, not {value!r}")


def complete(given: Any, key: Any, cost: Any, per_route: bool) -> Limit[Any]:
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
        per_route=per_route if own.per_route is None else own.per_route,
    )
    check_function("key", limit.key)
    if not isinstance(limit.per_route, bool):
        raise ConfigError(f"per_route must be True or False, not {limit.per_route!r}")
    return limit


def declared(limit: Limit[Any]) -> Part:
    """Return what is known of a limit at set-up. Its key function's id stands for the key."""
    cost = 1 if limit.cost is None or callable(limit.cost) else limit.cost
    return limit.limiter, None if limit.key is None else id(limit.key), cost, bool(limit.per_route)
