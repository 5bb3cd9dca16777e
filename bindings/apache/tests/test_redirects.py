"""A request counts once however Apache reaches its content, and no way there avoids a limit."""

import os

import pytest
from apache import BIG, Apache, Download, Maker

MODULES = ["rewrite", "dir", "include", "cgi", "negotiation", "mime", "alias"]
ROUTES = """
    TypesConfig /dev/null
    AddType text/plain .txt
    Alias /aliased ${FOLDER}/www/dir/index.txt
    <Directory ${FOLDER}/www>
        Options FollowSymLinks Includes ExecCGI MultiViews
        DirectoryIndex index.txt
        AddHandler cgi-script .cgi
        AddOutputFilter INCLUDES .shtml
        RewriteEngine on
        RewriteRule ^twice$ /rewritten
        RewriteRule ^rewritten$ /dir/index.txt
    </Directory>
    <Location /fallback>
        FallbackResource /dir/index.txt
    </Location>
    <Location /missing>
        ErrorDocument 404 /dir/index.txt
    </Location>
"""
# Each serves /dir/index.txt.
REDIRECTS = ["/dir/", "/dir/index", "/rewritten", "/twice", "/fallback/x", "/redirect.cgi"]
SPELLINGS = [
    "//dir//index.txt",
    "/x/../dir/./index.txt",
    "/%64ir/index%2etxt",
    "/dir/?q",
    "/aliased",
]
TARGET = "<Files index.txt>\n{}\n</Files>"


@pytest.fixture
def routed(serve: Maker) -> Maker:
    def start(config: str) -> Apache:
        apache = serve(ROUTES + config, MODULES, mpm="prefork")
        apache.write("www/dir/index.txt", "target")
        apache.write("www/page.shtml", '<!--#include virtual="/dir/index.txt" -->' * 2)
        apache.write("www/redirect.cgi", "#!/bin/sh\necho Location: /dir/index.txt\necho", 0o755)
        return apache

    return start


@pytest.mark.parametrize("key", ["", "key=%{HTTP:X-Way}"])
def test_a_request_counts_once(routed: Maker, key: str) -> None:
    ways = [*REDIRECTS, "/missing", "/page.shtml"]
    allowed = 1 if key else len(ways)
    apache = routed(f"SluicegateLimit api {allowed}/day {key}\nSluicegateInFlight one 1 key=all")
    for path in ways:
        answer = apache.get(path, X_Way=path)
        assert answer.body in (b"target", b"targettarget"), path
        assert len(answer.headers.get_all("RateLimit")) == 1, path
    assert apache.log().count(" acquired ") == len(ways)
    assert [apache.status(path, X_Way=path) for path in ways] == [429] * len(ways)


def test_every_way_to_a_file_meets_its_limit(routed: Maker) -> None:
    apache = routed(TARGET.format("SluicegateLimit none 0/day"))
    assert [apache.status(path) for path in REDIRECTS] == [429] * len(REDIRECTS)
    assert b"target" not in apache.get("/missing").body + apache.get("/page.shtml").body


@pytest.mark.parametrize("key", ["", "key=%{REQUEST_FILENAME}"])
def test_every_way_to_a_file_has_the_same_key(routed: Maker, key: str) -> None:
    apache = routed(f"SluicegateInFlight downloads 1 {key}")
    os.truncate(apache.folder / "www/dir/index.txt", BIG)
    with Download(apache, "/twice") as download:
        assert download.status == 200
        for path in ["/dir/index.txt", *REDIRECTS, *SPELLINGS]:
            assert apache.status(path) == 503, path
        assert len(apache.get("/missing").body) < BIG


def test_a_limit_on_the_way_applies_though_the_target_has_none(routed: Maker) -> None:
    paths = ["/dir/index", "/rewritten", "/fallback/x", "/redirect.cgi"]
    limits = [f"<Location {path}>\nSluicegateLimit {path} 1/day\n</Location>" for path in paths]
    apache = routed("\n".join(limits))
    for path in paths:
        assert apache.statuses(path, 2) == [200, 429], path
    assert apache.status("/twice") == 429


