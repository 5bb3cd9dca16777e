"""What every adapter does about attempts, repeated limits, static files and CORS."""

import pytest
from a2wsgi import WSGIMiddleware
from fastapi import Depends, FastAPI
from flask import Flask, g, request
from sites import SITES, client
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from werkzeug.test import create_environ

from sluicegate import ConfigError, InFlightLimiter, Limiter, asgi, fastapi, flask, wsgi
from sluicegate.asgi import mark_failed, mark_succeeded


@pytest.fixture
def api():
    return Limiter("api", "9/minute", "memory://?clock=manual")


@pytest.fixture(params=SITES)
def site(request):
    return SITES[request.param]


def used(limiter):
    return limiter.usage("203.0.113.7")[0].used


def marking(mark, status):
    return lambda request: mark(request) or status


def fail(*_):
    raise KeyError("on purpose")


@pytest.mark.parametrize(
    ("handle", "count", "counts"),
    [
        (fail, lambda *_: False, 1),
        (marking(mark_failed, 200), lambda *_: False, 1),
        (marking(mark_succeeded, 401), lambda *_: True, 0),
        (marking(mark_failed, 200), "successful", 0),
        (marking(mark_succeeded, 401), "all", 1),
        (lambda _: 429, "failed", 0),
        (marking(mark_failed, 429), "failed", 1),
    ],
    ids=["exception", "failed", "succeeded", "successful", "all", "429", "failed 429"],
)
def test_an_exception_or_a_mark_decides_before_count(site, api, handle, count, counts):
    with site(handle, api, count=count) as app:
        client(app).get("/")
    assert used(api) == counts


def test_a_count_function_that_raises_counts_and_is_logged(site, api, caplog):
    with site(lambda _: 200, api, count=fail) as app:
        assert client(app).get("/").status_code == 200
    assert used(api) == 1
    assert "on purpose" in caplog.text


@pytest.mark.parametrize("name", sorted(SITES.keys() - {"wsgi"}))
def test_a_count_function_may_be_async(name, api):
    async def count(request, response):
        return False

    with SITES[name](lambda _: 401, api, count=count) as app:
        assert client(app).get("/").status_code == 401
    assert used(api) == 0


def test_a_mark_needs_a_request_but_no_limit():
    environ = create_environ()
    mark_failed(environ)
    assert environ.keys() == create_environ().keys()
    with pytest.raises(ConfigError, match="None is not a request"):
        mark_failed(None)


def test_a_limit_counts_once_under_a_middleware_of_another_kind(site, api):
    limits = [api, InFlightLimiter("slots", 1, store=api.store)]
    with site(lambda _: 200, limits) as app:
        response = client(asgi.RateLimitMiddleware(app, limits)).get("/")
    assert (response.status_code, used(api)) == (200, 1)
    assert response.headers.get_list("RateLimit") == ['"api";r=8;t=60']


def test_nested_adapters_describe_the_limit_with_the_least_left(site, api):
    with site(lambda _: 200, api) as app:
        outer = asgi.RateLimitMiddleware(app, Limiter("outer", "3/minute", api.store))
        headers = client(outer).get("/").headers
    assert headers.get_list("RateLimit") == ['"outer";r=2;t=60']
    assert headers.get_list("RateLimit-Policy") == ['"outer";q=3;w=60, "api";q=9;w=60']


def test_mounted_applications_share_the_count_the_decision_and_the_mark(api):
    outer, inner, legacy = FastAPI(), FastAPI(), Flask(__name__)
    failures = Limiter("failures", "9/minute", api.store)
    outer.add_middleware(asgi.RateLimitMiddleware, limits=api)
    outer.add_middleware(asgi.RateLimitMiddleware, limits=failures, count="failed")
    fastapi.install(inner)
    inner.get("/", dependencies=[Depends(fastapi.RateLimit(api))])(lambda: "served")
    flask.limit_all(legacy, api)
    legacy.get("/")(lambda: mark_failed(request) or str(g.rate_limit.remaining))
    outer.mount("/new", inner)
    outer.mount("/old", WSGIMiddleware(legacy))
    assert [client(outer).get(path).text for path in ("/new/", "/old/")] == ['"served"', "7"]
    assert (used(api), used(failures)) == (2, 1)


def test_an_environ_that_is_used_again_is_a_new_request(api):
    inner = Flask(__name__)
    flask.limit_all(inner, api)
    environ = create_environ() | {"REMOTE_ADDR": "203.0.113.7"}
    for app in (inner, wsgi.RateLimitMiddleware(inner, api)) * 2:
        app(environ, lambda *_: None)
    assert used(api) == 4


@pytest.mark.parametrize("name", sorted(SITES.keys() - {"wsgi"}))
def test_a_refusal_s_headers_are_exposed_with_the_application_s_own(name):
    with SITES[name](lambda _: 200, Limiter("api", "1/minute")) as app:
        get = client(app).get
        response = [get("/", headers={"Origin": "https://shop.example"}) for _ in range(2)][1]
    assert response.status_code == 429
    assert response.headers["Access-Control-Allow-Origin"] in {"*", "https://shop.example"}
    exposed = response.headers.get_list("Access-Control-Expose-Headers", split_commas=True)
    assert sorted(exposed) == ["RateLimit", "RateLimit-Policy", "Retry-After", "X-Total"]


@pytest.mark.parametrize("kind", [Starlette, FastAPI])
@pytest.mark.parametrize("is_wrapped", [False, True])
def test_starlette_s_static_mounts_are_not_counted(tmp_path, kind, is_wrapped):
    (tmp_path / "a.css").write_text("")
    files, closed = StaticFiles(directory=tmp_path), Limiter("closed", "0/s")
    routes = [
        Route("/static/report", Response()),
        Mount("/static", files),
        Mount("/shop", routes=[Mount("/static", files), Route("/", Response())]),
        Mount("/downloads", asgi.RateLimitMiddleware(files, closed)),
    ]
    middleware = [] if is_wrapped else [Middleware(asgi.RateLimitMiddleware, closed)]
    app = kind(routes=routes, middleware=middleware)
    get = client(asgi.RateLimitMiddleware(app, closed) if is_wrapped else app).get
    assert {get(path).status_code for path in ("/static/a.css", "/shop/static/a.css")} == {200}
    limited = "/static/report", "/shop/", "/downloads/a.css", "/nothing"
    assert {get(path).status_code for path in limited} == {429}
