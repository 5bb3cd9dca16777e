"""An adapter's options, checked once and then applied to each request."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from .._awaiting import perform
from .._errors import ConfigError
from .._native import Gate, Operation
from .._request_limit import (
    call_on_loop,
    call_plainly,
    check_function,
    complete,
    declared,
    parts_for,
    run_now,
)
from .._waiting import finish, finish_async

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable

    from .._native import Admission, Resource
    from .._request_limit import OfRequest, Refusal
    from .._types import Key, Proxies, RequestInfo
    from .types import Limits

R = TypeVar("R")


def call_directly(function: Callable[..., Any], *arguments: object) -> Any:
    """Call a function that is not async."""
    return function(*arguments)


@dataclass(frozen=True)
class Framework(Generic[R]):
    """How to read one framework's requests, and to call its users' functions."""

    addresses: Callable[[R], tuple[str, str | bytes]]
    """Gives the peer and X-Forwarded-For, each empty if there is none."""
    route: OfRequest[R, str | None] | None
    """Gives the route's template, if the request matches any."""
    call: Callable[..., Any] = call_directly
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
        self.limits = [complete(limit, key, cost, per_route, None) for limit in listed]
        if any(limit.settle for limit in self.limits):
            raise ConfigError("settle is for an HTTP client: in a server, call refund or charge")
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
        """Apply the request's limits, if it has any, and hold it for a bucket's delay."""
        info = run_now(self._describe(request, self._call_now))
        admission = None if info is None else Operation.admit(self.gate, info).run()
        if admission is not None and admission.delay and admission.permit is not None:
            return after_delay(admission, finish(admission.permit))
        return admission

    async def admit_async(
        self, request: R, hold: Callable[[Resource], Awaitable[Admission]] = finish_async
    ) -> Admission | None:
        """Await `admit`. `hold` steps a permit to the end of its delay."""
        info = await self._describe(request, self.framework.call_async)
        admission = None if info is None else await perform(Operation.admit(self.gate, info))
        if admission is not None and admission.delay and admission.permit is not None:
            return after_delay(admission, await hold(admission.permit))
        return admission

    async def _describe(
        self, request: R, call: Callable[..., Awaitable[Any]]
    ) -> RequestInfo | None:
        """It suspends only if `call` does, so `admit` can run it with no event loop."""
        if self.skip is not None and await call(self.skip, request):
            return None
        parts = [part for _, part in await parts_for(self.limits, request, call)]
        if not parts:
            return None
        route = await call(self.framework.route, request) if self.needs_route else None
        return (*self.framework.addresses(request), "", ""), route or "", "", parts

    async def _call_now(self, function: Callable[[R], object], request: R) -> object:
        return await call_plainly(function, request, self.framework.call)


def after_delay(before: Admission, after: Admission) -> Admission:
    """Return the first admission, unless the request's key has been blocked meanwhile."""
    return before if after.refusal is None else after
