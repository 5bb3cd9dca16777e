"""Waiting for a limit on Python's own timers, so that Ctrl-C and cancellation work as usual."""

from __future__ import annotations

import time

from ._awaiting import send
from ._native import Waiter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._native import Decision
    from ._types import Duration, Items


def wait_all(items: Items, timeout: Duration | None = None) -> Decision:
    """Like `Limiter.wait`, over the items of `consume_all`."""
    with Waiter(items, timeout) as waiter:
        while isinstance(step := waiter.step(), float):
            time.sleep(step)
        return step


async def wait_all_async(items: Items, timeout: Duration | None = None) -> Decision:
    """Await `wait_all`. Cancelling it refunds what it has reserved."""
    with Waiter(items, timeout) as waiter:
        if waiter.is_remote:
            return await wait_remotely(waiter)
        while isinstance(step := waiter.step(), float):
            await sleep(step)
        return step


async def wait_remotely(waiter: Waiter) -> Decision:
    """See a wait through without blocking on the network."""
    import asyncio

    try:
        while isinstance(step := await send(waiter.request_step()), float):
            await sleep(step)
    except asyncio.CancelledError:
        # Leaving the waiter refunds too, but a program that then exits would cut that short.
        await send(waiter.request_refund())
        raise
    waiter.keep()
    return step


async def sleep(seconds: float) -> None:
    """Sleep on asyncio, which is slow to import and which most programs never need."""
    import asyncio

    await asyncio.sleep(seconds)
