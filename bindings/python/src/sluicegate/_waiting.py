"""Waiting on Python's own timers, so that Ctrl-C and cancellation work as usual."""

from __future__ import annotations

import time

from ._awaiting import perform
from ._native import Operation, Resource

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._native import Decision
    from ._types import Duration, Items


def wait_all(items: Items, timeout: Duration | None = None) -> Decision:
    """Like `Limiter.wait`, over the items of `consume_all`."""
    return finish(Resource.wait(items, timeout))


async def wait_all_async(items: Items, timeout: Duration | None = None) -> Decision:
    """Await `wait_all`. Cancelling it refunds what it has reserved."""
    return await finish_async(Resource.wait(items, timeout))


def finish(wait: Resource) -> Decision:
    """Step a wait for rate limits or for a slot to its end. An exception leaves nothing taken."""
    try:
        while isinstance(step := Operation.step(wait).run(), float):
            time.sleep(step)
        return step
    except BaseException:
        # Collecting it would do this too, but the traceback keeps it.
        Operation.release(wait).run()
        raise


async def finish_async(wait: Resource) -> Decision:
    """Await `finish`."""
    # It is slow to import, and most programs never need it.
    import asyncio

    try:
        while isinstance(step := await perform(Operation.step(wait)), float):  # noqa: ASYNC110
            await asyncio.sleep(step)
        return step
    except asyncio.CancelledError:
        await perform(Operation.release(wait))
        raise
    except BaseException:
        # A coroutine that is being closed may not suspend, and its loop may be gone.
        Operation.release(wait).start()
        raise
