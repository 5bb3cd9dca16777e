"""For `gunicorn --preload`: its master has threads, connections and a lease when it forks."""

import asyncio
import os
import time

from sluicegate import InFlightLimiter, Limiter
from sluicegate.wsgi import RateLimitMiddleware

rate = Limiter("api", "40/day", on_error="raise")
slots = InFlightLimiter("slots", 1, 2, on_error="raise")

rate.consume("all")
asyncio.run(rate.consume_async("all"))
masters_lease = slots.acquire("master")


def answer(environ, start_response):
    start_response("200 OK", [("Worker", str(os.getpid()))])
    yield b"."
    if environ["PATH_INFO"] == "/hold":
        time.sleep(600)


def choose(environ):
    return {"/rate": rate, "/hold": slots, "/slot": slots}.get(environ["PATH_INFO"])


app = RateLimitMiddleware(answer, choose, key=lambda environ: "all")
