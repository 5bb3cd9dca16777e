"""Awaited calls to a remote store: many at once, cancelled, and on loops that come and go."""

import asyncio
import contextvars
import gc
import os
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from sluicegate import Limiter

WAITS = {
    "wait": lambda limiter: limiter.wait_async("a", 2),
    "decorated delay": lambda limiter: limiter.limit(key="a", cost=2)(asyncio.sleep)(0),
}


@pytest.fixture
def queue(frail):
    """A limiter whose calls of cost 2 are counted at once, and then wait for an hour."""
    limiter = Limiter("api", "1/hour queue=5", frail.url())
    limiter.peek("a")
    return limiter


async def race(limiter, calls):
    decisions = await asyncio.gather(*(limiter.consume_async("a") for _ in range(calls)))
    assert not any(decision.degraded for decision in decisions)
    return sum(map(bool, decisions))


async def used(limiter):
    """Answered after every async call that was sent before it."""
    return (await limiter.usage_async("a"))[0].used


def expect_refund(limiter):
    deadline = time.monotonic() + 20
    while asyncio.run(used(limiter)) != 0:
        assert time.monotonic() < deadline


def test_loops_in_several_threads_are_granted_exactly_the_limit(redis):
    limiter = Limiter("api", "1500/day", redis.url())
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(asyncio.run, [race(limiter, 500) for _ in range(8)])) == 1500


def test_each_call_gets_its_own_answer_though_others_are_cancelled(redis, caplog):
    limiter = Limiter("api", "1000/day", redis.url())

    async def main():
        tasks = [asyncio.create_task(limiter.consume_async(cost, cost)) for cost in range(300)]
        await asyncio.sleep(0)
        for task in tasks[1::2]:
            task.cancel()
        return [decision.cost for decision in await asyncio.gather(*tasks[::2])]

    assert asyncio.run(main()) == list(range(0, 300, 2))
    assert not caplog.records


def test_a_wait_that_ends_is_not_refunded(redis):
    limiter = Limiter("api", "2/hour token_bucket", redis.url())

    async def main():
        assert await limiter.wait_async("a")
        return await used(limiter)

    assert asyncio.run(main()) == 1


def test_a_wait_that_is_cancelled_before_the_server_answers_is_refunded(frail, queue):
    async def main():
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(queue.wait_async("a", 2), 0.05)
        frail.tell("resume")

    frail.tell("freeze")
    asyncio.run(main())
    expect_refund(queue)


def test_a_wait_that_is_cancelled_as_its_answer_arrives_is_refunded(redis):
    limiter = Limiter("api", "5/hour token_bucket", redis.url())

    async def main():
        wait = limiter.wait_async("a")
        answer = wait.send(None)
        await asyncio.wait([answer])
        assert await used(limiter) == 1
        wait.close()

    asyncio.run(main())
    expect_refund(limiter)


@pytest.mark.parametrize("start", WAITS.values(), ids=WAITS)
def test_a_coroutine_that_is_closed_refunds_without_blocking(frail, queue, start):
    async def main():
        wait = start(queue)
        await asyncio.wait([wait.send(None)])
        wait.send(None)
        assert await used(queue) == 2
        frail.tell("freeze")
        began = time.monotonic()
        wait.close()
        assert time.monotonic() - began < 20
        frail.tell("resume")

    asyncio.run(main())
    expect_refund(queue)


def test_a_loop_may_close_with_calls_in_flight(frail, queue):
    frail.tell("freeze")
    loop = asyncio.new_event_loop()
    tasks = [loop.create_task(queue.wait_async("a", 2)), loop.create_task(queue.consume_async("b"))]
    loop.run_until_complete(asyncio.sleep(0))
    loop.close()
    frail.tell("resume")
    assert asyncio.run(queue.peek_async("b")).delay > 0
    del tasks
    gc.collect()
    expect_refund(queue)


def test_a_closed_loop_leaves_nothing_behind(redis):
    limiter = Limiter("api", "100/day", redis.url())

    async def main():
        await limiter.consume_async("a")
        return weakref.ref(asyncio.get_running_loop())

    asyncio.run(main())
    before = len(os.listdir("/proc/self/fd"))
    loops = [asyncio.run(main()) for _ in range(20)]
    # The library's thread may not have let go of the last loop's sockets yet.
    assert len(os.listdir("/proc/self/fd")) <= before + 2
    gc.collect()
    assert not any(loop() for loop in loops)


def test_a_loop_keeps_no_callers_context(redis):
    limiter = Limiter("api", "100/day", redis.url())
    variable = contextvars.ContextVar("request")

    async def handle():
        variable.set(request := asyncio.Event())
        await limiter.consume_async("a")
        return weakref.ref(request)

    async def main():
        request = await asyncio.create_task(handle())
        await asyncio.sleep(0)
        gc.collect()
        assert request() is None

    asyncio.run(main())


def test_children_forked_with_calls_in_flight_count_with_their_parent(redis, run_python):
    source = """
        import asyncio, multiprocessing, sys
        from sluicegate import Limiter

        limiter = Limiter("api", "500/day", sys.argv[1], on_error="raise")

        async def race():
            decisions = await asyncio.gather(*(limiter.consume_async("a") for _ in range(200)))
            return sum(map(bool, decisions)) + limiter.consume("a").allowed

        def in_child(_):
            return asyncio.run(race())

        async def main():
            limiter.peek("a")
            ours = asyncio.create_task(race())
            await asyncio.sleep(0)
            await asyncio.sleep(0)
            with multiprocessing.get_context("fork").Pool(3) as pool:
                theirs = pool.map(in_child, range(3))
            print(sum(theirs) + await ours)

        asyncio.run(main())
    """
    assert run_python(source, redis.url()).stdout == "500\n"
