"""Limiters and stores that are dropped while in use, and the memory that calls leave behind."""

import asyncio
import gc
import os
import subprocess
import sys
import weakref
from pathlib import Path

import pytest

from sluicegate import InFlightLimiter, Limiter, consume_all_async

IS_SOAK = os.environ.get("SOAK") == "1"
WORKLOAD = Path(__file__).with_name("workload.py")


def test_what_a_limiter_gave_out_outlives_it_and_its_store(url):
    limiter = Limiter("api", "5/day", url)
    slots = InFlightLimiter("slots", 1, store=limiter.store)
    decision, keys, lease = limiter.consume("a"), limiter.keys(), slots.acquire("a")
    gone = [weakref.ref(limiter), weakref.ref(slots)]
    del limiter, slots
    gc.collect()
    assert [each() for each in gone] == [None, None]
    assert "r=4" in decision.headers()["RateLimit"]
    assert list(keys) == ["a"]
    assert lease.renew()
    lease.release()
    assert not lease.renew()


def test_a_call_in_flight_outlives_its_limiter_and_its_store(frail):
    gone = []

    def items():
        limiter = Limiter("api", "5/day", frail.url(), on_error="raise")
        gone.append(weakref.ref(limiter))
        yield limiter, "a", 2

    async def main():
        call = asyncio.create_task(consume_all_async(items()))
        await asyncio.sleep(0)
        gc.collect()
        assert gone[0]() is None
        assert not call.done()
        frail.tell("resume")
        return await call

    frail.tell("freeze")
    assert asyncio.run(main()).remaining == 3


@pytest.mark.parametrize(
    ("kind", "calls"),
    [("local", 10_000_000 if IS_SOAK else 400_000), ("remote", 300_000 if IS_SOAK else 15_000)],
)
def test_memory_is_flat(default_file, redis, kind, calls):
    url = redis.url() if kind == "remote" else f"shared://{default_file}?size=1MB"
    command = [sys.executable, WORKLOAD, url, str(calls)]
    growth = int(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=1800).stdout)
    print(f"{calls} calls: {growth} bytes")
    # A round of the workload is about 20 calls, so on a local store a leak in one of them shows.
    assert growth < min(calls * (12 if kind == "remote" else 0.7), 2_000_000)
