"""The table's application, on FastAPI."""

import table
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import StreamingResponse

from sluicegate.fastapi import RateLimit, install


def header(request: Request, name: str) -> str | None:
    return request.headers.get(name)


async def handle(request: Request) -> Response:
    handler = table.Handler(header, request, request.state.rate_limit)
    await handler.work_async()
    if handler.status >= 400:
        raise HTTPException(handler.status)
    if handler.stream_port:
        return StreamingResponse(handler.chunks_async())
    return Response(handler.body, handler.status)


api = FastAPI()
install(api)
for route in table.ROUTES:
    limits = [Depends(RateLimit(**it)) for it in table.adapters(route, header, Response)]
    api.add_api_route(route["path"], handle, methods=["GET", "OPTIONS"], dependencies=limits)
with_cors = CORSMiddleware(api, allow_origins=["*"])


async def app(scope, receive, send) -> None:
    await (with_cors if scope["path"] == "/cors" else api)(scope, receive, send)
