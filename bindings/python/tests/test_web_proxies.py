"""Whose address is the key, under each server's and framework's proxy setting."""

import pytest
from django.http import HttpResponse
from django.test import Client, override_settings
from django.urls import path
from django_project import project
from flask import Flask
from sites import SITES, client
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware
from werkzeug.middleware.proxy_fix import ProxyFix

from sluicegate import Limiter, django, flask

PROXY, EDGE, CLIENT, FORGED = "10.0.0.1", "192.0.2.1", "203.0.113.7", "198.51.100.9"


@pytest.fixture
def api():
    return Limiter("api", "9/minute", "memory://")


def hops(*addresses):
    return {"X-Forwarded-For": ", ".join(addresses)}


@pytest.mark.parametrize("name", SITES)
def test_uvicorn_s_setting_holds_and_a_forged_header_gains_nothing(name, api):
    requests = [
        (PROXY, "*", hops(CLIENT)),
        (PROXY, "*", hops(FORGED, CLIENT)),
        (PROXY, "*", hops(f"{FORGED}:80", CLIENT)),
        (PROXY, "*", hops("", CLIENT)),
        (PROXY, "0.0.0.0/0", hops(FORGED, CLIENT)),
        (PROXY, f"{PROXY},{EDGE}", hops(CLIENT, EDGE)),
        (CLIENT, "*", {"Forwarded": f"for={FORGED}"}),
        (CLIENT, "::/0", hops(FORGED)),
        (CLIENT, PROXY, hops(CLIENT, FORGED)),
    ]
    with SITES[name](lambda _: 200, api) as app:
        for peer, trusted, headers in requests:
            client(app, peer, forwarded_allow_ips=trusted).get("/", headers=headers)
    assert (list(api.keys()), api.usage(CLIENT)[0].used) == ([CLIENT], 9)


@pytest.mark.parametrize(
    ("trusted", "headers", "key"),
    [
        ([], hops(CLIENT), PROXY),
        (2, hops(FORGED, CLIENT, EDGE), CLIENT),
        (PROXY, hops(FORGED, CLIENT), CLIENT),
        ([PROXY, "forwarded"], hops(FORGED) | {"Forwarded": f"for={CLIENT}"}, CLIENT),
    ],
)
@pytest.mark.parametrize("name", ["asgi", "flask", "django"])
def test_the_adapter_s_own_setting_starts_from_the_real_peer(name, api, trusted, headers, key):
    with SITES[name](lambda _: 200, api, trusted_proxies=trusted) as app:
        client(app, PROXY, forwarded_allow_ips="*").get("/", headers=headers)
    assert list(api.keys()) == [key]


def test_an_application_may_add_uvicorn_s_middleware_itself(api):
    with SITES["fastapi"](lambda _: 200, api) as app:
        twice = client(ProxyHeadersMiddleware(app, "*"), PROXY, forwarded_allow_ips=PROXY)
        twice.get("/", headers=hops(FORGED, CLIENT))
    assert list(api.keys()) == [CLIENT]


@pytest.mark.parametrize(("options", "key"), [({}, CLIENT), ({"trusted_proxies": []}, PROXY)])
def test_proxy_fix_holds_unless_the_adapter_has_a_setting(api, options, key):
    app = Flask(__name__)
    app.wsgi_app = ProxyFix(app.wsgi_app, x_for=2)
    flask.limit_all(app, api, **options)
    app.test_client().get(headers=hops(FORGED, CLIENT, EDGE), environ_base={"REMOTE_ADDR": PROXY})
    assert list(api.keys()) == [key]


@pytest.mark.parametrize(("proxies", "key"), [(None, PROXY), (0, PROXY), (1, EDGE), (2, CLIENT)])
@pytest.mark.parametrize("name", ["rest_framework", "django"])
def test_num_proxies_holds_and_without_it_no_header_is_believed(name, api, proxies, key):
    with (
        SITES[name](lambda _: 200, api),
        override_settings(REST_FRAMEWORK={"NUM_PROXIES": proxies}),
    ):
        Client(REMOTE_ADDR=PROXY).get("/", headers=hops(FORGED, CLIENT, EDGE))
    assert list(api.keys()) == [key]


def test_a_django_view_trusts_the_middleware_s_proxies(api):
    with project(SLUICEGATE={"LIMITS": lambda _: None, "TRUSTED_PROXIES": PROXY}):
        view = django.rate_limit(api)(lambda _: HttpResponse())
    with project(path("", view)):
        Client(REMOTE_ADDR=PROXY).get("/", headers=hops(FORGED, CLIENT))
    assert list(api.keys()) == [CLIENT]
