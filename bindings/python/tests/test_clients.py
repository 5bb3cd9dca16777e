"""The adapters of HTTP clients, each through its real client and a real server."""

import asyncio
import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import aiohttp
import httpx
import httpx2
import pytest
import requests

from sluicegate import ConfigError, InFlightLimiter, Limit, Limiter, LimitExceeded, Store
from sluicegate.aiohttp import RateLimitMiddleware
from sluicegate.httpx import AsyncRateLimitTransport, RateLimitTransport
from sluicegate.requests import RateLimitAdapter

HOST = "127.0.0.1"
BODY = json.dumps({"used": 30}).encode()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        if "content-length" in self.headers:
            body = self.rfile.read(int(self.headers["content-length"]))
        else:
            body = b"".join(iter(self.rfile.readline, b"0\r\n")) + self.rfile.readline()
        self.server.bodies.append(body)
        status, headers = self.server.answers.pop(0) if self.server.answers else (200, {})
        self.send_response(status)
        for name, value in {"content-type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.send_header("content-length", len(BODY))
        self.end_headers()
        assert self.server.may_send_body.wait(60)
        with contextlib.suppress(OSError):
            self.wfile.write(BODY)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def provider():
    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        server.answers, server.bodies, server.may_send_body = [], [], threading.Event()
        server.may_send_body.set()
        server.url = f"http://{HOST}:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.may_send_body.set()
        server.shutdown()


async def chunks():
    yield b"hello"


def through_httpx(library):
    def post(url, limits, streams, at_headers, **options):
        transport = RateLimitTransport(limits, **options)
        content = iter([b"hello"]) if streams else b"hello"
        with (
            library.Client(transport=transport) as client,
            client.stream("POST", url, content=content) as response,
        ):
            at_headers()
            return response.status_code, response.read()

    return post


def through_async_httpx(library):
    async def post(url, limits, streams, at_headers, **options):
        transport = AsyncRateLimitTransport(limits, **options)
        async with (
            library.AsyncClient(transport=transport) as client,
            client.stream("POST", url, content=chunks() if streams else b"hello") as response,
        ):
            at_headers()
            return response.status_code, await response.aread()

    return lambda *arguments, **options: asyncio.run(post(*arguments, **options))


def through_requests(url, limits, streams, at_headers, **options):
    with requests.Session() as session:
        session.trust_env = False
        session.mount("http://", RateLimitAdapter(limits, **options))
        response = session.post(url, data=iter([b"hello"]) if streams else b"hello", stream=True)
        at_headers()
        return response.status_code, response.content


def through_aiohttp(url, limits, streams, at_headers, **options):
    async def post():
        middlewares = [RateLimitMiddleware(limits, **options)]
        async with (
            aiohttp.ClientSession(middlewares=middlewares) as session,
            session.post(url, data=chunks() if streams else b"hello") as response,
        ):
            at_headers()
            return response.status, await response.read()

    return asyncio.run(post())


CLIENTS = {
    "httpx": through_httpx(httpx),
    "httpx2": through_httpx(httpx2),
    "async httpx": through_async_httpx(httpx),
    "async httpx2": through_async_httpx(httpx2),
    "requests": through_requests,
    "aiohttp": through_aiohttp,
}


@pytest.fixture(params=CLIENTS)
def post(request, provider):
    def send(limits, streams=False, at_headers=lambda: None, **options):
        return CLIENTS[request.param](provider.url, limits, streams, at_headers, **options)

    return send


@pytest.fixture(params=["memory", "redis"])
def store(request):
    url = (
        "memory://?size=1MB"
        if request.param == "memory"
        else request.getfixturevalue("redis").url()
    )
    return Store(f"{url}&clock=manual")


def seconds(store):
    return Limiter("clock", "1/s", store).peek("").at / 1e6


def used(limiter):
    return limiter.usage(HOST)[0].used


def test_requests_wait_for_room_under_their_host(post, store):
    api, start = Limiter("api", "2/minute", store), seconds(store)
    assert [post(api) for _ in range(3)] == 3 * [(200, BODY)]
    assert (used(api), seconds(store) - start) == (1, pytest.approx(62))


def test_a_refusal_is_retried_after_its_pause_a_bounded_number_of_times(post, provider, store):
    api, start = Limiter("api", "100/hour", store), seconds(store)
    provider.answers = [(429, {"Retry-After": "7"}), (503, {"retry-after-ms": "500"})]
    assert (post(api)[0], seconds(store) - start) == (200, pytest.approx(7.5))
    assert provider.bodies == 3 * [b"hello"]
    provider.answers = 3 * [(429, {"Retry-After": "9999"})]
    assert post(api, retries=1, max_pause=5) == (429, BODY)
    assert (len(provider.answers), api.peek(HOST).retry_after) == (1, 5)


def test_a_body_that_streams_is_sent_once_and_its_refusal_still_pauses(post, provider, store):
    api = Limiter("api", "100/hour", store)
    provider.answers = [(429, {"Retry-After": "7"})]
    assert post(api, streams=True)[0] == 429
    assert (len(provider.bodies), api.peek(HOST).reason) == (1, "blocked")


def test_a_cost_is_estimated_and_then_settled(post, provider, store):
    def real_cost(response):
        async def from_aiohttp():
            return (await response.json())["used"]

        is_async = isinstance(response, aiohttp.ClientResponse)
        return from_aiohttp() if is_async else response.json()["used"]

    calls, tokens = Limiter("calls", "9/hour", store), Limiter("tokens", "1000/hour", store)
    limits = [calls, Limit(tokens, cost=lambda request: len(request.method) * 25, settle=real_cost)]
    assert (post(limits), used(calls), used(tokens)) == ((200, BODY), 1, 30)
    provider.answers = [(400, {}), (200, {"content-type": "text/event-stream"})]
    assert ([post(limits)[0] for _ in range(2)], used(tokens)) == ([400, 200], 230)
    provider.answers = [(200, {"x-ratelimit-remaining-tokens": "200"})]
    assert (post(limits)[0], used(tokens)) == (200, 730)


def test_a_slot_is_held_until_the_body_has_ended(post, provider):
    slots = InFlightLimiter("slots", 1, store="memory://")

    def at_headers():
        assert not slots.acquire(HOST)
        provider.may_send_body.set()

    provider.may_send_body.clear()
    assert post(slots, at_headers=at_headers) == (200, BODY)
    assert slots.acquire(HOST)


def test_a_request_that_fails_or_has_no_room_in_time_frees_its_slot(post, provider):
    store = Store("memory://")
    slots, api = InFlightLimiter("slots", 1, store=store), Limiter("api", "1/hour", store)
    with pytest.raises(ZeroDivisionError):
        post([slots, Limit(api, settle=lambda response: 1 // 0)])
    with pytest.raises(LimitExceeded, match="rate limit") as refused:
        post([slots, api], timeout=1)
    assert (refused.value.decision.index, len(provider.bodies)) == (1, 1)
    with slots.acquire(HOST), pytest.raises(LimitExceeded, match="in-flight limit of 1") as full:
        post(slots, timeout=0)
    assert (refused.value.decision.limiter, full.value.decision.limiter) == ("api", "slots")


def test_a_request_that_is_cancelled_while_it_waits_holds_nothing(provider, url):
    store = Store(url)
    slots, api = InFlightLimiter("slots", 1, store=store), Limiter("api", "1/hour", store)
    api.consume(HOST)

    async def main():
        async with httpx.AsyncClient(transport=AsyncRateLimitTransport([slots, api])) as client:
            await asyncio.wait_for(client.post(provider.url), 0.2)

    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(main())
    start = time.monotonic()
    assert slots.acquire(HOST, 20)
    assert (used(api), provider.bodies, time.monotonic() - start < 20) == (1, [], True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"retries": -1}, "from 0 to 100"),
        ({"retries": 1.5}, "an int"),
        ({"max_pause": None}, "seconds"),
        ({"priority": 2**40}, "priority"),
        ({"settle": 5}, "function of the response"),
        ({"max_retries": 1}, "not an option"),
    ],
)
def test_a_bad_option_is_refused_at_set_up(options, message):
    with pytest.raises(ConfigError, match=message):
        RateLimitTransport(Limiter("api", "1/s"), **options)
