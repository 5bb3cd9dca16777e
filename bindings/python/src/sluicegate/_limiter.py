"""The calls of a limiter, on top of the native fast path of its decisions."""

from __future__ import annotations

from itertools import chain

from . import _native
from ._attempt import attempt_all, attempt_all_async
from ._awaiting import perform, submit
from ._native import Operation, Resource
from ._overrides import Overridable
from ._waiting import wait_all, wait_all_async

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, TypeVar

    from ._acquisition import Acquisition
    from ._attempt import Attempt
    from ._native import Decision
    from ._reports import Usage
    from ._types import Duration, Key

    F = TypeVar("F", bound=Callable[..., Any])


class Limiter(_native.Limiter, Overridable):
    """Applies rules, such as "10/second; 1000/day", to keys.

    Limiters of one name on one store count together, in any process and language. `store` is a
    URL or a `Store`; by default the one that SLUICEGATE_STORE names, or else `shared://`.
    A `shadow` limiter counts as usual but allows every call. `on_error` says what decides when
    the store fails, in place of the store's own setting.

    A limiter is safe across threads and `fork`. A forked child opens its own connections, and the
    parent's pending calls stay with the parent. A pickle holds the settings and the store's URL,
    with any password, unless the store came from SLUICEGATE_STORE.

    On a remote store, a sync call releases the GIL until the server answers or times out, and
    signal handlers run after that. On a local store it keeps the GIL. So if a stopped process holds
    a lock in the shared file, a call that needs the lock stalls all threads for the store's
    `timeout`.

    Cancelling an `_async` call ends it at once, but the store may still count it. A cancelled wait
    is refunded. An event loop may close, and the process may exit, with calls pending.
    """

    __module__ = "sluicegate"

    def wait(
        self, key: Key, cost: int = 1, timeout: Duration | None = None, *, priority: int = 0
    ) -> Decision:
        """Sleep until it is the call's turn, or refuse as soon as `timeout` can't be enough.

        Within a process, a higher `priority` goes first. An exception during the sleep, such as
        `KeyboardInterrupt`, leaves nothing counted.
        """
        return wait_all([(self, key, cost)], timeout, priority=priority)

    def attempt(self, key: Key) -> Attempt:
        """Begin work that counts only if it fails, such as a login. Use it in `with`.

        It costs 1 at once, so that parallel guesses can't slip through. `succeed` gives that back.
        """
        return attempt_all([(self, key)])

    def refund(self, key: Key, cost: int = 1, at: int | None = None) -> None:
        """Give back cost that was taken at a decision's `at`, or else the newest."""
        Operation.refund(self, key, cost, at).run()

    def block(self, key: Key, duration: Duration) -> None:
        """Refuse the key for `duration` from now. Zero lifts a block."""
        Operation.block(self, key, duration).run()

    def reset(self, key: Key) -> None:
        """Forget the key's usage and its blocks. An override stays."""
        Operation.reset(self, key).run()

    def usage(self, key: Key) -> list[Usage]:
        """Report how much the key has used of each rule: its override's, if it has one."""
        return list(Operation.usage(self, key).run())

    def keys(self, blocked: bool = False) -> Iterator[str | bytes]:
        """Iterate over this name's live keys, or only the blocked ones, in no particular order.

        Each is a `str`, or `bytes` if it is not UTF-8.
        """
        listing = Resource.listing(self, blocked)
        return chain.from_iterable(iter(lambda: Operation.next_keys(listing).run(), []))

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

        Without `key`, all functions that this limiter decorates share one count. The cost stays
        counted if the function raises. Write `@staticmethod`, `@classmethod` and `@property` above
        this decorator. A generator function is counted when it is called, not for each item. An
        async generator can't be decorated.
        """
        # It needs `inspect`, which is slow to import.
        from ._decorator import Guard

        return Guard(self, key, cost, wait).decorate

    async def consume_async(self, key: Key, cost: int = 1) -> Decision:
        """Await `consume`."""
        if self._is_remote:
            return await submit(Operation.consume(self, key, cost))
        return self.consume(key, cost)

    async def peek_async(self, key: Key, cost: int = 1) -> Decision:
        """Await `peek`."""
        if self._is_remote:
            return await submit(Operation.peek(self, key, cost))
        return self.peek(key, cost)

    async def reserve_async(
        self, key: Key, cost: int = 1, max_wait: Duration | None = None
    ) -> Decision:
        """Await `reserve`."""
        if self._is_remote:
            return await submit(Operation.reserve(self, key, cost, max_wait))
        return self.reserve(key, cost, max_wait)

    async def wait_async(
        self, key: Key, cost: int = 1, timeout: Duration | None = None, *, priority: int = 0
    ) -> Decision:
        """Await `wait`. Cancelling it leaves nothing counted.

        If a server has yet to answer, the refund follows its answer, unless the process exits.
        """
        return await wait_all_async([(self, key, cost)], timeout, priority=priority)

    def attempt_async(self, key: Key) -> Acquisition[Attempt]:
        """Await `attempt`, or use this in `async with`. Cancelling it counts as a failure."""
        return attempt_all_async([(self, key)])

    async def charge_async(self, key: Key, cost: int = 1) -> Decision:
        """Await `charge`."""
        if self._is_remote:
            return await submit(Operation.charge(self, key, cost))
        return self.charge(key, cost)

    async def refund_async(self, key: Key, cost: int = 1, at: int | None = None) -> None:
        """Await `refund`."""
        await perform(Operation.refund(self, key, cost, at))

    async def block_async(self, key: Key, duration: Duration) -> None:
        """Await `block`."""
        await perform(Operation.block(self, key, duration))

    async def reset_async(self, key: Key) -> None:
        """Await `reset`."""
        await perform(Operation.reset(self, key))

    async def usage_async(self, key: Key) -> list[Usage]:
        """Await `usage`."""
        return list(await perform(Operation.usage(self, key)))
