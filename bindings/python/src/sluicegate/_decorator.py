"""What `Limiter.limit` puts around a function."""

from __future__ import annotations

import contextlib
import functools
import inspect
import time

from ._errors import ConfigError, LimitExceeded, StoreError
from ._native import Operation, check_call, skip_delay

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from ._limiter import Limiter
    from ._native import Decision
    from ._types import Duration, Key

    F = TypeVar("F", bound=Callable[..., Any])


class Guard:
    """Admits each call to a function, or raises `LimitExceeded`."""

    def __init__(
        self,
        limiter: Limiter,
        key: Key | Callable[..., Key],
        cost: int | Callable[..., int],
        wait: bool | Duration,
    ) -> None:
        if wait is None:
            # It would mean "for ever" to those who know `timeout`, and "don't" to the rest.
            raise ConfigError("wait must be True, False, seconds or a timedelta, not None")
        self.limiter = limiter
        self.key = key
        self.cost = cost
        self.waits = wait is not False
        self.timeout = None if isinstance(wait, bool) else wait
        # A bad constant should fail where it is written, not at the first call.
        check_call(
            limiter, "" if callable(key) else key, 1 if callable(cost) else cost, self.timeout
        )

    def decorate(self, function: F) -> F:
        """Wrap `function` in one of the same kind and signature."""
        check_decorated(function)

        def limited(*args: object, **kwargs: object) -> object:
            self.admit(*self.key_and_cost(args, kwargs))
            return function(*args, **kwargs)

        async def limited_async(*args: object, **kwargs: object) -> object:
            await self.admit_async(*self.key_and_cost(args, kwargs))
            return await function(*args, **kwargs)

        wrapper = limited_async if is_async(function) else limited
        # Not `typing.cast`, which would import `typing`.
        return functools.wraps(function)(wrapper)  # type: ignore[return-value]

    def key_and_cost(self, args: tuple[object, ...], kwargs: dict[str, object]) -> tuple[Key, int]:
        """Work out what a call with these arguments takes."""
        key = self.key(*args, **kwargs) if callable(self.key) else self.key
        return key, self.cost(*args, **kwargs) if callable(self.cost) else self.cost

    def admit(self, key: Key, cost: int) -> None:
        """Return when the call may go ahead."""
        limiter = self.limiter
        decision = (
            limiter.wait(key, cost, self.timeout) if self.waits else limiter.consume(key, cost)
        )
        if not decision:
            raise LimitExceeded(decision)
        if decision.delay and not self.waits:
            hold(limiter, key, decision)

    async def admit_async(self, key: Key, cost: int) -> None:
        """Await `admit`."""
        limiter = self.limiter
        decision = await (
            limiter.wait_async(key, cost, self.timeout)
            if self.waits
            else limiter.consume_async(key, cost)
        )
        if not decision:
            raise LimitExceeded(decision)
        if decision.delay and not self.waits:
            await hold_async(limiter, key, decision)


def hold(limiter: Limiter, key: Key, decision: Decision) -> None:
    """Sleep for a queued call's delay, and refund it if that is cut short."""
    try:
        time.sleep(skip_delay(limiter.store, decision.delay))
    except BaseException:
        # A lost refund only makes the limit stricter, and must not hide the interruption.
        with contextlib.suppress(StoreError):
            limiter.refund(key, decision.cost, decision.at)
        raise


async def hold_async(limiter: Limiter, key: Key, decision: Decision) -> None:
    """Await `hold`."""
    import asyncio

    try:
        await asyncio.sleep(skip_delay(limiter.store, decision.delay))
    except asyncio.CancelledError:
        with contextlib.suppress(StoreError):
            await limiter.refund_async(key, decision.cost, decision.at)
        raise
    except BaseException:
        # A coroutine that is being closed may not suspend again.
        Operation.refund(limiter, key, decision.cost, decision.at).start()
        raise


def is_async(function: object) -> bool:
    """Say whether calling it makes a coroutine."""
    return any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))


def check_decorated(function: object) -> None:
    """Refuse what a plain wrapper would quietly break."""
    if isinstance(function, staticmethod | classmethod | property):
        raise ConfigError(f"write @{type(function).__name__} above @limiter.limit(), not below it")
    if not callable(function) or isinstance(function, type):
        raise ConfigError(f"limit() decorates a function, not {function!r}")
    if inspect.isasyncgenfunction(function):
        raise ConfigError(
            "limit() can't decorate an async generator: await consume_async or wait_async inside it"
        )
