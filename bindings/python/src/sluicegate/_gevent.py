"""Sync calls under gevent, where a call that waits must let the other greenlets go on.

The native module comes here for every such call once `gevent` has been imported.
"""

from __future__ import annotations

import os
from typing import Any
from weakref import WeakKeyDictionary

import gevent
import gevent.event
import gevent.monkey
from gevent.hub import Hub

from ._native import CompletionQueue, Operation

READABLE = 1


class QueueWatcher:
    """Brings one hub its replies."""

    def __init__(self, hub: Hub) -> None:
        self.queue = CompletionQueue()
        self.results: dict[int, Any] = {}
        self.watcher = hub.loop.io(self.queue.fileno(), READABLE)

    def wait_for(self, operation: Operation[Any]) -> Any:
        result: gevent.event.AsyncResult[Any] = gevent.event.AsyncResult()
        self.results[id(result)] = result
        self.queue.submit(operation, id(result))
        self.watcher.start(self.deliver)
        return result.get()

    def deliver(self) -> None:
        try:
            self.queue.deliver(self.results)
        finally:
            # A hub that watches anything never ends.
            if not self.results:
                self.watcher.stop()


WATCHERS: WeakKeyDictionary[Hub, QueueWatcher] = WeakKeyDictionary()


def is_in_greenlet() -> bool:
    """Say whether the caller shares its thread with other greenlets, and may switch to them."""
    current = gevent.getcurrent()
    is_patched = gevent.monkey.is_module_patched("socket")
    return isinstance(current, gevent.Greenlet) or (is_patched and not isinstance(current, Hub))


def run(first: Operation[Any] | str, *arguments: object) -> Any:
    """Run an operation: `first` itself, or the one of that name with these arguments."""
    operation = getattr(Operation, first)(*arguments) if isinstance(first, str) else first
    if not is_in_greenlet():
        return operation.run_blocking()
    hub = gevent.get_hub()
    if hub not in WATCHERS:
        WATCHERS[hub] = QueueWatcher(hub)
    return WATCHERS[hub].wait_for(operation)


def forget_watchers() -> None:
    """Their sockets are the parent's too, so a forked child must not use them."""
    for each in WATCHERS.values():
        each.watcher.stop()
    WATCHERS.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=forget_watchers)
