"""Limits where a request must log in."""

import base64
import hashlib

import pytest
from apache import Apache, Download, Maker

MODULES = ["auth_basic", "authn_core", "authn_file", "authz_user", "dir"]


def login(user: str, password: str = "secret") -> dict[str, str]:
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


@pytest.fixture
def guarded(serve: Maker) -> Maker:
    """`a` and `index.html` need a login, and have the limits."""

    def start(limits: str, outside: str = "") -> Apache:
        config = f"""
            {outside}
            <FilesMatch ^(a|index.html)$>
                AuthType Basic
                AuthName test
                AuthUserFile users
                Require valid-user
                {limits}
            </FilesMatch>
        """
        apache = serve(config, MODULES)
        digest = base64.b64encode(hashlib.sha1(b"secret").digest()).decode()
        apache.write("users", f"ann:{{SHA}}{digest}\nbob:{{SHA}}{digest}\n")
        apache.write("www/index.html", "index")
        return apache

    return start


@pytest.mark.parametrize("path", ["/index.html", "/"])
def test_failed_logins_count_and_then_no_password_is_tried(guarded: Maker, path: str) -> None:
    apache = guarded("""SluicegateLimit login 3/day if="%{REQUEST_METHOD} == 'GET'" """)
    assert apache.status(path, **login("ann")) == 200
    assert apache.statuses(path, 3, **login("ann", "guess")) == [401, 401, 429]
    answer = apache.get(path, **login("ann"))
    assert (answer.status, len(answer.headers.get_all("Retry-After"))) == (429, 1)
    assert apache.log().count("Password Mismatch") == 2


def test_an_error_page_does_not_pardon_a_failed_login(guarded: Maker) -> None:
    outside = "ErrorDocument 401 /small\nSluicegateLimit login 9/hour\nSluicegateInFlight none 0"
    apache = guarded("SluicegateLimit login 2/day", outside)
    assert apache.statuses("/a", 3, **login("ann", "guess")) == [401, 401, 429]


def test_a_key_may_be_the_user_and_nobody_else_can_spend_it(guarded: Maker) -> None:
    apache = guarded("SluicegateLimit user 1/day key=%{REMOTE_USER}")
    assert apache.statuses("/a", 2, **login("ann", "guess")) == [401, 401]
    for user in ["ann", "bob"]:
        assert apache.statuses("/a", 2, **login(user)) == [200, 429]


def test_a_limit_on_the_way_to_a_login_counts_wrong_passwords(guarded: Maker) -> None:
    outside = """
        FallbackResource /index.html
        SluicegateLimit site 9/day
        <Location /login>
            SluicegateLimit site 2/day
        </Location>
    """
    apache = guarded("", outside)
    assert apache.statuses("/login", 3, **login("ann", "guess")) == [401, 401, 429]
    assert apache.log().count("Password Mismatch") == 2


def test_a_key_sees_the_user_who_logs_in_at_the_target(guarded: Maker) -> None:
    apache = guarded("", "SluicegateLimit user 1/day key=%{REMOTE_USER}")
    for user in ["ann", "bob"]:
        assert apache.statuses("/", 2, **login(user)) == [200, 429]


def test_a_refusal_after_the_login_refunds_what_was_charged_before_it(guarded: Maker) -> None:
    apache = guarded("SluicegateLimit login 2/day\nSluicegateInFlight user 1 key=%{REMOTE_USER}")
    with Download(apache, "/a", **login("ann")):
        for _ in range(3):
            answer = apache.get("/", **login("ann"))
            assert (answer.status, answer.headers["RateLimit"]) == (503, None)
        assert apache.statuses("/", 2, **login("bob")) == [200, 429]
