"""Leases on a server that is frozen or killed."""

import asyncio
import signal
import threading
import time

import pytest

from sluicegate import InFlightLimiter, Store, StoreError


@pytest.fixture
def limiter(frail):
    return InFlightLimiter("downloads", 1, 3600, frail.url(), on_error="raise")


def test_each_policy_answers_and_releasing_never_fails(call, frail, caplog):
    store = Store(f"{frail.url()}&clock=manual")

    def acquire(on_error):
        return call(InFlightLimiter("jobs", 2, store=store, on_error=on_error), "acquire", "a")

    held = acquire("raise")
    frail.tell("kill")
    leases = [acquire(on_error) for on_error in ["local", "local", "allow", "deny"]]
    assert [lease.reason for lease in leases] == ["ok", "limited", "ok", "store_error"]
    assert all(lease.degraded for lease in leases)
    with pytest.raises(StoreError):
        acquire("raise")
    with pytest.raises(StoreError):
        call(held, "renew")
    call(held, "release")
    assert not call(held, "renew")
    assert "is failing" in caplog.text


def test_neither_a_sync_call_nor_collection_keeps_the_gil(frail, limiter):
    renewed, released, *dropped = map(limiter.acquire, "abc")
    calls = [lambda: limiter.acquire("d"), renewed.renew, released.release, dropped.clear]
    threads = [threading.Thread(target=call) for call in calls]
    frail.tell("freeze")
    for thread in threads:
        thread.start()
    time.sleep(0.1)
    assert all(thread.is_alive() for thread in threads)
    frail.tell("resume")
    for thread in threads:
        thread.join()
    assert limiter.acquire("c")


def test_neither_an_async_call_nor_collection_blocks_the_loop(frail, limiter):
    async def main():
        renewed, released, *dropped = [await limiter.acquire_async(key) for key in "abc"]
        frail.tell("freeze")
        dropped.clear()
        calls = [limiter.acquire_async("d"), renewed.renew_async(), released.release_async()]
        done, pending = await asyncio.wait(map(asyncio.create_task, calls), timeout=0.1)
        assert not done
        frail.tell("resume")
        await asyncio.gather(*pending)

    asyncio.run(main())
    assert limiter.acquire("c", timeout=20)


def test_a_slot_that_is_granted_after_cancellation_is_freed_with_no_loop_running(frail, limiter):
    limiter.store.ping()
    loop = asyncio.new_event_loop()
    frail.tell("freeze")
    with pytest.raises(asyncio.TimeoutError):
        loop.run_until_complete(asyncio.wait_for(limiter.acquire_async("a"), 0.1))
    frail.tell("resume")
    # Awaited calls go in order, so this one follows the grant.
    assert asyncio.run(limiter.acquire_async("a", timeout=20))
    loop.close()


def test_a_slot_that_is_granted_after_ctrl_c_is_freed(frail, limiter):
    def interrupt():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        frail.tell("resume")

    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    frail.tell("freeze")
    timer = threading.Timer(0.2, interrupt)
    timer.start()
    with pytest.raises(KeyboardInterrupt) as caught:
        limiter.acquire("a")
    timer.join()
    signal.signal(signal.SIGUSR1, previous)
    assert limiter.acquire("a"), caught.traceback
