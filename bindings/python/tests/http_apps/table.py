"""What every application of tests/http/README.md does, whatever its framework."""

import asyncio
import json
import os
import re
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any

from sluicegate import Decision, InFlightLimiter, Limit, Limiter
from sluicegate.asgi import mark_failed, mark_succeeded

ROUTES = json.loads(Path(os.environ["ROUTES"]).read_text("utf-8"))
DJANGO_CORS = {"CORS_ALLOW_ALL_ORIGINS": True, "CORS_URLS_REGEX": "/cors$"}

Header = Callable[[Any, str], str | None]
Respond = Callable[[str, int], object]


def adapters(route: dict, header: Header, respond: Respond) -> list[dict[str, Any]]:
    """Each adapter's arguments. `header` reads a request's, and `respond` makes a response."""
    return [settings(route, header, respond) for _ in range(2 if route.get("twice") else 1)]


def settings(route: dict, header: Header, respond: Respond) -> dict[str, Any]:
    def limit(row: dict) -> Limit:
        plans = {plan["name"]: limiter(plan) for plan in row.get("plans", ())}
        return Limit(
            (lambda request: plans.get(header(request, "X-Plan"))) if plans else limiter(row),
            key=(lambda request: header(request, "X-User")) if row.get("by_user") else None,
            per_route=row.get("per_route"),
        )

    names = route.keys() & {"trusted_proxies", "count", "headers", "message"}
    options = {name: route[name] for name in names}
    if options.get("count") == "function":
        options["count"] = lambda request, response: status_of(response) == 202
    if route.get("own_refusal"):
        options["on_refused"] = lambda request, refusal: respond(f"own {refusal.reason}", 418)
    return {
        "limits": [limit(row) for row in route["limits"]],
        "cost": lambda request: int(header(request, "X-Cost") or 1),
        "skip": lambda request: header(request, "X-Skip"),
        **options,
    }


def status_of(response: Any) -> int:
    if isinstance(response, dict):
        return response["status"]
    return response.status if isinstance(response, tuple) else response.status_code


def limiter(row: dict) -> Limiter | InFlightLimiter:
    options = {"store": row.get("store"), "shadow": row.get("shadow", False)}
    if "in_flight" in row:
        return InFlightLimiter(row["name"], row["in_flight"], **options)
    return Limiter(row["name"], row["rules"], **options)


def template(path: str) -> str | None:
    """The router of the applications that have no framework."""
    templates = (route["path"] for route in ROUTES)
    return next((it for it in templates if re.fullmatch(it.replace("{id}", "[^/]+"), path)), None)


def with_angles(route: dict) -> str:
    return route["path"].replace("{id}", "<id>")


class Handler:
    """What one request's headers ask for."""

    def __init__(self, header: Header, request: object, decision: Decision | None) -> None:
        if attempt := header(request, "X-Attempt"):
            {"failed": mark_failed, "succeeded": mark_succeeded}[attempt](request)
        self.hold_port = header(request, "X-Hold")
        self.stream_port = header(request, "X-Stream")
        self.fails = header(request, "X-Fail")
        self.status = int(header(request, "X-Status") or 200)
        self.body = f"remaining={'none' if decision is None else decision.remaining}".encode()

    def work(self) -> None:
        wait(self.hold_port)
        self.fail_if_asked()

    async def work_async(self) -> None:
        await wait_async(self.hold_port)
        self.fail_if_asked()

    def fail_if_asked(self) -> None:
        if self.fails:
            raise RuntimeError("X-Fail")

    def chunks(self) -> Iterator[bytes]:
        yield self.body
        if self.stream_port:
            wait(self.stream_port)
            yield b" end"

    async def chunks_async(self) -> AsyncIterator[bytes]:
        yield self.body
        if self.stream_port:
            await wait_async(self.stream_port)
            yield b" end"


def wait(port: str | None) -> None:
    if port:
        with socket.create_connection(("127.0.0.1", int(port))) as line:
            line.recv(1)


async def wait_async(port: str | None) -> None:
    if port:
        await asyncio.to_thread(wait, port)
