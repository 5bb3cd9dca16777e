"""Five requests a minute for each client, and one report at a time."""

import asyncio
import os

import uvicorn
from fastapi import Depends, FastAPI, Request

from sluicegate import InFlightLimiter, Limiter
from sluicegate.fastapi import RateLimit, install

api = RateLimit(Limiter("fastapi-example", "5/minute"))
reports = RateLimit(InFlightLimiter("fastapi-example", 1))

app = FastAPI(dependencies=[Depends(api)])
install(app)


@app.get("/")
async def hello(request: Request) -> str:
    return f"Hello. You have {request.state.rate_limit.remaining} requests left."


@app.get("/report", dependencies=[Depends(reports)])
async def report() -> str:
    await asyncio.sleep(2)
    return "Here is your report."


if __name__ == "__main__":
    uvicorn.run(app, port=int(os.environ.get("PORT", "8000")))
