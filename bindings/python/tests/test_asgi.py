"""What is particular to the ASGI middleware."""

import asyncio

import pytest
from asgi_calls import Call, until
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import WebSocketRoute
from starlette.testclient import TestClient

from sluicegate import InFlightLimiter, Limiter
from sluicegate.asgi import RateLimitMiddleware


async def echo(scope, receive, send):
    await Response(await Request(scope, receive).body())(scope, receive, send)


def key(scope):
    return "a"


def test_lifespans_and_websockets_pass_through():
    async def greet(socket):
        await socket.accept()
        await socket.send_text("hello")

    app = Starlette(routes=[WebSocketRoute("/", greet)])
    app.add_middleware(RateLimitMiddleware, limits=Limiter("closed", "0/s"), key=key)
    with TestClient(app) as client, client.websocket_connect("/") as socket:
        assert socket.receive_text() == "hello"
        assert client.get("/").status_code == 429


def test_every_function_may_be_async(store):
    def later(value):
        return lambda *_: asyncio.sleep(0, value)

    api = Limiter("api", "3/minute", store)
    options = {"key": "a", "cost": 2, "skip": False, "route": "/x", "on_refused": Response("no")}
    options = {name: later(value) for name, value in options.items()}
    client = TestClient(RateLimitMiddleware(Response("ok"), later(api), per_route=True, **options))
    assert [client.get("/").text for _ in range(2)] == ["ok", "no"]
    assert api.usage("/x|a")[0].used == 2


def test_the_inner_headers_win(store):
    app = Response()
    for name in ("inner", "outer"):
        app = RateLimitMiddleware(app, Limiter(name, "2/minute", store), key=key)
    assert TestClient(app).get("/").headers.get_list("RateLimit") == ['"inner";r=1;t=60']


def test_a_background_task_holds_no_slot():
    slots, free = InFlightLimiter("slots", 1), []
    app = Response(background=BackgroundTask(lambda: free.append(slots.acquire("a").allowed)))
    TestClient(RateLimitMiddleware(app, slots, key=key)).get("/")
    assert free == [True]


@pytest.mark.parametrize("ending", ["hang up", "cancel"])
def test_a_request_that_ends_in_its_delay_is_refunded_and_not_served(url, ending):
    api, slots = Limiter("api", "1/hour queue=1", url), InFlightLimiter("slots", 1, store=url)
    api.consume("a")
    served = []

    async def main():
        call = Call(RateLimitMiddleware(served.append, [api, slots], key=key)).upload()
        await until(call.incoming.empty)
        assert not api.peek("a")
        call.hang_up() if ending == "hang up" else call.task.cancel()
        await asyncio.wait([call.task])
        await until(lambda: api.peek("a") and slots.acquire("a"))

    asyncio.run(main())
    assert not served


@pytest.mark.parametrize("size", [1, 50_000])
def test_a_body_that_comes_during_the_delay_is_kept(size):
    api = Limiter("api", "1/200ms queue=1")
    chunks = [letter * size for letter in (b"a", b"b", b"c", b"d")]

    async def main():
        api.consume("a")
        call = Call(RateLimitMiddleware(echo, api, key=key))
        for chunk in chunks:
            call.upload(chunk, more_body=True)
        await call.upload().task
        return call.sent[-1]["body"]

    assert asyncio.run(main()) == b"".join(chunks)


def test_a_chunk_that_is_on_its_way_as_the_delay_ends_is_kept():
    api = Limiter("api", "1/200ms queue=1")

    async def main():
        is_served = asyncio.Event()

        async def app(scope, receive, send):
            # As in `Request.is_disconnected`, the application gives up on one call.
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(receive(), 0.01)
            is_served.set()
            await echo(scope, receive, send)

        async def outer(scope, receive, send):
            async def take_and_dawdle():
                message = await receive()
                await is_served.wait()
                return message

            await RateLimitMiddleware(app, api, key=key)(scope, take_and_dawdle, send)

        api.consume("a")
        call = Call(outer).upload(b"hello")
        await until(call.task.done)
        return call.sent[-1]["body"]

    assert asyncio.run(main()) == b"hello"


def test_a_delayed_request_leaves_no_task_behind():
    api = Limiter("api", "1/200ms queue=1")

    async def main():
        api.consume("a")
        await Call(RateLimitMiddleware(Response(), api, key=key)).upload().task
        await until(lambda: len(asyncio.all_tasks()) == 1)

    asyncio.run(main())


def test_a_request_whose_client_has_left_counts_whatever_its_status():
    api = Limiter("api", "1/hour")

    async def main():
        call = Call(RateLimitMiddleware(echo, api, key=key, count="successful"))
        call.hang_up()
        await asyncio.gather(call.task, return_exceptions=True)

    asyncio.run(main())
    assert not api.peek("a")


def test_a_frozen_server_does_not_block_the_loop(frail):
    api = Limiter("api", "1/hour", frail.url())

    async def main():
        frail.tell("freeze")
        call = Call(RateLimitMiddleware(Response(), api))
        await asyncio.sleep(0.05)
        assert not call.sent
        frail.tell("resume")
        await call.task
        return call.sent[0]["status"]

    assert asyncio.run(main()) == 200
