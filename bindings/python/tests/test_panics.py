"""A bug in the library, forced by a clock that fails."""

from pathlib import Path

import pytest
from servers import Servers

FAILING_CLOCK = Path(__file__).parents[3] / "target/failing-clock.so"

SOURCE = """
import asyncio, os, pickle, sys, time
from sluicegate import InFlightLimiter, Limiter, SluicegateError

limiter = Limiter("api", "5/day", sys.argv[1])
slots = InFlightLimiter("slots", 5, 3600, sys.argv[1])
loop = asyncio.new_event_loop()
run = loop.run_until_complete

def call():
    return {}

first = call()
open(os.environ["PANIC_TRIGGER"], "x").close()
time.sleep(0.01)
try:
    call()
except SluicegateError as error:
    copy = pickle.loads(pickle.dumps(error))
    print(isinstance(copy, Exception), str(copy).split(":")[0])
print(first.remaining, call().remaining)
"""

CALLS = [
    "limiter.consume('a')",
    "run(limiter.consume_async('a'))",
    "run(limiter.wait_async('a'))",
    "slots.acquire('a')",
    "run(slots.acquire_async('a'))",
]


@pytest.fixture(scope="module")
def dead_redis():
    """Its calls read the clock in the fallback. A live Redis has its own."""
    with Servers("redis") as servers:
        servers.tell("kill")
        yield servers


@pytest.mark.parametrize("source", CALLS)
@pytest.mark.parametrize("is_remote", [False, True], ids=["shared", "redis"])
def test_a_panic_is_an_ordinary_exception_and_the_count_is_intact(
    run_python, monkeypatch, default_file, dead_redis, is_remote, source
):
    monkeypatch.setenv("LD_PRELOAD", str(FAILING_CLOCK))
    monkeypatch.setenv("PANIC_TRIGGER", f"{default_file}.trigger")
    url = dead_redis.url() if is_remote else f"shared://{default_file}?size=1MB"
    process = run_python(SOURCE.format(source), url)
    assert process.stdout == "True Sluicegate has a bug, please report it\n4 3\n"
    assert "panicked" in process.stderr
