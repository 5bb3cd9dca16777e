"""On AWS Lambda, which freezes the process as soon as Mangum returns."""

import asyncio
import threading

import pytest
from mangum import Mangum
from sites import SITES

from sluicegate import InFlightLimiter, Limiter


@pytest.fixture(autouse=True)
def loop():
    """Mangum runs the thread's loop, and never closes it."""
    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    yield
    asyncio.set_event_loop(None)
    loop.close()


def invoke(app, forwarded_for="203.0.113.7"):
    """Send a load balancer's event, and return the status."""
    headers = {"host": "shop.example", "x-forwarded-for": forwarded_for}
    event = {"requestContext": {"elb": {}}, "httpMethod": "GET", "path": "/", "headers": headers}
    return Mangum(app, lifespan="off")(event, None)["statusCode"]


@pytest.mark.parametrize("status", [200, 500])
@pytest.mark.parametrize("name", ["asgi", "fastapi", "django", "rest_framework"])
def test_the_server_has_freed_the_slot_before_the_response_is_done(frail, name, status):
    slots = InFlightLimiter("slots", 1, store=frail.url())
    is_thawing = threading.Event()
    thaw = threading.Timer(0.15, lambda: is_thawing.set() or frail.tell("resume"))

    def handle(request):
        frail.tell("freeze")
        thaw.start()
        if status == 500:
            raise KeyError
        return status

    with SITES[name](handle, slots) as app:
        answer, has_waited = invoke(app), is_thawing.is_set()
    thaw.join()
    assert (answer, has_waited) == (status, True)
    assert slots.acquire("203.0.113.7")


@pytest.mark.parametrize("name", ["asgi", "django"])
def test_the_client_is_the_one_that_the_load_balancer_saw(name):
    api = Limiter("api", "1/minute")
    with SITES[name](lambda _: 200, api) as app:
        assert [invoke(app), invoke(app, "198.51.100.9, 203.0.113.7")] == [200, 429]
