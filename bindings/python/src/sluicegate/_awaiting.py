"""The one path by which an awaited call reaches a remote store.

A local store needs none: it answers in less time than a turn of the event loop would take.
"""

from __future__ import annotations

from ._native import Inbox, Request

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Future
    from typing import Any, TypeVar
    from weakref import ref

    from ._native import Decision, Store
    from ._reports import Record
    from ._types import Items, Key

    T = TypeVar("T")

# In seconds. A loop that is closing waits for its threads.
LONGEST_WATCH = 0.1


class Courier:
    """Brings one event loop its answers. Only that loop holds it, so it goes with that."""

    def __init__(self, loop: AbstractEventLoop) -> None:
        import contextvars
        import weakref

        self.loop = loop  # So that no other loop gets this one's id meanwhile.
        self.inbox = Inbox()
        self.futures: dict[int, Future[Any]] = {}
        # Or the loop would keep the first caller's variables.
        self.context = contextvars.Context()
        self.is_watched = True
        try:
            self.context.run(loop.add_reader, self.inbox.fileno(), self.deliver)
        except NotImplementedError:  # The default loop on Windows.
            self.is_watched = False
        key, forget = id(loop), COURIERS.pop
        COURIERS[key] = weakref.ref(self, lambda _: forget(key, None))

    def deliver(self) -> None:
        """Settle the futures whose answers have come."""
        self.inbox.deliver(self.futures)

    def watch_from_a_thread(self) -> None:
        """Deliver without the loop's help, for as long as any answer is due."""
        from select import select

        def after_waiting(_: object) -> None:
            self.is_watched = False
            try:
                self.deliver()
            finally:
                if self.futures:
                    self.watch_from_a_thread()

        self.is_watched = True
        waiting: Future[object] = self.loop.run_in_executor(
            None, select, [self.inbox], [], [], LONGEST_WATCH
        )
        waiting.add_done_callback(after_waiting, context=self.context)


COURIERS: dict[int, ref[Courier]] = {}


def send(request: Request[T]) -> Future[T]:
    """Send a request from the running loop. Cancelling the future doesn't call the request back."""
    # It is slow to import, and most programs never need it.
    import asyncio

    loop = asyncio.get_running_loop()
    known = COURIERS.get(id(loop))
    courier = (known() if known else None) or Courier(loop)
    future: Future[T] = loop.create_future()
    courier.futures[id(future)] = future
    courier.inbox.send(request, id(future))
    if not courier.is_watched:
        courier.watch_from_a_thread()
    return future


async def consume_all_async(items: Items) -> Decision:
    """Await `consume_all`."""
    answer = Request.consume_all(items)
    return await send(answer) if isinstance(answer, Request) else answer


async def ping_async(store: Store) -> None:
    """Do what `Store.ping_async` says."""
    await send(Request.ping(store))


async def inspect_async(store: Store, name: str, key: Key) -> Record | None:
    """Do what `Store.inspect_async` says."""
    return await send(Request.inspect(store, name, key))
