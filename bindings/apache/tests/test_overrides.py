"""Limits that change while Apache runs: overrides, growing blocks and billing days."""

import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import datetime, timedelta, timezone
from http.client import HTTPConnection
from pathlib import Path

from apache import ROOT, TIMEOUT, Apache, Download, Everywhere, Maker, eventually

# Every process obeys an override within this many seconds.
PROPAGATION = 1


def store_of(apache: Apache) -> str:
    named = re.search(r"SluicegateStore (\S+)", (apache.folder / "site.conf").read_text())
    url = named[1] if named else apache.environment["SLUICEGATE_STORE"]
    return url.replace("${FOLDER}", str(apache.folder))


def command(apache: Apache, *arguments: str) -> None:
    program = [ROOT / "target/debug/sluicegate", "--store", store_of(apache)]
    subprocess.run([*program, *arguments], check=True, timeout=TIMEOUT)


def ask(connection: HTTPConnection) -> tuple[int, str | None]:
    connection.request("GET", "/small")
    with connection.getresponse() as response:
        response.read()
        return response.status, response.headers["RateLimit-Policy"]


def test_running_workers_and_new_ones_obey_an_override(everywhere: Everywhere) -> None:
    def scenario(apache: Apache) -> None:
        with ExitStack() as stack:
            # Under prefork, each connection keeps a process of its own.
            connections = [stack.enter_context(closing(apache.connect())) for _ in range(6)]
            assert set(map(ask, connections)) == {(200, '"api";q=100;w=86400')}
            command(apache, "override", "api", "--network", "127.0.0.0/8", "8/hour")
            time.sleep(PROPAGATION)
            assert set(map(ask, connections)) == {(200, '"api";q=8;w=3600')}
        apache.restart()
        assert apache.statuses("/small", 3) == [200, 200, 429]
        command(apache, "override", "api", "--network", "127.0.0.0/8", "--remove")
        time.sleep(PROPAGATION)
        assert apache.get("/small").headers["RateLimit"].startswith('"api";r=93;')

    everywhere(scenario, f"KeepAliveTimeout {TIMEOUT}\nSluicegateLimit api 100/day")


def test_an_application_sets_an_override_with_the_library(serve: Maker) -> None:
    apache = serve("SluicegateLimit api 1/day")
    assert apache.statuses("/small", 2) == [200, 429]
    program = [ROOT / "bindings/c/run", Path(__file__).with_name("set_override.c")]
    subprocess.run([*program, store_of(apache), "api", "127.0.0.1", "3/day"], check=True)
    assert apache.statuses("/small", 3) == [200, 200, 429]


def test_headers_variables_and_the_log_follow_an_override(serve: Maker) -> None:
    variables = " ".join(f"%{{SLUICEGATE_{n}}}e" for n in ["NAME", "KEY", "REASON", "REMAINING"])
    apache = serve(f"""
        CustomLog access.log "%>s {variables}"
        SluicegateHeaders both
        SluicegateLimit api 1/minute key=%{{QUERY_STRING}}
    """)
    limits = {"hourly": "5/hour", "two": "9/minute; 2/day", "denied": "0/minute"}
    limits |= {"free": "unlimited", "banned": "unlimited"}
    for key, limit in limits.items():
        command(apache, "override", "api", key, limit)
    command(apache, "block", "api", "banned", "1h")

    answers = {key: apache.get(f"/small?{key}").headers for key in limits}
    names = ["RateLimit-Policy", "RateLimit", "X-RateLimit-Limit"]
    assert {key: [headers[name] for name in names] for key, headers in answers.items()} == {
        "hourly": ['"api";q=5;w=3600', '"api";r=4;t=3600', "5"],
        "two": ['"api-0";q=9;w=60, "api-1";q=2;w=86400', '"api-1";r=1;t=86400', "2"],
        "denied": ['"api";q=0;w=60', '"api";r=0;t=0', "0"],
        "free": [None, None, None],
        "banned": [None, None, None],
    }
    assert [key for key, headers in answers.items() if headers["Retry-After"]] == ["banned"]
    assert 3500 < int(answers["banned"]["Retry-After"]) <= 3600

    log = apache.folder / "access.log"
    eventually(lambda: log.read_text().count("\n") == len(limits))
    assert log.read_text().splitlines() == [
        "200 api hourly ok 4",
        "200 api two ok 1",
        "429 api denied too_large 0",
        "200 api free ok 1000000000000",
        "429 api banned blocked 0",
    ]
    refusals = re.findall(r'refused by api, key "(\w+)": (\w+)', apache.log())
    assert refusals == [("denied", "too_large"), ("banned", "blocked")]


