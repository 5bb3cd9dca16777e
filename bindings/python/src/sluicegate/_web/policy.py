"""An adapter's options, checked once and then applied to each request."""

from __future__ import annotations

import logging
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
from .._waiting import finish
from .record import FAILED, SUCCEEDED

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable

    from .._native import Admission, Resource
    from .._request_limit import OfRequest, Refusal
    from .._types import Addresses, Key, Proxies, RequestInfo
    from .record import RequestRecord
    from .types import Limits

R = TypeVar("R")


def call_directly(function: Callable[..., Any], *arguments: object) -> Any:
    """Call a function that is not async."""
    return function(*arguments)


@dataclass(frozen=True)
class Framework(Generic[R]):
    """How to read one framework's requests, and to call its users' functions."""

    addresses: Callable[[R], Addresses]
    is_exempt: Callable[[R], bool]
    """Says whether a request is a preflight or, for an application's limits, for a static file."""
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
        count: str | Callable[[R, Any], object] = "all",
        trusted_proxies: Proxies | None = None,
        headers: str = "ietf",
        message: str | None = None,
        on_refused: Callable[[R, Refusal], object] | None = None,
        **unknown: object,
    ) -> None:
        if unknown:
            name, known = next(iter(unknown)), ", ".join(OPTIONS)
            raise ConfigError(f"{name!r} is not an option: write one of {known}")
        check_function("route", framework.route)
        check_function("skip", skip)
        check_function("on_refused", on_refused)
        listed = limits if isinstance(limits, list | tuple) else [limits]
        self.limits = [complete(limit, key, cost, per_route, None) for limit in listed]
        if any(limit.settle for limit in self.limits):
            raise ConfigError("settle is for an HTTP client: in a server, call refund or charge")
        self.framework = framework
        self.skip = skip
        self.count = count
        self.on_refused = on_refused
        self.gate = Gate(
            [declared(limit) for limit in self.limits],
            trusted_proxies=trusted_proxies,
            count="failed" if callable(count) else count,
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
        options = self.skip, self.count, self.on_refused, self.framework.route
        return [field for field in (*fields, *options) if callable(field)]

    def admit(self, request: R, record: RequestRecord) -> Admission | None:
        """Apply the request's limits, if it has any, and hold it for a bucket's delay."""
        info = run_now(self._describe(request, record.applied, self._call_now))
        if info is None:
            return None
        admission = Operation.admit(self.gate, info).run()
        record.shadows += admission.shadows
        if admission.delay and admission.permit is not None:
            return after_delay(admission, finish(admission.permit))
        return admission

    async def admit_async(
        self, request: R, record: RequestRecord, hold: Callable[[Resource], Awaitable[Admission]]
    ) -> Admission | None:
        """Await `admit`. `hold` steps a permit to the end of its delay."""
        info = await self._describe(request, record.applied, self.framework.call_async)
        if info is None:
            return None
        admission = await perform(Operation.admit(self.gate, info))
        record.shadows += admission.shadows
        if admission.delay and admission.permit is not None:
            return after_delay(admission, await hold(admission.permit))
        return admission

    def judge(self, request: R, response: object) -> int | None:
        """Return the status that stands for a `count` function's answer, if there is one to ask."""
        return run_now(self._judge(request, response, self._call_now))

    async def judge_async(self, request: R, response: object) -> int | None:
        """Await `judge`."""
        return await self._judge(request, response, self.framework.call_async)

    async def _judge(
        self, request: R, response: object, call: Callable[..., Awaitable[Any]]
    ) -> int | None:
        if response is None or not callable(self.count):
            return None
        try:
            return FAILED if await call(self.count, request, response) else SUCCEEDED
        except Exception:
            # The handler's work is done, so its response is still sent.
            logging.getLogger("sluicegate").exception("count has raised, so the request counts")
            return FAILED

    async def _describe(
        self, request: R, applied: str, call: Callable[..., Awaitable[Any]]
    ) -> RequestInfo | None:
        """It suspends only if `call` does, so `admit` can run it with no event loop."""
        if self.framework.is_exempt(request):
            return None
        if self.skip is not None and await call(self.skip, request):
            return None
        parts = [part for _, part in await parts_for(self.limits, request, call)]
        if not parts:
            return None
        route = await call(self.framework.route, request) if self.needs_route else None
        return self.framework.addresses(request), route or "", applied, parts

    async def _call_now(self, function: Callable[..., object], *arguments: object) -> object:
        return await call_plainly(function, *arguments, call=self.framework.call)


OPTIONS = tuple(Policy.__init__.__kwdefaults__ or ())


def after_delay(before: Admission, after: Admission) -> Admission:
    """Return the first admission, unless the request's key has been blocked meanwhile."""
    return before if after.refusal is None else after
