"""Threads and processes that race for one limit."""

import fcntl
import multiprocessing
import struct
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures import TimeoutError as FutureTimeoutError
from pathlib import Path
from subprocess import PIPE, Popen

import pytest

from sluicegate import Limiter, Store

ROOT = Path(__file__).parents[3]


def race(limiter):
    return sum(limiter.consume("a").allowed for _ in range(400))


def test_threads_are_granted_exactly_the_limit(store):
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(race, [Limiter("api", "500/day", store)] * 8)) == 500


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_of_processes_is_granted_exactly_the_limit(public_url, method):
    limiter = Limiter("api", "500/day", public_url, on_error="raise")
    assert limiter.consume("a")
    with ProcessPoolExecutor(3, multiprocessing.get_context(method)) as pool:
        assert sum(pool.map(race, [limiter] * 6)) == 499


def test_children_forked_while_threads_decide_work_and_are_counted(run_python, public_url):
    source = """
        import asyncio, os, signal, sys, threading
        from concurrent.futures import ThreadPoolExecutor
        from sluicegate import InFlightLimiter, Limiter

        limiter = Limiter("api", "1000000000/day token_bucket", sys.argv[1], on_error="raise")
        limiter.store.set_time(1_800_000_000_000_000)
        slots = InFlightLimiter("slots", 100, store=limiter.store, on_error="raise")
        sys.setswitchinterval(0.0002)

        async def awaited():
            async with slots.acquire_async("a"):
                return await limiter.consume_async("a")

        def in_a_slot():
            with slots.acquire("a"):
                return limiter.consume("a")

        def on_a_new_limiter():
            return Limiter("api", limiter.rules[0].text, sys.argv[1]).consume("a")

        ways = [in_a_slot, on_a_new_limiter, lambda: asyncio.run(awaited())]
        done = threading.Event()

        def keep_deciding(way):
            granted = 0
            while not done.is_set():
                granted += way().cost
            return granted

        with ThreadPoolExecutor() as pool:
            theirs = pool.map(keep_deciding, ways)
            statuses = set()
            for _ in range(25):
                if os.fork() == 0:
                    try:
                        signal.alarm(30)
                        os._exit(sum(way().cost for way in ways))
                    finally:
                        os._exit(100)
                statuses.add(os.waitstatus_to_exitcode(os.wait()[1]))
            done.set()
        print(statuses, limiter.usage("a")[0].used - sum(theirs))
    """
    assert run_python(source, f"{public_url}&clock=manual").stdout == "{3} 75\n"


@pytest.mark.parametrize(("address", "used"), [("memory://", 1), ("shared://{}", 3)])
def test_a_forked_child_shares_only_a_shared_store(default_file, address, used):
    limiter = Limiter("api", "5/day", address.format(default_file))
    limiter.consume("a")

    def in_child():
        assert limiter.consume("a", 2).remaining == 2

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    assert child.exitcode == 0
    assert limiter.usage("a")[0].used == used


def test_the_interpreter_exits_while_daemon_threads_wait_and_consume(run_python, url):
    source = """
        import sys, threading, time
        from sluicegate import Limiter

        limiter = Limiter("api", "1/hour queue=5", sys.argv[1])

        def consume():
            while True:
                limiter.consume("b")

        threading.Thread(target=consume, daemon=True).start()
        # A cost above the burst is counted before its wait. The other waiters stand in the queue.
        for _ in range(3):
            threading.Thread(target=limiter.wait, args=["a", 2], daemon=True).start()
        while limiter.usage("a")[0].used < 2:
            time.sleep(0.001)
    """
    assert run_python(source, url).stderr == ""


def test_the_racer_example_reports_what_it_was_granted(default_file):
    url = f"shared://{default_file}"
    racer = [ROOT / "bindings/python/run", ROOT / "examples/race/racer.py"]
    with Popen([*racer, url, "api", "5/day", "42", "9"], stdin=PIPE, stdout=PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        assert Limiter("api", "5/day", url).consume("42", 2)
        tried, granted, _seconds = process.communicate(b"\n")[0].split()
    assert (tried, granted) == (b"9", b"3")


def test_a_fork_waits_for_a_module_that_another_thread_is_loading(run_python):
    source = """
        import os, signal, sys, threading, time
        from sluicegate import Limiter

        class Slow:
            def find_spec(self, name, *_):
                if name == "dataclasses":
                    is_loading.set()
                    # Without the lock that a fork itself waits for.
                    _imp.release_lock(), time.sleep(0.2), _imp.acquire_lock()

        import _imp
        is_loading, limiter = threading.Event(), Limiter("api", "5/s")
        sys.meta_path.insert(0, Slow())
        threading.Thread(target=limiter.usage, args=["a"]).start()
        assert is_loading.wait(30)
        if os.fork() == 0:
            signal.alarm(10)
            os._exit(limiter.usage("a")[0].limit)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run_python(source).stdout == "5\n"


def test_other_threads_run_while_an_open_waits_for_the_files_maker(tmp_path):
    first_byte = struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 1, 0)
    with ThreadPoolExecutor() as pool, (tmp_path / "limits").open("wb") as file:
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, first_byte)
        opening = pool.submit(Store, f"shared://{tmp_path}/limits?size=1MB")
        with pytest.raises(FutureTimeoutError):
            opening.result(0.05)
    opening.result().ping()


def test_a_fork_prints_nothing(run_python):
    code = """
        import os, sys, sluicegate
        sys.unraisablehook = print
        if os.fork() == 0:
            os._exit(0)
        os.wait()
    """
    assert not run_python(code).stdout
