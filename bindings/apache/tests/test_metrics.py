"""The metrics handler, and whose file the counts are in."""

import os
import re
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from apache import MPMS, WORKER, Apache, Download, Maker, eventually
from servers import Servers

HOLDER = r"\[pid (\d+).* acquired downloads"
HANDLER = """
    <Location /metrics>
        SetHandler sluicegate-metrics
        Require local
        Sluicegate off
    </Location>
"""


def scrape(apache: Apache, metric: str, *labels: str) -> dict[str, int]:
    """The metric's samples that are not 0, each under the values of `labels`."""
    text = apache.get("/metrics").body.decode()
    samples = {}
    for listed, value in re.findall(rf"(?m)^sluicegate_{metric}{{(.*)}} ([1-9]\d*)$", text):
        named = dict(re.findall(r'(\w+)="(.*?)"', listed))
        samples[" ".join(named[label] for label in labels)] = int(value)
    return samples


def decisions(apache: Apache) -> dict[str, int]:
    return scrape(apache, "decisions_total", "limiter", "reason")


def slots(apache: Apache) -> dict[str, int]:
    return scrape(apache, "slots_in_use", "limiter")


@contextmanager
def paused(worker: int) -> Iterator[None]:
    os.kill(worker, signal.SIGSTOP)
    try:
        threads = Path(f"/proc/{worker}/task")
        eventually(lambda: all(") T " in stat.read_text() for stat in threads.glob("*/stat")))
        yield
    finally:
        os.kill(worker, signal.SIGCONT)


@pytest.mark.parametrize("mpm", MPMS)
def test_one_scrape_covers_every_worker_process(serve: Maker, mpm: str) -> None:
    limits = "SluicegateLimit api 4/day\nSluicegateInFlight downloads 3"
    apache = serve(f"{limits}{HANDLER}", ["authz_host"], mpm)
    with ExitStack() as downloads:
        assert downloads.enter_context(Download(apache, "/a")).status == 200
        # One threaded worker could otherwise take every request.
        with paused(int(apache.await_log(HOLDER)[1])):
            for _ in range(2):
                assert downloads.enter_context(Download(apache, "/a")).status == 200
        assert len(set(re.findall(HOLDER, apache.log()))) > 1
        assert apache.status("/a") == 503
        assert apache.statuses("/small", 2) == [200, 429]
        expected = {"api ok": 4, "api limited": 1, "downloads ok": 4, "downloads limited": 1}
        assert decisions(apache) == expected
        assert slots(apache) == {"downloads": 3}
    eventually(lambda: not slots(apache))
    apache.restart(signal.SIGHUP)
    assert decisions(apache) == expected


def test_a_request_counts_once_through_its_login_and_its_redirects(serve: Maker) -> None:
    config = """
        SluicegateLimit api 2/day
        SluicegateLimit trial 1/day shadow=on
        SluicegateInFlight pages 9
        ErrorDocument 429 /small
        <Location /app>
            AuthType Basic
            AuthName app
            AuthBasicProvider anon
            Anonymous *
            Require valid-user
            FallbackResource /small
        </Location>
    """
    modules = ["authz_host", "auth_basic", "authn_core", "authn_anon", "authz_user", "dir"]
    apache = serve(config + HANDLER, modules)
    assert apache.statuses("/app", 3, Authorization="Basic YTpi") == [200, 200, 429]
    assert decisions(apache) == {
        "api ok": 2,
        "api limited": 1,
        "trial ok": 1,
        "trial limited": 1,
        "pages ok": 2,
    }


def test_a_delayed_request_counts_once(serve: Maker) -> None:
    apache = serve(f'SluicegateLimit paced "5/s burst=1 queue=5"{HANDLER}', ["authz_host"])
    assert apache.statuses("/small", 3) == [200] * 3
    assert decisions(apache) == {"paced ok": 3}


def test_the_handler_only_reads_and_obeys_access_rules(serve: Maker) -> None:
    closed = "<Location /metrics/closed>\nRequire all denied\n</Location>"
    apache = serve(HANDLER + closed, ["authz_host"])
    answer = apache.get("/metrics")
    assert (answer.status, answer.body) == (200, b"")
    assert answer.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    assert [apache.status("/metrics", method) for method in ["HEAD", "POST"]] == [200, 405]
    assert apache.status("/metrics/closed") == 403


@pytest.mark.parametrize("is_remote", [False, True])
def test_only_the_workers_user_makes_the_file(
    prepare: Maker, redis: Servers, is_remote: bool
) -> None:
    store = f"SluicegateStore {redis.url()}" if is_remote else ""
    limits = "SluicegateLimit api 1/day\nSluicegateInFlight downloads 1"
    apache = prepare(f"{store}\n{limits}{HANDLER}", ["authz_host"])
    file = apache.folder / "metrics"
    assert apache.configtest().returncode == 0
    assert not file.exists()
    apache.start().restart()
    assert apache.status("/small") == 200
    assert decisions(apache) == {"api ok": 1, "downloads ok": 1}
    assert file.owner() == (WORKER or apache.folder.owner())
    assert str(file) not in Path(f"/proc/{apache.process.pid}/maps").read_text()
