"""Waits, and how they end early. Those on real time are for an hour, and are never seen through."""

import asyncio
import math
from datetime import timedelta

import pytest

import sluicegate
from sluicegate import Limiter


@pytest.mark.parametrize("timeout", [None, math.inf, 3600, timedelta(hours=1)])
@pytest.mark.parametrize("rules", ["1/hour", "1/hour leaky_bucket"])
def test_a_wait_moves_a_manual_clock(call, store, rules, timeout):
    limiter = Limiter("api", rules, store)
    start = limiter.consume("a").at
    assert call(limiter, "wait", "a", timeout=timeout)
    assert limiter.peek("a").at == start + 3600_000_000


def test_a_hopeless_wait_is_refused_at_once(call, url):
    limiter = Limiter("api", "1/hour", url)
    limiter.consume("a")
    assert call(limiter, "wait", "a", timeout=3000).reason == "limited"
    assert call(limiter, "wait", "a", cost=2).reason == "too_large"


def test_a_wait_on_real_time_ends_when_the_call_fits(call, url):
    limiter = Limiter("api", "1/20ms", url)
    start = limiter.consume("a").at
    decision = call(limiter, "wait", "a")
    assert decision
    assert decision.at >= start + 20_000


def test_wait_all_waits_for_the_slowest_item(call, store):
    fast, slow = Limiter("fast", "2/s", store), Limiter("slow", "1/minute", store)
    start = sluicegate.consume_all([(fast, "a", 2), (slow, "a")]).at
    decision = call(sluicegate, "wait_all", [(fast, "a"), (slow, "a")], timeout=60)
    assert (decision.allowed, decision.index, decision.at) == (True, 1, start + 60_000_000)


def test_a_reservation_is_patient_by_default(call, store):
    limiter = Limiter("api", "1/day leaky_bucket", store)
    assert [call(limiter, "reserve", "a").delay for _ in range(3)] == [0, 86400, 172800]


@pytest.mark.parametrize(
    "start",
    [
        lambda limiter: limiter.wait_async("a"),
        lambda limiter: sluicegate.wait_all_async([(limiter, "a")]),
        lambda limiter: limiter.limit(key="a", wait=True)(asyncio.sleep)(0),
        lambda limiter: limiter.limit(key="a")(asyncio.sleep)(0),
    ],
    ids=["wait", "wait_all", "decorated wait", "decorated delay"],
)
def test_cancelling_refunds(url, start):
    limiter = Limiter("api", "1/hour queue=5", url)
    limiter.consume("a")

    async def main():
        task = asyncio.create_task(start(limiter))
        await asyncio.sleep(0)
        # Its answer comes after the task's own, so the task is asleep by then.
        assert (await limiter.usage_async("a"))[0].used == 2
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert limiter.usage("a")[0].used == 1

    asyncio.run(main())


@pytest.mark.parametrize(
    "wait",
    [
        "limiter.wait('a')",
        "limiter.limit(key='a', wait=True)(print)()",
        "limiter.limit(key='a')(print)()",
        "asyncio.run(limiter.wait_async('a'))",
    ],
)
def test_other_threads_run_during_a_wait_and_ctrl_c_refunds_it(run_python, url, wait):
    source = f"""
        import asyncio, signal, sys, threading, time
        from sluicegate import Limiter

        limiter = Limiter("api", "1/hour queue=5", sys.argv[1])
        limiter.consume("a")

        def announced(sleep):
            return lambda seconds: asleep.set() or sleep(seconds)

        asleep = threading.Event()
        time.sleep, asyncio.sleep = announced(time.sleep), announced(asyncio.sleep)

        def interrupt():
            asleep.wait()
            print(limiter.usage("a")[0].used)
            # Python misses a signal that comes just before a sleep's system call.
            while not interrupted.wait(0.05):
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        def handle(*_):
            if not interrupted.is_set():
                interrupted.set()
                raise KeyboardInterrupt

        interrupted = threading.Event()
        signal.signal(signal.SIGINT, handle)
        # So the other thread runs only once this one gives up the GIL to sleep.
        sys.setswitchinterval(1000)
        threading.Thread(target=interrupt).start()
        try:
            {wait}
        except KeyboardInterrupt:
            print(limiter.usage("a")[0].used)
    """
    assert run_python(source, url).stdout == "2\n1\n"
