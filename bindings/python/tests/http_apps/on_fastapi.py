"""The table's application, on FastAPI."""

import table
from fastapi import Depends, FastAPI, HTTPException, Request, Response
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
    return Response(handler.body)


app = FastAPI()
install(app)
for route in table.ROUTES:
    limit = RateLimit(**table.settings(route, header, Response))
    app.get(route["path"], dependencies=[Depends(limit)])(handle)
