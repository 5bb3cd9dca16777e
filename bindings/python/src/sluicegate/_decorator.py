"""What `Limiter.limit` puts around a function."""

from __future__ import annotations

import functools
import inspect

from ._errors import ConfigError, LimitExceeded
from ._native import Resource, check_call
from ._waiting import finish, finish_async

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from ._limiter import Limiter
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
        if decision.delay and not self.waits:
            decision = finish(Resource.delay([(limiter, key, cost)], decision))
        if not decision:
            raise LimitExceeded(decision)

    async def admit_async(self, key: Key, cost: int) -> None:
        """Await `admit`."""
        limiter = self.limiter
        decision = await (
            limiter.wait_async(key, cost, self.timeout)
            if self.waits
            else limiter.consume_async(key, cost)
        )
        if decision.delay and not self.waits:
            decision = await finish_async(Resource.delay([(limiter, key, cost)], decision))
        if not decision:
            raise LimitExceeded(decision)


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
