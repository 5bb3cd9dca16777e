"""The one path by which an awaited call reaches a remote store, or a wait pauses.

A local store needs none: it replies in less time than a turn of the event loop would take.
"""

from __future__ import annotations

from ._native import CompletionQueue, Operation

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


class QueueWatcher:
    """Brings one event loop its replies. Only that loop holds it, so it goes with that."""

    def __init__(self, loop: AbstractEventLoop) -> None:
        import contextvars
        import weakref

        self.loop = loop  # So that no other loop gets this one's id meanwhile.
        self.queue = CompletionQueue()
        self.futures: dict[int, Future[Any]] = {}
        # Or the loop would keep the first caller's variables.
        self.context = contextvars.Context()
        self.is_watched = True
        try:
            self.context.run(loop.add_reader, self.queue.fileno(), self.deliver)
        except NotImplementedError:  # The default loop on Windows.
            self.is_watched = False
        key, forget = id(loop), WATCHERS.pop
        WATCHERS[key] = weakref.ref(self, lambda _: forget(key, None))

    def deliver(self) -> None:
        """Settle the futures whose replies have come."""
        self.queue.deliver(self.futures)

    def watch_from_a_thread(self) -> None:
        """Deliver without the loop's help, for as long as any reply is due."""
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
            None, select, [self.queue], [], [], LONGEST_WATCH
        )
        waiting.add_done_callback(after_waiting, context=self.context)


WATCHERS: dict[int, ref[QueueWatcher]] = {}


def submit(operation: Operation[T]) -> Future[T]:
    """Start an operation from the running loop. Cancelling the future doesn't stop it."""
    # It is slow to import, and most programs never need it.
    import asyncio

    loop = asyncio.get_running_loop()
    known = WATCHERS.get(id(loop))
    watcher = (known() if known else None) or QueueWatcher(loop)
    future: Future[T] = loop.create_future()
    watcher.futures[id(future)] = future
    watcher.queue.submit(operation, id(future))
    if not watcher.is_watched:
        watcher.watch_from_a_thread()
    return future


async def perform(operation: Operation[T]) -> T:
    """Await an operation on a remote store, or run one on a local store at once."""
    return await submit(operation) if operation.is_remote else operation.run()


async def consume_all_async(items: Items) -> Decision:
    """Await `consume_all`."""
    return await perform(Operation.consume_all(items))


def ping(store: Store) -> None:
    """Do what `Store.ping` says."""
    Operation.ping(store).run()


def inspect(store: Store, name: str, key: Key) -> Record | None:
    """Do what `Store.inspect` says."""
    return Operation.inspect(store, name, key).run()


async def ping_async(store: Store) -> None:
    """Do what `Store.ping_async` says."""
    await perform(Operation.ping(store))


async def inspect_async(store: Store, name: str, key: Key) -> Record | None:
    """Do what `Store.inspect_async` says."""
    return await perform(Operation.inspect(store, name, key))
