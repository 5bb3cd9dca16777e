"""Leases within one process."""

import asyncio
import copy
import math
import pickle
import signal
import sys
import threading
from datetime import timedelta

import pytest

from sluicegate import ConfigError, InFlightLimiter, LimitExceeded, Store


@pytest.fixture
def limiter(url):
    """One slot a key, which a leak would keep for longer than any test waits."""
    return InFlightLimiter("downloads", 1, timedelta(hours=1), url)


def test_with_releases_however_it_is_left(limiter):
    with limiter.acquire("a") as first:
        assert not limiter.acquire("a")
    with pytest.raises(KeyError), limiter.acquire("a") as second:
        raise KeyError
    assert (first.renew(), second.renew(), limiter.acquire("a").allowed) == (False, False, True)


def test_entering_a_refused_lease_raises_what_can_be_pickled(limiter):
    with limiter.acquire("a"), pytest.raises(LimitExceeded) as caught, limiter.acquire("a"):
        pass
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error) == "the in-flight limit of 1 refused the call (limited)"
    assert (error.decision.allowed, error.decision.headers()) == (False, {})


def test_each_form_of_async_with_holds_the_slot_and_frees_it(limiter):
    async def enter(manager):
        async with manager as lease:
            with pytest.raises(LimitExceeded):
                async with limiter.acquire_async("a"):
                    pass
        return lease

    async def main():
        return [
            await enter(limiter.acquire_async("a")),
            await enter(await limiter.acquire_async("a")),
            await enter(await asyncio.create_task(limiter.acquire_async("a"))),
            await enter(limiter.acquire("a")),
        ]

    assert [lease.renew() for lease in asyncio.run(main())] == [False] * 4


def test_collecting_a_lease_releases_it(call, limiter):
    assert call(limiter, "acquire", "a")
    assert limiter.acquire("a", timeout=20)
    assert limiter.acquire("a")


def test_waiting_tasks_fill_the_limit_and_never_exceed_it(url):
    limiter, inside, counts = InFlightLimiter("downloads", 3, store=url), set(), []

    async def work(number, full):
        async with limiter.acquire_async("a", timeout=None):
            inside.add(number)
            counts.append(len(inside))
            if len(inside) == 3:
                full.set()
            await full.wait()
            await asyncio.sleep(0.001)
            inside.remove(number)

    async def main():
        full = asyncio.Event()
        await asyncio.wait_for(asyncio.gather(*(work(number, full) for number in range(20))), 60)

    asyncio.run(main())
    assert (len(counts), max(counts)) == (20, 3)


def test_a_task_that_is_cancelled_at_any_turn_leaves_no_slot_taken(limiter):
    async def work():
        async with limiter.acquire_async("a", timeout=math.inf):
            await asyncio.sleep(3600)

    async def main():
        # They keep their tracebacks, so collection is no help.
        errors = []
        for turns in range(1, 30):
            tasks = [asyncio.create_task(work()) for _ in range(2)]
            for _ in range(turns):
                await asyncio.sleep(0.001 if turns > 20 else 0)
            for task in tasks:
                task.cancel()
            errors += await asyncio.gather(*tasks, return_exceptions=True)
            async with limiter.acquire_async("a", timeout=20):
                assert all(task.cancelled() for task in tasks)

    asyncio.run(main())


def test_closing_a_coroutine_frees_its_slot_without_a_loop(limiter):
    async def work(lease):
        async with lease:
            await asyncio.sleep(0)

    lease = limiter.acquire("a")
    coroutine = work(lease)
    coroutine.send(None)
    coroutine.close()
    assert limiter.acquire("a", timeout=20)


def test_ctrl_c_interrupts_a_wait(limiter):
    ctrl_c = threading.Timer(0.1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    # A test run in the background inherits an ignored SIGINT.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with limiter.acquire("a"), pytest.raises(KeyboardInterrupt):  # noqa: PT012
        ctrl_c.start()
        limiter.acquire("a", timeout=30)
    ctrl_c.join()
    signal.signal(signal.SIGINT, previous)
    assert limiter.acquire("a")


def test_the_library_stops_renewing_after_max_hold():
    limiter = InFlightLimiter("downloads", 1, lease=0.05, max_hold=0.1)
    lease = limiter.acquire("a")
    assert pickle.loads(pickle.dumps(limiter)).acquire("a", timeout=20)
    assert not lease.renew()


def test_a_limiter_is_pickled_with_its_settings(default_file):
    store = Store(f"shared://{default_file}?size=1MB&clock=manual")
    limiter = InFlightLimiter("downloads", 1, 5, store, shadow=True)
    restored = pickle.loads(pickle.dumps(limiter))
    assert (type(restored), restored.name, restored.limit) == (InFlightLimiter, "downloads", 1)
    assert repr(restored) == f"<InFlightLimiter 'downloads' 1 on {store.url}, shadow>"
    lease = restored.acquire("a")
    assert repr(restored.acquire("a")) == (
        "Lease(allowed=True, reason='limited', limit=1, remaining=0, degraded=False, "
        "limiter='downloads')"
    )
    restored.store.advance(5)
    assert not lease.renew()


@pytest.mark.parametrize("clone", [pickle.dumps, copy.copy, copy.deepcopy])
def test_a_lease_is_neither_pickled_nor_copied(clone):
    with pytest.raises(TypeError, match="only its own process"):
        clone(InFlightLimiter("downloads", 1).acquire("a"))


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("name", None, "not None"),
        ("limit", -1, "not -1"),
        ("limit", 10_001, "not 10001"),
        ("limit", 1.5, "not 1.5"),
        ("limit", True, "not bool"),
        ("limit", "2", "not str"),
        ("lease", 0, "at least 1 ms"),
        ("lease", None, "not None"),
        ("lease", math.nan, "NaN"),
        ("lease", timedelta(days=367), "366 days"),
        ("max_hold", -1, "not -1"),
        ("max_hold", 0, "at least 1 ms"),
        ("store", 5, "not int"),
        ("shadow", "no", "not str"),
        ("on_error", "ignore", "ignore"),
    ],
)
def test_a_bad_setting_is_named(setting, value, message):
    with pytest.raises(ConfigError, match=message):
        InFlightLimiter(**{"name": "downloads", "limit": 1, setting: value})


@pytest.mark.parametrize(
    ("key", "timeout", "message"),
    [(None, 0, "not None"), ("a", -1, "not -1"), ("a", "1", "not str"), ("a", sys.maxsize, "366")],
)
def test_a_bad_argument_is_named_and_takes_no_slot(call, key, timeout, message):
    limiter = InFlightLimiter("downloads", 1)
    with pytest.raises(ConfigError, match=message):
        call(limiter, "acquire", key, timeout)
    assert limiter.acquire("a")
