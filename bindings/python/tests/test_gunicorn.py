"""Workers that are forked from a master which has used the library."""

import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest

from sluicegate import InFlightLimiter


class Gunicorn:
    def __init__(self, listener, url):
        self.port = listener.getsockname()[1]
        options = ["--preload", "--workers=3", "--no-control-socket", "--timeout=600"]
        bind = f"--bind=fd://{listener.fileno()}"
        self.master = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *options, bind, "preloaded:app"],
            cwd=Path(__file__).with_name("http_apps"),
            env=os.environ | {"SLUICEGATE_STORE": url},
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )

    def get(self, path):
        """Return the status and the worker's process id, without waiting for the body."""
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request("GET", path)
            with connection.getresponse() as response:
                return response.status, int(response.getheader("Worker", 0))

    def race(self, requests):
        """Return how many are served."""
        with ThreadPoolExecutor(4) as pool:
            statuses = [status for status, _ in pool.map(self.get, ["/rate"] * requests)]
        assert set(statuses) <= {200, 429}
        return statuses.count(200)

    def workers(self):
        pid = self.master.pid
        return set(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


@pytest.fixture
def gunicorn(public_url):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = Gunicorn(listener, public_url)
    yield server
    with suppress(ProcessLookupError):
        os.killpg(server.master.pid, signal.SIGKILL)
    server.master.wait()


def until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_preloaded_workers_share_exactly_the_limit_through_a_kill_and_a_reload(
    gunicorn, public_url
):
    assert gunicorn.race(12) == 12

    status, holder = gunicorn.get("/hold")
    assert (status, gunicorn.get("/slot")[0]) == (200, 429)
    until(lambda: len(gunicorn.workers()) == 3)
    first_workers = gunicorn.workers()
    os.kill(holder, signal.SIGKILL)
    assert gunicorn.race(12) == 12

    gunicorn.master.send_signal(signal.SIGHUP)
    served = gunicorn.race(6)
    until(lambda: not gunicorn.workers() & first_workers)
    # The master took two.
    assert served + gunicorn.race(30) == 40 - 2 - 24
    until(lambda: gunicorn.get("/slot")[0] == 200)

    # By now it has outlasted a lease time, and the exits of workers that inherited it.
    slots = InFlightLimiter("slots", 1, store=public_url)
    assert not slots.acquire("master")
    gunicorn.master.terminate()
    assert gunicorn.master.wait(60) == 0
    assert slots.acquire("master")
