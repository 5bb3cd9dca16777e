"""A panic, a signal and a clock's step inside a worker, and a restart that isn't graceful."""

import re
import signal
import time
from http.client import RemoteDisconnected
from pathlib import Path

import pytest
from apache import MPMS, ROOT, Apache, Download, Everywhere, Maker, eventually

ODD_CLOCKS = "apache/odd-clocks.so"


def preload(apache: Apache, library: str, variable: str) -> Path:
    """Gives the file whose creation sets the library off."""
    trigger = apache.folder / "trigger"
    apache.environment |= {"LD_PRELOAD": f"{ROOT}/target/{library}", variable: str(trigger)}
    return trigger


@pytest.mark.parametrize("mpm", MPMS)
def test_a_panic_is_a_500_and_its_worker_goes_on(prepare: Maker, mpm: str) -> None:

    apache = prepare("SluicegateLimit api 2/day on_error=raise", mpm=mpm)
    trigger = preload(apache, "failing-clock.so", "PANIC_TRIGGER")
    assert apache.start().status("/small") == 200
    trigger.touch()
    time.sleep(0.005)
    assert apache.statuses("/small", 3) == [500, 200, 429]
    worker = apache.await_log(r"\[pid (\d+).* can't count under api: Sluicegate has a bug")[1]
    # The workers take turns as they please.
    served = rf"\[pid {worker}\b.* refused by api"
    eventually(lambda: apache.status("/small") == 429 and re.search(served, apache.log()))


def test_a_prefork_worker_that_is_stopped_inside_the_library_exits(prepare: Maker) -> None:
    # So small a table has one lock, which the slot's release would wait for.
    config = """
        SluicegateStore shared://${FOLDER}/limits?size=64KB&timeout=1m&on_error=raise
        SluicegateInFlight one 1 key=all lease=1h
        <Location /small>
            SluicegateLimit api 9/day
        </Location>
        <Location /redirect>
            Options ExecCGI
            SetHandler cgi-script
        </Location>
    """
    apache = prepare(config, ["cgi"], "prefork")
    trigger = preload(apache, ODD_CLOCKS, "STOP_TRIGGER")
    script = f"#!/bin/sh\nsleep 0.01\n: >{trigger}\necho Location: /small\necho"
    apache.write("www/redirect", script, 0o755)
    with pytest.raises(RemoteDisconnected):
        apache.start().get("/redirect")
    # The lock is taken over, and the dead worker's slot is freed.
    eventually(lambda: apache.status("/small") == 200)


def test_a_delay_ends_though_the_wall_clock_steps_back(prepare: Maker) -> None:
    apache = prepare('SluicegateLimit api "5/second burst=1 queue=9"', mpm="prefork")
    trigger = preload(apache, ODD_CLOCKS, "STEP_TRIGGER")
    apache.start()
    trigger.touch()
    start = time.monotonic()
    assert apache.statuses("/small", 3) == [200] * 3
    assert time.monotonic() - start > 0.39


def test_a_slot_comes_back_after_a_restart_that_cuts_its_download(everywhere: Everywhere) -> None:
    def scenario(apache: Apache) -> None:
        with Download(apache, "/a") as download:
            assert download.status == 200
            apache.restart(signal.SIGHUP)
            eventually(lambda: apache.status("/a", "HEAD") == 200)

    everywhere(scenario, "SluicegateInFlight downloads 1 lease=1s")
