"""The calls of a limiter that sleep or are awaited, on top of the native ones."""

from __future__ import annotations

from . import _native
from ._awaiting import send
from ._native import Request
from ._waiting import wait_all, wait_all_async

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from ._native import Decision
    from ._reports import Usage
    from ._types import Duration, Key

    F = TypeVar("F", bound=Callable[..., Any])


class Limiter(_native.Limiter):
    """Applies rules, such as "10/second; 1000/day", to keys.

    Limiters of one name on one store count together, in any process and language. `store` is a
    URL or a `Store`; by default the one that SLUICEGATE_STORE names, or else `shared://`.
    A `shadow` limiter counts as usual but allows every call. `on_error` says what decides when
    the store fails, in place of the store's own setting.
    """

    __module__ = "sluicegate"

    def wait(self, key: Key, cost: int = 1, timeout: Duration | None = None) -> Decision:
        """Sleep until the call may go ahead, or refuse as soon as `timeout` can't be enough.

        An exception during the sleep, such as `KeyboardInterrupt`, refunds the cost.
        """
        return wait_all([(self, key, cost)], timeout)

    def limit(
        self,
        *,
        key: Key | Callable[..., Key] = "",
        cost: int | Callable[..., int] = 1,
        wait: bool | Duration = False,
    ) -> Callable[[F], F]:
        """Return a decorator that limits calls to a sync or async function.

        `key` and `cost` are constants, or functions of the call's arguments. `wait` is how long
        a call may wait for the limit, or `True` for as long as it takes. A call that a bucket
        queues is held for its delay. A refused call raises `LimitExceeded`.
        """
        # It needs `inspect`, which is slow to import.
        from ._decorator import Guard

        return Guard(self, key, cost, wait).decorate

    async def consume_async(self, key: Key, cost: int = 1) -> Decision:
        """Await `consume`."""
        if self._is_remote:
            return await send(Request.consume(self, key, cost))
        return self.consume(key, cost)

    async def peek_async(self, key: Key, cost: int = 1) -> Decision:
        """Await `peek`."""
        if self._is_remote:
            return await send(Request.peek(self, key, cost))
        return self.peek(key, cost)

    async def reserve_async(
        self, key: Key, cost: int = 1, max_wait: Duration | None = None
    ) -> Decision:
        """Await `reserve`."""
        if self._is_remote:
            return await send(Request.reserve(self, key, cost, max_wait))
        return self.reserve(key, cost, max_wait)

    async def wait_async(
        self, key: Key, cost: int = 1, timeout: Duration | None = None
    ) -> Decision:
        """Await `wait`. Cancelling it refunds the cost."""
        return await wait_all_async([(self, key, cost)], timeout)

    async def charge_async(self, key: Key, cost: int = 1) -> Decision:
        """Await `charge`."""
        if self._is_remote:
            return await send(Request.charge(self, key, cost))
        return self.charge(key, cost)

    async def refund_async(self, key: Key, cost: int = 1, at: int | None = None) -> None:
        """Await `refund`."""
        if self._is_remote:
            return await send(Request.refund(self, key, cost, at))
        return self.refund(key, cost, at)

    async def block_async(self, key: Key, duration: Duration) -> None:
        """Await `block`."""
        if self._is_remote:
            return await send(Request.block(self, key, duration))
        return self.block(key, duration)

    async def reset_async(self, key: Key) -> None:
        """Await `reset`."""
        if self._is_remote:
            return await send(Request.reset(self, key))
        return self.reset(key)

    async def usage_async(self, key: Key) -> list[Usage]:
        """Await `usage`."""
        if self._is_remote:
            return await send(Request.usage(self, key))
        return self.usage(key)
