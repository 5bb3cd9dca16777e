"""Threads and processes that race for one limit."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE, Popen

import pytest

from sluicegate import Limiter

ROOT = Path(__file__).parents[3]


def race(limiter):
    return sum(limiter.consume("a").allowed for _ in range(400))


def test_threads_are_granted_exactly_the_limit(store):
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(race, [Limiter("api", "500/day", store)] * 8)) == 500


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_of_processes_is_granted_exactly_the_limit(method):
    with ProcessPoolExecutor(4, multiprocessing.get_context(method)) as pool:
        assert sum(pool.map(race, [Limiter("api", "500/day")] * 8)) == 500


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

        limiter = Limiter("api", "1/hour leaky_bucket", sys.argv[1])
        limiter.consume("a")

        def consume():
            while True:
                limiter.consume("b")

        threading.Thread(target=consume, daemon=True).start()
        threading.Thread(target=limiter.wait, args=["a"], daemon=True).start()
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
