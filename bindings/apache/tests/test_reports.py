"""Headers, the error log, and the access log's variables."""

import re

import pytest
from apache import Download, Maker, eventually

IETF = {"RateLimit-Policy", "RateLimit"}
LEGACY = {"X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset"}


def test_the_headers_are_those_of_the_limit_with_least_left(serve: Maker) -> None:
    apache = serve("""
        SluicegateStore shared://${FOLDER}/limits?size=1MB&clock=manual
        SluicegateLimit wide 9/day
        SluicegateLimit api "2/hour; 5/day"
    """)
    with Download(apache, "/small") as download:
        headers = download.response.headers
    assert headers["RateLimit-Policy"] == '"api-0";q=2;w=3600, "api-1";q=5;w=86400'
    assert (headers["RateLimit"], headers["Retry-After"]) == ('"api-0";r=1;t=3600', None)
    assert apache.get("/missing").headers["RateLimit"].startswith('"api-0";r=0;')
    assert 3500 < int(apache.get("/small").headers["Retry-After"]) < 3700


@pytest.mark.parametrize(
    ("style", "names"),
    [("ietf", IETF), ("legacy", LEGACY), ("Both", IETF | LEGACY), ("none", set())],
)
def test_the_header_style_is_inherited(serve: Maker, style: str, names: set[str]) -> None:
    apache = serve(f"""
        SluicegateHeaders {style}
        <Location /small>
            SluicegateLimit api 1/day
        </Location>
    """)
    assert {name for name in apache.get("/small").headers if "RateLimit" in name} == names


def test_long_headers_are_whole(serve: Maker) -> None:
    name = "n" * 100
    apache = serve(f"""
        SluicegateStore shared://${{FOLDER}}/limits?size=1MB&clock=manual
        SluicegateHeaders both
        SluicegateLimit {name} "2/hour; 5/day"
    """)
    headers = apache.get("/small").headers
    assert {each for each in headers if "RateLimit" in each} == IETF | LEGACY
    assert headers["RateLimit-Policy"] == f'"{name}-0";q=2;w=3600, "{name}-1";q=5;w=86400'
    assert headers["RateLimit"] == f'"{name}-0";r=1;t=3600'
    assert (headers["X-RateLimit-Limit"], headers["X-RateLimit-Remaining"]) == ("2", "1")
    assert headers["X-RateLimit-Reset"].isdigit()


def test_the_error_log_has_refusals_and_each_slots_count(serve: Maker) -> None:
    apache = serve("SluicegateInFlight downloads 2 key=%{REQUEST_URI}")
    with Download(apache, "/a"):
        with Download(apache, "/a"):
            assert apache.status("/a") == 503
        apache.await_log("released")
    apache.await_log("0 of 2")
    assert re.findall(r"\[sluicegate:(\w+)\].*\[client \S+\] (.*)", apache.log()) == [
        ("info", 'acquired downloads, key "/a": 1 of 2 in flight'),
        ("info", 'acquired downloads, key "/a": 2 of 2 in flight'),
        ("warn", 'refused by downloads, key "/a": limited'),
        ("info", 'released downloads, key "/a": 1 of 2 in flight'),
        ("info", 'released downloads, key "/a": 0 of 2 in flight'),
    ]


def test_a_key_stays_text_in_the_log(serve: Maker) -> None:
    apache = serve("SluicegateLimit api 0/day key=%{unescape:%{QUERY_STRING}}")
    apache.get("/small?%0Aforged%22%25s%1B")
    apache.get("/small?" + "k" * 5000)
    assert r'key "\\nforged\\"%s\\x1b": too_large' in apache.log()
    assert f'key "{"k" * 256}"...: too_large' in apache.log()


def test_the_access_log_has_the_deciding_limit_behind_an_error_page_too(serve: Maker) -> None:
    variables = " ".join(f"%{{SLUICEGATE_{n}}}e" for n in ["NAME", "KEY", "REASON", "REMAINING"])
    apache = serve(f"""
        CustomLog access.log "%>s {variables}"
        ErrorDocument 503 /small
        <Location /a>
            SluicegateLimit api 2/day
        </Location>
        <Location /b>
            SluicegateInFlight downloads 0 key=b
        </Location>
        <Location /c>
            SluicegateInFlight downloads 3 key=c
            SluicegateLimit trial 1/day shadow=on key=c
        </Location>
    """)
    for path in ["/small", "/a", "/a", "/a", "/b", "/c", "/c"]:
        apache.get(path)
    log = apache.folder / "access.log"
    eventually(lambda: log.read_text().count("\n") == 7)
    assert log.read_text().splitlines() == [
        "200 - - - -",
        "200 api 127.0.0.1 ok 1",
        "200 api 127.0.0.1 ok 0",
        "429 api 127.0.0.1 limited 0",
        "503 downloads b too_large 0",
        "404 trial c ok 0",
        "404 trial c limited 0",
    ]


def test_the_access_log_has_each_shadow_limits_result_once(serve: Maker) -> None:
    config = """
        CustomLog access.log "%>s %{SLUICEGATE_NAME}e %{SLUICEGATE_SHADOWS}e"
        ErrorDocument 404 /small
        ErrorDocument 503 /small
        <Location /a>
            SluicegateLimit api 9/day
        </Location>
        <Location /b>
            SluicegateInFlight tried 0 shadow=on
            SluicegateInFlight downloads 0
        </Location>
        <LocationMatch ^/(missing|small)>
            SluicegateLimit trial 1/day shadow=on
            SluicegateInFlight tried 5 shadow=on
        </LocationMatch>
    """
    apache = serve(config)
    for path in ["/a", "/small", "/missing", "/b"]:
        apache.get(path)
    log = apache.folder / "access.log"
    eventually(lambda: log.read_text().count("\n") == 4)
    assert log.read_text().splitlines() == [
        "200 api -",
        "200 trial trial=ok,tried=ok",
        "404 trial trial=limited,tried=ok",
        "503 downloads tried=too_large",
    ]
