"""examples/multi-tenant, through nginx and its workers."""

import json
import os
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import datetime, timezone
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

ROOT = Path(__file__).parents[3]
PASSWORD = "for the test"


class Site:
    def __init__(self, port, environment):
        self.port = port
        self.environment = environment

    def send(self, path, headers=(), form=None, source="127.0.0.1"):
        headers = {"Content-Type": "application/x-www-form-urlencoded", **dict(headers)}
        with closing(HTTPConnection("127.0.0.1", self.port, 60, (source, 0))) as connection:
            connection.request("POST" if form else "GET", path, form and urlencode(form), headers)
            with connection.getresponse() as it:
                return SimpleNamespace(status=it.status, headers=it.headers, body=it.read())

    def log_in(self, tenant, password=PASSWORD, **options):
        return self.send("/login", form={"tenant": tenant, "password": password}, **options)

    def client_of(self, tenant):
        token = json.loads(self.log_in(tenant).body)["token"]
        return lambda path="/items": self.send(path, {"Authorization": f"Bearer {token}"})

    def operate(self, *arguments):
        command = [ROOT / "target/debug/sluicegate", *arguments]
        return subprocess.check_output(command, env=self.environment, text=True, timeout=60)

    def is_up(self):
        with suppress(ConnectionError):
            return self.send("/health").status == 200


def until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        port, workers_port = a.getsockname()[1], b.getsockname()[1]
    environment = os.environ | {
        "SLUICEGATE_STORE": f"shared://{tmp_path_factory.mktemp('site')}/limits?timeout=30s",
        "PORT": str(port),
        "WORKERS_PORT": str(workers_port),
        "PASSWORD": PASSWORD,
    }
    site = Site(port, environment)
    with subprocess.Popen([ROOT / "examples/multi-tenant/serve"], env=environment) as server:
        try:
            until(lambda: server.poll() is not None or site.is_up())
            assert server.poll() is None
            yield site
        finally:
            server.terminate()


def test_the_workers_share_a_plan_which_an_operator_can_raise(site):
    get = site.client_of("tenant-a")
    with ThreadPoolExecutor(6) as pool:
        statuses = [response.status for response in pool.map(get, ["/items"] * 30)]
    assert sorted(statuses) == [200] * 20 + [429] * 10
    assert site.client_of("tenant-b")().status == 200
    assert site.send("/items", {"Authorization": "Bearer tenant-b"}).status == 401

    month = json.loads(get("/usage").body)["rules"][1]
    end = datetime.fromtimestamp(time.time() + month["reset_after"], timezone.utc)
    assert (month["used"], end.day, end.hour) == (20, 15, 0)

    raised = "500/minute; 1000/month align=UTC from=2030-01-15"
    site.operate("override", "api", "tenant-a", raised, "--for", "6h")
    until(lambda: '"api-0";q=500;w=60' in get().headers["RateLimit-Policy"])
    assert get().status == 200
    assert json.loads(get("/usage").body)["rules"][1]["used"] > 20


def test_a_tenant_with_no_limit_can_be_suspended(site):
    get = site.client_of("tenant-c")
    assert get().status == 200
    site.operate("block", "api", "tenant-c", "1h")
    assert get().status == 429


def test_wrong_passwords_lock_an_account_for_longer_each_time(site):
    for minutes in (15, 30):
        assert [site.log_in("Tenant-B", "wrong").status for _ in range(5)] == [401] * 5
        refusal = site.log_in("tenant-b")
        assert refusal.status == 429
        assert minutes * 60 - 60 < int(refusal.headers["Retry-After"]) <= minutes * 60
        # These stand in for the wait. Unlike `reset`, they leave the last block's length.
        site.operate("block", "login-account", "tenant-b", "0s")
        site.operate("refund", "login-account", "tenant-b", "5")
    assert site.log_in("tenant-b").status == 200


def test_a_login_counts_by_the_real_address_and_not_by_a_header(site):
    claimed = {"X-Forwarded-For": "203.0.113.7"}
    assert site.log_in("unknown", headers=claimed, source="127.0.0.2").status == 401
    addresses = site.operate("keys", "login-address").split()
    assert "127.0.0.2" in addresses
    assert "203.0.113.7" not in addresses
