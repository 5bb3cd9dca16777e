"""A server that is frozen or killed."""

import asyncio
import logging
import threading
import time

import pytest

import sluicegate
from sluicegate import Limiter, Store, StoreError

CALLS = {
    "consume": ["a"],
    "peek": ["a"],
    "reserve": ["a"],
    "wait": ["a"],
    "charge": ["a"],
    "refund": ["a"],
    "block": ["b", 1],
    "reset": ["b"],
    "usage": ["a"],
}


@pytest.mark.parametrize(("harm", "cure"), [("freeze", "resume"), ("kill", "start")])
def test_each_policy_answers_until_the_server_is_back(call, frail, caplog, harm, cure):
    store = Store(frail.url(timeout="200ms"))

    def consume(on_error):
        return call(Limiter("api", "1/hour", store, on_error=on_error), "consume", "a")

    frail.tell(harm)
    start = time.monotonic()
    decisions = [consume(on_error) for on_error in ["local", "local", "allow", "deny"]]
    with pytest.raises(StoreError):
        consume("raise")
    assert time.monotonic() - start < 10
    assert [decision.reason for decision in decisions] == ["ok", "limited", "ok", "store_error"]
    assert all(decision.degraded for decision in decisions)
    assert store.stats().degraded == 4
    assert len(caplog.records) == 1

    frail.tell(cure)
    while consume("deny").degraded:
        assert time.monotonic() - start < 60
        time.sleep(0.02)
    began, ended = caplog.records
    assert "is failing" in began.message
    assert "works again" in ended.message
    for line in began, ended:
        assert (line.name, line.levelno) == ("sluicegate", logging.WARNING)
        assert line.thread == threading.get_ident()


def test_no_sync_call_keeps_the_gil(frail):
    limiter = Limiter("api", "100/hour", frail.url(), on_error="raise")
    calls = [(getattr(limiter, name), arguments) for name, arguments in CALLS.items()] + [
        (sluicegate.consume_all, [[(limiter, "a")]]),
        (list, [limiter.keys()]),
        (limiter.store.ping, []),
        (limiter.store.inspect, ["api", "a"]),
    ]
    threads = [threading.Thread(target=target, args=arguments) for target, arguments in calls]
    frail.tell("freeze")
    for thread in threads:
        thread.start()
    time.sleep(0.1)
    assert all(thread.is_alive() for thread in threads)
    frail.tell("resume")
    # A call that had timed out would fail the test by its exception.
    for thread in threads:
        thread.join()


def test_an_interrupted_wait_refunds_without_the_gil(frail, monkeypatch):
    limiter = Limiter("api", "1/hour queue=5", frail.url())
    cure = threading.Timer(0.1, frail.tell, ["resume"])

    def interrupt():
        frail.tell("freeze")
        cure.start()
        raise KeyboardInterrupt

    monkeypatch.setattr("sluicegate._waiting.longest_pause", interrupt)
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        limiter.wait("a", 2)
    cure.join()
    assert time.monotonic() - start < 20
    assert limiter.usage("a")[0].used == 0


def test_no_async_call_blocks_the_loop(frail):
    limiter = Limiter("api", "100/hour", frail.url(), on_error="raise")

    async def main():
        calls = [getattr(limiter, f"{name}_async")(*rest) for name, rest in CALLS.items()] + [
            sluicegate.consume_all_async([(limiter, "a")]),
            sluicegate.wait_all_async([(limiter, "a")]),
            limiter.limit()(asyncio.sleep)(0),
            limiter.limit(wait=True)(asyncio.sleep)(0),
        ]
        done, pending = await asyncio.wait(map(asyncio.create_task, calls), timeout=0.1)
        assert not done
        frail.tell("resume")
        await asyncio.gather(*pending)

    frail.tell("freeze")
    asyncio.run(main())


def test_a_call_lets_other_tasks_run_even_when_it_fails_at_once(frail):
    limiter = Limiter("api", "100/hour", frail.url(), on_error="allow")
    frail.tell("kill")

    async def main():
        turns = []
        for turn in range(20):
            asyncio.get_running_loop().call_soon(turns.append, turn)
            assert (await limiter.consume_async("a")).degraded
            assert turn in turns

    asyncio.run(main())


@pytest.mark.parametrize("frozen", [False, True], ids=["idle", "in flight"])
def test_the_process_exits_promptly_and_quietly(frail, run_python, frozen):
    source = """
        import asyncio, sys, threading
        from sluicegate import Limiter

        limiter = Limiter("api", "1/hour queue=5", sys.argv[1])

        async def main():
            calls = [limiter.consume_async("a"), limiter.wait_async("a"), limiter.wait_async("a")]
            await asyncio.wait(map(asyncio.create_task, calls), timeout=0.1)

        threading.Thread(target=limiter.consume, args=["b"], daemon=True).start()
        asyncio.run(main())
    """
    if frozen:
        frail.tell("freeze")
    # Waiting for this time-out would take longer than `run_python` allows.
    assert run_python(source, frail.url(timeout="5m")).stderr == ""


def test_an_outage_that_begins_during_shutdown_touches_no_python(frail, run_python):
    source = """
        import asyncio, sys, time
        from sluicegate import Limiter

        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.6)

        async def main():
            asyncio.create_task(Limiter("api", "1/hour", sys.argv[1]).consume_async("a"))
            await asyncio.sleep(0)

        asyncio.run(main())
        slow = Slow()
    """
    frail.tell("freeze")
    assert run_python(source, frail.url(timeout="300ms")).stderr == ""
