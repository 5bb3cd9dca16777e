"""Whose file the workers use, and what a store's failure does."""

import os
import pwd
import secrets
from pathlib import Path

from apache import TIMEOUT, WORKER, Download, Maker, eventually
from servers import Servers

WORKER_ID = pwd.getpwnam(WORKER).pw_uid if WORKER else os.geteuid()
UNUSABLE = "SluicegateStore shared://${FOLDER}/locked/limits?size=1MB\nSluicegateLimit api 1/day"


def test_the_default_store_is_the_file_of_the_workers_user(prepare: Maker) -> None:
    # One that is there already may be in use.
    file = Path(f"/dev/shm/sluicegate-{WORKER_ID}")
    was_there = file.exists()
    name = secrets.token_hex(8)
    apache = prepare(f"SluicegateLimit {name} 1/minute key={name}")
    del apache.environment["SLUICEGATE_STORE"]
    try:
        assert apache.start().statuses("/small", 2) == [200, 429]
        assert file.stat().st_uid == WORKER_ID
        assert name.encode() in file.read_bytes()
    finally:
        if not was_there:
            file.unlink(missing_ok=True)


def test_only_a_server_that_starts_with_limits_makes_the_file(prepare: Maker) -> None:
    apache = prepare("SluicegateLimit api 1/day")
    assert apache.configtest().returncode == 0
    apache.configure("")
    assert apache.start().status("/small") == 200
    assert not (apache.folder / "limits").exists()


def test_apache_does_not_start_with_a_store_that_its_workers_can_not_open(prepare: Maker) -> None:
    apache = prepare(UNUSABLE)
    (apache.folder / "locked").mkdir(0o555)
    assert apache.launch().wait(TIMEOUT) != 0
    apache.await_log(rf"workers \(user id {WORKER_ID}\) can't use their store: .*locked/limits")
    assert not list((apache.folder / "locked").iterdir())


def test_such_a_store_in_a_restart_refuses_requests_until_it_is_mended(serve: Maker) -> None:
    apache = serve("")
    (apache.folder / "locked").mkdir(0o555)
    apache.configure(UNUSABLE)
    apache.restart()
    eventually(lambda: apache.status("/small") == 503)
    apache.await_log("can't count under api: .*locked/limits")
    (apache.folder / "locked").chmod(0o777)
    eventually(lambda: apache.status("/small") == 429)


def test_an_outage_follows_each_limits_policy_and_is_logged(serve: Maker, frail: Servers) -> None:
    expected = {"deny": 503, "allow": 404, "raise": 500}
    limits = "".join(
        f"""
        <Location /rate/{policy}>
            SluicegateLimit api 9/day status=403 on_error={policy}
        </Location>
        <Location /slots/{policy}>
            SluicegateInFlight downloads 9 status=403 on_error={policy}
        </Location>
        """
        for policy in expected
    )
    apache = serve(f"SluicegateStore {frail.url()}\n{limits}")
    # The library's log must lead to this generation's.
    apache.restart()
    assert apache.status("/rate/deny") == 404
    frail.tell("kill")
    for kind in ["rate", "slots"]:
        assert {policy: apache.status(f"/{kind}/{policy}") for policy in expected} == expected
    assert apache.get("/rate/deny").headers["Retry-After"] == "1"
    apache.await_log(r"\[sluicegate:warn\] \[pid [^]]*\] [^[]*" + frail.address)
    frail.tell("start")
    eventually(lambda: apache.status("/slots/deny") == 404)


def test_an_outage_lifts_no_limit_and_a_refused_request_is_refunded_in_it(serve: Maker) -> None:
    with Servers("redis") as redis:
        apache = serve(f"""
            SluicegateStore {redis.url()}
            SluicegateLimit api 3/day
            <Location /full>
                SluicegateInFlight downloads 0
            </Location>
        """)
        assert apache.status("/a") == 200
        redis.tell("kill")
        paths = ["/full", "/full", "/a", "/a", "/a"]
        assert [apache.status(path) for path in paths] == [503, 503, 200, 200, 429]


def test_a_wrong_password_is_logged_as_an_error(serve: Maker) -> None:
    with Servers("redis") as redis:
        url = redis.url().replace("://", "://nobody:wrong@")
        apache = serve(f"SluicegateStore {url}\nSluicegateLimit api 3/day")
        assert apache.status("/a") == 200
        apache.await_log(r"\[sluicegate:error\] .* the store .* the password is wrong")


def test_two_servers_count_together_on_memcached(serve: Maker) -> None:
    with Servers("memcached") as memcached:
        config = f"""
            SluicegateStore {memcached.url()}&on_error=raise
            SluicegateInFlight downloads 1 key=%{{REQUEST_URI}}
            SluicegateLimit api 2/day
        """
        one, other = serve(config), serve(config)
        with Download(one, "/a"):
            assert [other.status(path) for path in ["/a", "/b", "/b"]] == [503, 200, 429]
