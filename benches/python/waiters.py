"""Prints what a crowd of asyncio waiters on one key costs, beside aiolimiter's."""

import asyncio
import os
import tempfile
import time
from collections.abc import Awaitable, Callable

from aiolimiter import AsyncLimiter

from sluicegate import Limiter

CROWDS = 10_000, 100_000
IDLE_SECONDS = 3

Wait = Callable[[], Awaitable[object]]


async def until_quiet() -> None:
    """Return once the process has had a twentieth of a second with next to nothing to do."""
    while True:
        start = time.process_time()
        await asyncio.sleep(0.05)
        if time.process_time() - start < 0.005:
            return


async def measure(wait: Wait, crowd: int) -> tuple[float, float]:
    """Return the processor's time to queue and cancel a waiter, and the idle share of a core."""
    start = time.process_time()
    tasks = [asyncio.ensure_future(wait()) for _ in range(crowd)]
    await until_quiet()
    queued = time.process_time()
    await asyncio.sleep(IDLE_SECONDS)
    idle = time.process_time() - queued
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    return (time.process_time() - start - idle) / crowd, idle / IDLE_SECONDS


def ours(url: str, crowd: int) -> Wait:
    limiter = Limiter(f"waiters-{crowd}", "1/100ms", url)
    return lambda: limiter.wait_async("a")


def main() -> None:
    print("| waiters | store | a waiter | times aiolimiter's | while they wait, target under 2% |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        urls = {"`shared://`": f"shared://{folder}/limits", "Redis": os.environ["SERVER_URL"]}
        for crowd in CROWDS:
            peers, _ = asyncio.run(measure(AsyncLimiter(1, 0.1).acquire, crowd))
            for name, url in urls.items():
                each, idle = asyncio.run(measure(ours(url, crowd), crowd))
                cells = f"{each * 1e6:.0f} µs | {each / peers:.1f} | {idle:.1%} of a core"
                print(f"| {crowd:,} | {name} | {cells} |")


if __name__ == "__main__":
    main()
