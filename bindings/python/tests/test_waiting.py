"""Waits, and how they end early. Those on real time are for an hour, and are never seen through."""

import asyncio
import math
import threading
from datetime import timedelta

import pytest

import sluicegate
from sluicegate import InFlightLimiter, Limiter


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
        lambda limiter: limiter.wait_async("a", 2),
        lambda limiter: sluicegate.wait_all_async([(limiter, "a", 2)]),
        lambda limiter: limiter.limit(key="a", cost=2, wait=True)(asyncio.sleep)(0),
        lambda limiter: limiter.limit(key="a", cost=2)(asyncio.sleep)(0),
    ],
    ids=["wait", "wait_all", "decorated wait", "decorated delay"],
)
def test_cancelling_refunds(url, start):
    # A cost above the burst is counted before its wait, since no turn is ever nearer.
    limiter = Limiter("api", "1/hour queue=5", url)

    async def main():
        task = asyncio.create_task(start(limiter))
        while (await limiter.usage_async("a"))[0].used != 2:  # noqa: ASYNC110
            await asyncio.sleep(0.001)
        await asyncio.sleep(0.02)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert limiter.usage("a")[0].used == 0

    asyncio.run(main())


@pytest.mark.parametrize(
    "wait",
    [
        "limiter.wait('a', 2)",
        "limiter.limit(key='a', cost=2, wait=True)(print)()",
        "limiter.limit(key='a', cost=2)(print)()",
        "asyncio.run(limiter.wait_async('a', 2))",
    ],
)
def test_other_threads_run_during_a_wait_and_ctrl_c_refunds_it(run_python, url, wait):
    source = f"""
        import asyncio, signal, sys, threading, time
        from sluicegate import Limiter

        limiter = Limiter("api", "1/hour queue=5", sys.argv[1])

        def interrupt():
            while limiter.usage("a")[0].used == 0:
                time.sleep(0.01)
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
    assert run_python(source, url).stdout == "2\n0\n"


def test_waiters_go_by_priority_and_then_by_arrival(url):
    store = sluicegate.Store(url)
    limiter, slots = Limiter("api", "1/60ms", store), InFlightLimiter("db", 1, store=store)

    async def order_of(wait, let_go):
        order, tasks = [], []
        for number, priority in enumerate([0, 0, 5, -1, 0]):
            tasks.append(asyncio.create_task(wait(priority)))
            tasks[-1].add_done_callback(lambda _, number=number: order.append(number))
        await asyncio.sleep(0.2)
        let_go()
        await asyncio.gather(*tasks)
        return order

    async def use_slot(priority):
        async with slots.acquire_async("a", None, priority=priority):
            await asyncio.sleep(0.01)

    limiter.block("a", 3600)
    for wait, let_go in [
        (lambda priority: limiter.wait_async("a", priority=priority), lambda: limiter.reset("a")),
        (use_slot, slots.acquire("a").release),
    ]:
        assert asyncio.run(order_of(wait, let_go)) == [2, 0, 1, 4, 3]


def test_a_sync_wait_is_not_stuck_behind_the_waiters_of_the_loop_that_it_blocks(url):
    limiter = Limiter("api", "100/s", url)
    limiter.block("a", 0.3)

    async def main():
        tasks = asyncio.gather(*(limiter.wait_async("a") for _ in range(50)))
        await asyncio.sleep(0.05)
        return [limiter.wait("a", timeout=30), *await tasks]

    assert all(asyncio.run(main()))


def test_a_decorated_call_is_refused_if_its_key_is_blocked_during_its_delay(url):
    limiter = Limiter("api", "1/hour queue=5", url)
    limiter.consume("a")
    threading.Timer(0.1, limiter.block, ["a", 86400]).start()
    with pytest.raises(sluicegate.LimitExceeded, match="blocked"):
        limiter.limit(key="a")(pytest.fail)()