def test_an_unlimited_limit_leaves_the_headers_to_another_and_obeys_a_block(serve: Maker) -> None:
    apache = serve("SluicegateLimit plan unlimited\nSluicegateLimit site 9/day")
    assert apache.get("/small").headers["RateLimit"] == '"site";r=8;t=86400'
    command(apache, "block", "plan", "127.0.0.1", "1h")
    assert apache.status("/small") == 429
    apache.await_log('refused by plan, key "127.0.0.1": blocked')
    command(apache, "override", "plan", "--all", "2/hour")
    command(apache, "reset", "plan", "127.0.0.1")
    assert apache.get("/small").headers["RateLimit"] == '"plan";r=1;t=3600'


def test_slots_and_their_log_lines_follow_an_override(everywhere: Everywhere) -> None:
    def scenario(apache: Apache) -> None:
        assert apache.status("/small?before") == 200
        for key, limit in {"two": "2", "none": "0", "free": "unlimited"}.items():
            command(apache, "override", "downloads", key, limit, "--in-flight")
        time.sleep(PROPAGATION)
        with Download(apache, "/a?two") as first, Download(apache, "/a?two") as second:
            assert [first.status, second.status, apache.status("/a?two")] == [200, 200, 503]
        assert [apache.status("/small?none"), apache.status("/small?free")] == [503, 200]
        apache.await_log('acquired downloads, key "two": 2 of 2 in flight')
        apache.await_log('released downloads, key "two": 0 of 2 in flight')
        apache.await_log('refused by downloads, key "none": too_large')
        apache.await_log('acquired downloads, key "free": 1 of 10000 in flight')

    everywhere(scenario, "SluicegateInFlight downloads 1 key=%{QUERY_STRING}", mpms=["event"])


def test_only_going_over_an_override_starts_its_block(serve: Maker) -> None:
    apache = serve("SluicegateInFlight downloads 1\nSluicegateLimit api 1000/hour")
    command(apache, "override", "api", "--all", "2/hour block=1d")
    with Download(apache, "/a"), ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: apache.status("/a", "HEAD"), range(200))) == {503}
    assert apache.status("/small") == 200
    refusal = apache.get("/small")
    assert (refusal.status, refusal.headers["Retry-After"]) == (429, "86400")


def test_blocks_grow_up_to_block_max(serve: Maker) -> None:
    apache = serve('SluicegateLimit api "1/50ms block=1s block_max=2s"')

    def next_block() -> str:
        eventually(lambda: apache.status("/small") == 200)
        return eventually(lambda: apache.get("/small").headers["Retry-After"])

    assert [next_block() for _ in range(3)] == ["1", "2", "2"]


def test_a_window_starts_on_the_billing_day(serve: Maker) -> None:
    start = datetime.now(timezone.utc) + timedelta(days=3)
    apache = serve(f'SluicegateLimit api "1/month align=UTC from={start:%Y-%m-%dT%H:%M:%S}"')
    assert apache.status("/small") == 200
    wait = int(apache.get("/small").headers["Retry-After"])
    assert abs(time.time() + wait - start.timestamp()) < TIMEOUT
