"""All that the adapters of HTTP clients share. Each is left with how its client sends a request."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ._awaiting import perform
from ._errors import ConfigError, LimitExceeded
from ._in_flight import InFlightLimiter
from ._lease import refusal
from ._native import Operation, OutboundPolicy
from ._request_limit import call_on_loop, call_plainly, complete, declared, parts_for, run_now
from ._waiting import finish, finish_async

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Iterable, Sequence

    from typing_extensions import TypedDict

    from ._native import Decision, Resource
    from ._request_limit import Choice, Limit, OfRequest
    from ._types import Duration, Key, Part

    R = TypeVar("R")
    Limits = Choice[R] | Limit[R] | Sequence[Choice[R] | Limit[R]]

    class Options(TypedDict, total=False):
        """What every adapter takes. `key`, `cost` and `settle` are the defaults of each limit."""

        key: OfRequest[Any, Key | None] | None
        cost: int | OfRequest[Any, int]
        settle: OfRequest[Any, int | None] | None
        retries: int
        max_pause: Duration
        timeout: Duration | None
        margin: Duration | None
        priority: int


Request = TypeVar("Request")

NATIVE_OPTIONS = ["retries", "max_pause", "timeout", "margin", "priority"]


class Policy(Generic[Request]):
    """One adapter's limits and options."""

    def __init__(self, limits: Limits[Request], options: Options) -> None:
        native: dict[str, Any] = dict(options)
        defaults = native.pop("key", None), native.pop("cost", 1), False, native.pop("settle", None)
        for name in native.keys() - NATIVE_OPTIONS:
            known = ", ".join(["key", "cost", "settle", *NATIVE_OPTIONS])
            raise ConfigError(f"{name!r} is not an option: write one of {known}")
        listed = limits if isinstance(limits, list | tuple) else [limits]
        self.limits = [complete(limit, *defaults) for limit in listed]
        if any(limit.per_route for limit in self.limits):
            raise ConfigError("per_route is for a server's routes: in a client, give a key instead")
        self.native = OutboundPolicy([declared(limit) for limit in self.limits], **native)

    def begin(self, request: Request, host: str) -> Call | None:
        """Begin a request, unless it has no limit."""
        return self._begin(host, run_now(parts_for(self.limits, request, call_plainly)))

    async def begin_async(self, request: Request, host: str) -> Call | None:
        """Await `begin`, for functions that may be async."""
        return self._begin(host, await parts_for(self.limits, request, call_on_loop))

    def _begin(self, host: str, found: list[tuple[Limit[Request], Part]]) -> Call | None:
        parts = [part for _, part in found]
        return Call(self.native.begin(host, parts), found) if parts else None


class Call:
    """One request, through all of its retries. Collecting it frees its slots."""

    def __init__(self, resource: Resource, found: list[tuple[Limit[Any], Part]]) -> None:
        self._resource = resource
        self._is_slot = [isinstance(part[0], InFlightLimiter) for _, part in found]
        self._settlers = [limit.settle for limit, _ in found]

    @property
    def holds_slots(self) -> bool:
        """Whether it is to be released only when the response's body has ended."""
        return any(self._is_slot)

    def wait(self) -> None:
        """Return when the request may be sent."""
        self._check(finish(self._resource))

    async def wait_async(self) -> None:
        """Await `wait`."""
        self._check(await finish_async(self._resource))

    def respond(
        self, status: int, headers: Iterable[tuple[str, str]], can_resend: bool
    ) -> Operation[bool]:
        """Heed a response. The operation says whether the request is to be sent again."""
        lines = "".join(f"{name}: {value}\n" for name, value in headers)
        return Operation.respond(self._resource, status, lines, can_resend)

    def needs_body(self, status: int, content_type: str) -> bool:
        """Say whether to read the response's body, and then `settle`."""
        is_whole = 200 <= status < 300 and not content_type.startswith("text/event-stream")
        return is_whole and any(self._settlers)

    def settle(self, response: object) -> None:
        """Count the request as what the user's functions say that it cost."""
        run_now(self._settlement(response, call_plainly)).run()

    async def settle_async(self, response: object) -> None:
        """Await `settle`."""
        await perform(await self._settlement(response, call_on_loop))

    def release(self) -> None:
        """Free its slots."""
        Operation.release(self._resource).run()

    def release_in_background(self) -> None:
        """Free its slots without waiting for the network."""
        Operation.release(self._resource).start()

    async def _settlement(
        self, response: object, call: Callable[..., Awaitable[Any]]
    ) -> Operation[None]:
        costs = [None if it is None else await call(it, response) for it in self._settlers]
        return Operation.settle_costs(self._resource, costs)

    def _check(self, decision: Decision) -> None:
        if not decision:
            raise refusal(decision) if self._is_slot[decision.index] else LimitExceeded(decision)
