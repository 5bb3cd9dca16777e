"""What the options do, and how several limits act on one request."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from apache import Download, Maker, eventually


def test_the_default_key_is_the_client_as_mod_remoteip_has_it(serve: Maker) -> None:
    direct = serve("SluicegateLimit api 1/day")
    assert direct.status("/small", X_Forwarded_For="203.0.113.1") == 200
    assert direct.status("/small", X_Forwarded_For="203.0.113.2") == 429

    proxied = serve(
        """
        RemoteIPHeader X-Forwarded-For
        RemoteIPInternalProxy 127.0.0.1
        SluicegateLimit api 1/day
        """,
        ["remoteip"],
    )
    clients = ["203.0.113.1", "203.0.113.2", "2001:db8:0:100::1", "2001:db8:0:1ff::2"]
    statuses = []
    # A proxy sends many clients' requests down one connection.
    with closing(proxied.connect()) as connection:
        for client in clients:
            connection.request("HEAD", "/small", headers={"X-Forwarded-For": client})
            with connection.getresponse() as response:
                statuses.append(response.status)
    assert statuses == [200, 200, 200, 429]


def test_a_key_is_an_expression_and_an_empty_one_counts_too(serve: Maker) -> None:
    apache = serve('SluicegateLimit api 1/day key="%{HTTP:X-Key}"')
    assert apache.statuses("/small", 2, X_Key="one") == [200, 429]
    assert apache.statuses("/small", 2) == [200, 429]
    assert "Vary" not in apache.get("/small", X_Key="two").headers


def test_a_condition_and_a_status_may_be_given_with_either_quoting(serve: Maker) -> None:
    apache = serve("""
        SluicegateLimit posts 0/day if="%{REQUEST_METHOD} == 'POST'" status=403
        SluicegateInFlight puts 0 "if=%{REQUEST_METHOD} == 'PUT'" STATUS=429
    """)
    assert [apache.status("/small", method) for method in ["GET", "POST", "PUT"]] == [200, 403, 429]


def test_a_request_that_any_limit_refuses_is_charged_to_none(serve: Maker) -> None:
    apache = serve("""
        SluicegateLimit all 4/day
        SluicegateInFlight site 2 key=site
        SluicegateInFlight downloads 1
        <Location /b>
            SluicegateLimit scarce 1/day
        </Location>
    """)
    with Download(apache, "/a"):
        assert apache.statuses("/a", 5) == [503] * 5
        assert apache.statuses("/b", 5) == [200] + [429] * 4
        assert apache.statuses("/small", 3) == [200, 200, 429]


def test_more_limits_than_one_call_takes_are_still_all_or_nothing(serve: Maker) -> None:
    many = "".join(f"SluicegateLimit limit{number} 2/day\n" for number in range(20))
    apache = serve(f"{many}<Location /a>\nSluicegateLimit none 0/day\n</Location>")
    assert apache.statuses("/a", 3) == [429] * 3
    assert apache.statuses("/small", 3) == [200, 200, 429]


def test_a_shadow_limit_logs_what_it_would_do_and_shows_the_client_nothing(serve: Maker) -> None:
    apache = serve("""
        SluicegateLimit trial 1/day shadow=on
        SluicegateInFlight tried 1 shadow=on
        SluicegateLimit real 3/day shadow=off
    """)
    with Download(apache, "/a"):
        answer = apache.get("/a")
    assert (answer.status, answer.headers["RateLimit-Policy"]) == (200, '"real";q=3;w=86400')
    assert 'would be refused by trial, key "127.0.0.1": limited' in apache.log()
    assert "would be refused by tried" in apache.log()
    assert apache.statuses("/small", 2) == [200, 429]


def test_a_buckets_delay_is_served(serve: Maker) -> None:
    apache = serve('SluicegateLimit paced "5/s queue=5"')
    start = time.time()
    assert apache.statuses("/small", 4) == [200] * 4
    # A slow machine can only make it longer.
    assert time.time() - start >= 0.59


def test_head_and_range_requests_take_a_slot(serve: Maker) -> None:
    apache = serve("SluicegateInFlight downloads 1")
    with Download(apache, "/a", Range="bytes=1-") as download:
        assert download.status == 206
        assert apache.status("/a", "HEAD") == apache.status("/a", Range="bytes=0-0") == 503


def test_requests_that_find_no_slot_start_no_block(serve: Maker) -> None:
    apache = serve('SluicegateInFlight downloads 1\nSluicegateLimit api "2/hour block=1h"')
    with Download(apache, "/a"), ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: apache.status("/a", "HEAD"), range(200))) == {503}
    assert apache.status("/small") == 200


def test_max_hold_lets_a_download_go_on_uncounted(serve: Maker) -> None:
    apache = serve("SluicegateInFlight downloads 1 lease=100ms max_hold=100ms")
    with Download(apache, "/a") as download:
        eventually(lambda: apache.status("/a", "HEAD") == 200)
        assert download.finish()


def test_a_key_that_is_too_long_fails_the_request_unless_in_shadow(serve: Maker) -> None:
    key = "key=" + "%{HTTP:X-Key}" * 10
    apache = serve(f"""
        SluicegateLimit all 2/day
        SluicegateLimit rate 9/day {key} if="%{{QUERY_STRING}} == 'rate'"
        SluicegateInFlight slots 9 {key} if="%{{QUERY_STRING}} == 'slots'"
        SluicegateLimit trial 9/day {key} shadow=on
    """)
    for query in ["rate", "slots"]:
        assert apache.status(f"/small?{query}", X_Key="k" * 7000) == 500
    assert "can't count under slots: " in apache.log()
    assert apache.statuses("/small", 3, X_Key="k" * 7000) == [200, 200, 429]


def test_an_expression_that_fails_fails_the_request(serve: Maker) -> None:
    apache = serve("""
        <Location /a>
            SluicegateLimit api 9/day key=%{file:${FOLDER}/missing}
        </Location>
        <Location /b>
            SluicegateInFlight slots 9 if="file('${FOLDER}/missing') == 'x'"
        </Location>
    """)
    assert apache.status("/a") == apache.status("/b") == 500
    apache.await_log("can't count under api: .*missing")
    apache.await_log("can't count under slots: .*missing")
