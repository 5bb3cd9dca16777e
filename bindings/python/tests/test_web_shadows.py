"""A request's shadow results."""

import time
from concurrent.futures import ThreadPoolExecutor

import flask
import pytest
from a2wsgi import WSGIMiddleware
from django.http import HttpResponse
from sites import SITES, client
from starlette.responses import Response
from werkzeug import wrappers

from sluicegate import InFlightLimiter, Limiter, ShadowResult, Store, asgi
from sluicegate.flask import limit_all

# For each site: how to read the results, and the class of a response.
READERS = {
    "asgi": (lambda scope: scope["state"]["rate_limit_shadows"], Response),
    "fastapi": (lambda request: request.state.rate_limit_shadows, Response),
    "wsgi": (lambda environ: environ["sluicegate.rate_limit_shadows"], wrappers.Response),
    "flask": (lambda request: flask.g.rate_limit_shadows, flask.Response),
}
ON_DJANGO = (lambda request: request.rate_limit_shadows, HttpResponse)


def result(limiter, reason):
    return ShadowResult(limiter=limiter, reason=reason)


@pytest.mark.parametrize("name", SITES)
def test_a_handler_and_a_refusal_hook_read_the_shadow_results(name):
    (read, respond), store, seen = READERS.get(name, ON_DJANGO), Store("memory://"), []
    real, trial = Limiter("real", "2/hour", store), Limiter("trial", "1/hour", store, shadow=True)
    slots = InFlightLimiter("slots", 0, store=store, shadow=True)

    def handle(request):
        seen.append(read(request))
        return 200

    def on_refused(request, refusal):
        seen.append((refusal.decision.limiter, read(request)))
        return respond()

    with SITES[name](handle, [real, trial, slots], on_refused=on_refused) as app:
        for _ in range(3):
            client(app).get("/")
    with SITES[name](handle, Limiter("alone", "1/hour", store)) as app:
        client(app).get("/")
    assert seen == [
        [result("trial", "ok"), result("slots", "too_large")],
        [result("trial", "limited"), result("slots", "too_large")],
        ("real", [result("trial", "limited")]),
        [],
    ]


def test_nested_adapters_add_to_one_list():
    outer, inner = (Limiter(name, "1/hour", shadow=True) for name in ("outer", "inner"))
    app, seen = flask.Flask(__name__), []
    limit_all(app, [outer, inner])
    app.get("/")(lambda: seen.append(flask.g.rate_limit_shadows) or "")

    async def between(scope, receive, send):
        seen.append(scope["state"]["rate_limit_shadows"])
        await WSGIMiddleware(app)(scope, receive, send)

    client(asgi.RateLimitMiddleware(between, outer)).get("/")
    assert seen == [[result("outer", "ok"), result("inner", "ok")]] * 2


@pytest.mark.parametrize("name", ["asgi", "wsgi"])
def test_a_request_that_is_refused_after_its_delay_keeps_its_results(name):
    (read, respond), seen = READERS[name], []
    queue = Limiter("queue", "1/s leaky_bucket queue=5")

    def on_refused(request, refusal):
        seen.append((refusal.reason, read(request)))
        return respond()

    limits = [queue, Limiter("trial", "9/hour", shadow=True)]
    site = SITES[name](lambda _: 200, limits, key=lambda _: "a", on_refused=on_refused)
    with site as app, ThreadPoolExecutor() as pool:
        queue.consume("a")
        response = pool.submit(client(app).get, "/")
        while not (limits[1].usage("a")[0].used or response.done()):
            time.sleep(0.005)
        queue.block("a", 60)
    assert seen == [("blocked", [result("trial", "ok")])]
