"""Leases whose process is busy, forks, exits or is killed."""

import ctypes
import signal
import subprocess
import sys
import textwrap

import pytest

from sluicegate import InFlightLimiter

START = """
import asyncio, atexit, os, sys, threading, time
from sluicegate import InFlightLimiter

limiter = InFlightLimiter("downloads", 1, float(sys.argv[2]), sys.argv[1])
"""


@pytest.fixture
def url(public_url):
    return public_url


def test_leases_are_renewed_while_the_gil_is_held(redis):
    leases = [InFlightLimiter("downloads", 1, 1, url).acquire("a") for url in (None, redis.url())]
    # Unlike a `CDLL`, this keeps the GIL during a call.
    ctypes.PyDLL(None).usleep(1_500_000)
    assert [lease.renew() for lease in leases] == [True, True]


@pytest.mark.parametrize(("lease", "timeout", "is_freed"), [(0.3, 20, True), (3600, 0.02, False)])
def test_a_killed_holders_slot_is_free_at_once_or_on_a_server_after_its_lease(
    url, lease, timeout, is_freed
):
    is_freed = is_freed or url.startswith("shared")
    source = START + "with limiter.acquire('a'): os.kill(os.getpid(), 9)"
    process = subprocess.run([sys.executable, "-c", source, url, str(lease)], timeout=60)
    assert process.returncode == -signal.SIGKILL
    assert InFlightLimiter("downloads", 1, store=url).acquire("a", timeout).allowed is is_freed


def test_a_forked_child_releases_only_its_own(url, run_python):
    source = """
        leases = [limiter.acquire(key) for key in "abc"]
        if os.fork() == 0:
            own = limiter.acquire("d")
            print(leases[0].renew(), own.renew())
            leases[0].release()
            del leases[1]
            sys.exit()
        os.wait()
        print(*(lease.renew() for lease in leases), limiter.acquire("d").allowed)
    """
    output = run_python(START + textwrap.dedent(source), url, 3600).stdout
    assert output == "False True\nTrue True True True\n"


ENDINGS = {
    "a global": """
        lease = limiter.acquire("a")
        atexit.register(lambda: print(lease.renew()))
    """,
    "a daemon thread's": """
        def work():
            with limiter.acquire("a") as lease:
                print(lease.allowed)
                holding.set()
                time.sleep(3600)

        holding = threading.Event()
        threading.Thread(target=work, daemon=True).start()
        holding.wait()
    """,
    "an awaited one": """
        async def main():
            print((await limiter.acquire_async("a")).allowed)

        asyncio.run(main())
    """,
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_script_that_ends_frees_its_slots(url, run_python, ending):
    process = run_python(START + textwrap.dedent(ENDINGS[ending]), url, 3600)
    assert (process.stdout, process.stderr) == ("True\n", "")
    assert InFlightLimiter("downloads", 1, store=url).acquire("a", timeout=20)


def test_a_frozen_server_does_not_hold_up_an_exit(frail):
    source = START + "lease = limiter.acquire('a'); print(lease.reason, flush=True); input()"
    command = [sys.executable, "-c", source, frail.url(timeout="5m"), "3600"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ok\n"
        frail.tell("freeze")
        process.communicate(b"\n", timeout=60)
    assert process.returncode == 0
