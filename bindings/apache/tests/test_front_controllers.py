"""Scopes and expressions mean the same when one file serves every URL."""

import pytest
from apache import Apache, Maker

REWRITE = """
    <Directory ${FOLDER}/www>
        RewriteEngine on
        RewriteCond %{REQUEST_FILENAME} !-f
        RewriteRule ^ /index.txt?rewritten [L]
    </Directory>
"""
FALLBACK = "FallbackResource /index.txt\n"
HEALTH = "<Location /health>\nSluicegate off\n</Location>\n"


@pytest.fixture(params=[REWRITE, FALLBACK], ids=["rewrite", "fallback"])
def fronted(serve: Maker, request: pytest.FixtureRequest) -> Maker:
    def start(config: str) -> Apache:
        apache = serve(request.param + config, ["rewrite", "dir", "env", "setenvif"])
        apache.write("www/index.txt", "application")
        return apache

    return start


def test_a_target_does_not_bring_back_a_limit_that_was_replaced(fronted: Maker) -> None:
    apache = fronted("""
        SluicegateLimit site 2/day
        SluicegateInFlight slots 9
        <Location /login>
            SluicegateLimit site 1/day key=login
        </Location>
        <Location /partners>
            SluicegateLimit site 3/day key=partners
        </Location>
        <Location /posts>
            SluicegateLimit site 0/day if="%{REQUEST_METHOD} == 'POST'"
        </Location>
        <Location /closed>
            SluicegateInFlight slots 0
        </Location>
    """)
    assert apache.statuses("/login", 2) == [200, 429]
    assert apache.statuses("/partners", 4) == [200, 200, 200, 429]
    assert apache.statuses("/posts", 3) == [200, 200, 200]
    assert apache.status("/closed") == 503
    assert apache.statuses("/other", 3) == [200, 200, 429]


@pytest.mark.parametrize("key", ["%{REQUEST_URI}", "%{QUERY_STRING}", "%{ENV:TENANT}"])
def test_a_key_sees_what_was_asked_for(fronted: Maker, key: str) -> None:
    apache = fronted(f"SetEnvIf Request_URI ^/t/(.+) TENANT=$1\nSluicegateLimit a 1/day key={key}")
    assert [apache.status(f"/t/{name}?{name}") for name in "xyx"] == [200, 200, 429]


def test_a_condition_sees_what_was_asked_for(fronted: Maker) -> None:
    apache = fronted("""SluicegateLimit none 0/day if="%{REQUEST_URI} != '/health'" """)
    assert [apache.status("/health"), apache.status("/other")] == [200, 429]


def test_a_condition_sees_the_file_that_is_served(fronted: Maker) -> None:
    apache = fronted("""
        <Files index.txt>
            ForceType text/x-app
        </Files>
        SluicegateLimit none 0/day \\
            if="%{REQUEST_FILENAME} =~ /index.txt$/ && %{CONTENT_TYPE} == 'text/x-app'"
    """)
    assert [apache.status("/small"), apache.status("/other")] == [200, 429]


def test_a_condition_sees_setenv(fronted: Maker) -> None:
    apache = fronted("""
        SluicegateLimit outer 1/day if="-n reqenv('OUTER')"
        <Location /outer>
            SetEnv OUTER 1
        </Location>
        <Location /inner>
            SetEnv INNER 1
            SluicegateLimit inner 1/day if="-n reqenv('INNER')"
        </Location>
    """)
    assert apache.statuses("/outer", 2) + apache.statuses("/inner", 2) == [200, 429, 200, 429]
    assert apache.status("/other") == 200


def test_an_exemption_covers_what_the_target_inherits_and_not_its_own(fronted: Maker) -> None:
    apache = fronted(f"""
        Sluicegate on
        SluicegateLimit none 0/day
        SluicegateInFlight none 0
        <Files index.txt>
            SluicegateLimit own 2/day
        </Files>
        {HEALTH}
    """)
    assert apache.status("/other") == 429
    assert apache.statuses("/health", 3) == [200, 200, 429]


@pytest.mark.parametrize("exemption", [HEALTH, "Sluicegate off\n"], ids=["location", "server"])
def test_a_target_can_end_an_exemption(fronted: Maker, exemption: str) -> None:
    ending = "<Files index.txt>\nSluicegate on\n</Files>"
    apache = fronted(f"SluicegateLimit site 1/day\n{exemption}{ending}")
    assert apache.statuses("/health", 2) == [200, 429]


def test_an_exemption_is_only_for_a_plain_path(fronted: Maker) -> None:
    apache = fronted(f"SluicegateLimit none 0/day\n{HEALTH}")
    for path in ["/health", "/health/", "/h%65alth", "/health/.live", "/health?next=//a/../b"]:
        assert apache.status(path) == 200, path
    for path in [
        "/health/../x",
        "/x/../health",
        "/x/%2e%2E/health",
        "/health/x/..",
        "/./health",
        "//health/x",
        "/index.txt/health",
        "/x?/health",
    ]:
        assert apache.status(path) == 429, path


def test_an_exemption_can_be_exact(fronted: Maker) -> None:
    apache = fronted("""
        SluicegateLimit none 0/day
        <If "%{REQUEST_URI} == '/health' && -z %{QUERY_STRING}">
            Sluicegate off
        </If>
    """)
    paths = ["/health", "/health/x", "/health?page=search"]
    assert [apache.status(path) for path in paths] == [200, 429, 429]