def test_a_condition_sees_the_address_that_was_asked_for(routed: Maker) -> None:
    apache = routed("""SluicegateLimit api 1/day "if=%{REQUEST_URI} =~ m#^/(twice|fallback)#" """)
    paths = ["/twice", "/twice", "/fallback/x", "/dir/"]
    assert [apache.status(path) for path in paths] == [200, 429, 429, 200]


def test_a_targets_own_limit_replaces_its_namesake(routed: Maker) -> None:
    apache = routed("SluicegateLimit api 4/day\n" + TARGET.format("SluicegateLimit api 2/day"))
    assert apache.statuses("/rewritten", 3) == [200, 200, 429]
    assert apache.statuses("/small", 3) == [200, 200, 429]


@pytest.mark.parametrize(
    ("script", "target", "status"),
    [
        ("api 2/day", "SluicegateLimit page 0/day", 429),
        ("api 2/day", "SluicegateInFlight page 0", 503),
        ("api 2/day", "SluicegateLimit api 0/hour", 429),
        ("api 2/day", "SluicegateLimit api 9/hour", 200),
        ("api 2/day key=%{REMOTE_ADDR}%{REQUEST_URI}", "", 200),
        ("api 2/day key=%{REQUEST_FILENAME}", "", 200),
    ],
)
def test_a_script_that_has_run_stays_charged(
    routed: Maker, script: str, target: str, status: int
) -> None:
    apache = routed(f"SluicegateLimit {script}\n" + TARGET.format(target))
    runs = apache.write("runs", "", 0o666)
    program = f"#!/bin/sh\necho ran >>{runs}\necho Location: /dir/index.txt\necho"
    apache.write("www/work.cgi", program, 0o755)
    assert apache.statuses("/work.cgi", 4) == [status, status, 429, 429]
    assert runs.read_text().split() == ["ran", "ran"]


def test_a_scripts_target_charges_its_own_limit_as_well(routed: Maker) -> None:
    apache = routed("SluicegateLimit api 9/day\n" + TARGET.format("SluicegateLimit api 4/day"))
    assert apache.statuses("/redirect.cgi", 3) == [200, 200, 429]
    assert apache.statuses("/small", 5) == [200, 200, 200, 200, 429]


def test_an_exemption_reaches_every_kind_of_target(routed: Maker) -> None:
    paths = [*REDIRECTS, "/missing", "/page.shtml"]
    apache = routed(f"""
        SluicegateLimit none 0/day
        <LocationMatch ^({"|".join(paths)})$>
            Sluicegate off
        </LocationMatch>
    """)
    for path in paths:
        assert apache.get(path).body in (b"target", b"targettarget"), path
    assert apache.status("/dir/index.txt") == 429


def test_a_refusal_has_its_error_page_and_its_headers(routed: Maker) -> None:
    apache = routed("""
        SluicegateLimit api 1/day
        ErrorDocument 429 /small
        <Location /small>
            SluicegateLimit none 0/day
        </Location>
    """)
    assert apache.status("/dir/") == 200
    answer = apache.get("/dir/")
    assert (answer.status, answer.body) == (429, b"small")
    assert int(answer.headers["Retry-After"]) > 0
    assert apache.log().count("refused by") == 1


def test_a_proxied_file_has_one_key_whatever_its_query(serve: Maker) -> None:
    origin = serve("")
    apache = serve(
        f"ProxyPass / http://127.0.0.1:{origin.port}/\nSluicegateInFlight downloads 1",
        ["proxy", "proxy_http"],
    )
    with Download(apache, "/a?one") as download:
        assert (download.status, apache.status("/a?two"), apache.status("/b")) == (200, 503, 200)


def test_a_cached_response_counts_without_the_quick_handler(serve: Maker) -> None:
    apache = serve(
        """
        CacheSocache shmcb
        CacheEnable socache /
        CacheQuickHandler off
        CacheHeader on
        CacheIgnoreHeaders RateLimit RateLimit-Policy
        Header set Cache-Control max-age=600
        SluicegateLimit api 2/day
        """,
        ["cache", "cache_socache", "socache_shmcb", "headers"],
    )
    apache.get("/small")
    answer = apache.get("/small")
    assert answer.headers["X-Cache"].startswith("HIT")
    assert [";r=0;" in value for value in answer.headers.get_all("RateLimit")] == [True]
    assert apache.status("/small") == 429
