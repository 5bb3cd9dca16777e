"""Stepping the library's waits, so that Ctrl-C and cancellation work as usual."""

from __future__ import annotations

import sys

from ._awaiting import perform, submit
from ._native import Operation, Resource

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._native import Decision
    from ._types import Duration, Items

# In seconds. Python runs a signal's handler only once the library has returned.
LONGEST_PAUSE_OF_THE_MAIN_THREAD = 0.05


def wait_all(items: Items, timeout: Duration | None = None, *, priority: int = 0) -> Decision:
    """Like `Limiter.wait`, over the items of `consume_all`."""
    decision: Decision = finish(Resource.wait(items, timeout, priority))
    return decision


async def wait_all_async(
    items: Items, timeout: Duration | None = None, *, priority: int = 0
) -> Decision:
    """Await `wait_all`. Cancelling it leaves nothing counted."""
    decision: Decision = await finish_async(Resource.wait(items, timeout, priority))
    return decision


def finish(wait: Resource) -> Any:
    """Step a wait to its end, and return its answer. An exception leaves nothing taken."""
    try:
        while isinstance(step := Operation.step(wait).run(), float):
            if step:
                Operation.pause(wait, longest_pause()).run()
        return step
    except BaseException:
        # Collecting it would do this too, but the traceback keeps it.
        Operation.release(wait).run()
        raise


async def finish_async(wait: Resource) -> Any:
    """Await `finish`."""
    # It is slow to import, and most programs never need it.
    import asyncio

    try:
        while isinstance(step := await perform(Operation.step(wait)), float):
            if step:
                await submit(Operation.pause(wait, None))
        return step
    except asyncio.CancelledError:
        await perform(Operation.release(wait))
        raise
    except BaseException:
        # A coroutine that is being closed may not suspend, and its loop may be gone.
        Operation.release(wait).start()
        raise


def longest_pause() -> float | None:
    """Return how long the caller may stay in the library."""
    import threading

    if "gevent" in sys.modules:
        from . import _gevent

        if _gevent.is_in_greenlet():
            return None
    is_main = threading.current_thread() is threading.main_thread()
    return LONGEST_PAUSE_OF_THE_MAIN_THREAD if is_main else None
