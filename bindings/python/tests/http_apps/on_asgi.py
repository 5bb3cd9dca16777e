"""The table's application, on nothing but ASGI."""

import table
from starlette.middleware.cors import CORSMiddleware

from sluicegate.asgi import RateLimitMiddleware


def header(scope: dict, name: str) -> str | None:
    value = dict(scope["headers"]).get(name.lower().encode())
    return value and value.decode()


def respond(text: str, status: int):
    async def response(scope, receive, send) -> None:
        await send({"type": "http.response.start", "status": status})
        await send({"type": "http.response.body", "body": text.encode()})

    return response


async def handle(scope, receive, send) -> None:
    handler = table.Handler(header, scope, scope["state"]["rate_limit"])
    await handler.work_async()
    await send({"type": "http.response.start", "status": handler.status})
    async for chunk in handler.chunks_async():
        await send({"type": "http.response.body", "body": chunk, "more_body": True})
    await send({"type": "http.response.body"})


def route(scope: dict) -> str | None:
    return table.template(scope["path"])


def limited(row: dict) -> object:
    app = handle
    for settings in table.adapters(row, header, respond):
        app = RateLimitMiddleware(app, route=route, **settings)
    return CORSMiddleware(app, allow_origins=["*"]) if row.get("cors") else app


LIMITED = {row["path"]: limited(row) for row in table.ROUTES}


async def app(scope, receive, send) -> None:
    await LIMITED.get(route(scope), respond("", 404))(scope, receive, send)
