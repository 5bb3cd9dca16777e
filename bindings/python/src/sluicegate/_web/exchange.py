"""One HTTP request's way through an ASGI application."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, MutableMapping
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from .._errors import ConfigError
from .._native import Admission, Operation, Resource
from .._waiting import finish_async
from .request_state import DECISION, EXPOSE_HEADERS, SHADOWS, RequestState

if TYPE_CHECKING:
    from .policy import Policy

Scope: TypeAlias = MutableMapping[str, Any]
Message: TypeAlias = MutableMapping[str, Any]
Receive: TypeAlias = Callable[[], Awaitable[Message]]
Send: TypeAlias = Callable[[Message], Awaitable[None]]
App: TypeAlias = Callable[[Scope, Receive, Send], Awaitable[None]]

R = TypeVar("R")

FILE_TYPES = {"http.response.pathsend", "http.response.zerocopysend"}
# A disconnect comes after the body, of which a queued request may keep only this much in memory.
MAX_BYTES_AHEAD = 65536
MESSAGE_BYTES = 256
# Nobody receives it, but logs and outer middleware expect a response. nginx logs the same.
CLIENT_GONE = 499


class ClientGone(Exception):
    """The client hung up during a delay."""


class Exchange:
    """Stands between a server and an application, to see the response and the request's end."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._receive = receive
        self._send = send
        self._read_ahead: deque[Message] = deque()
        # A `receive` that is cancelled may lose what it has taken, so one may outlast its delay.
        self._reading: asyncio.Future[Message] | None = None
        self._request_state = RequestState(scope)

    async def run(self, app: App, scope: Scope) -> None:
        """Run an application, which may call `admit`."""
        try:
            await app(scope, self.receive, self.send)
            await self._request_state.release_async()
        except BaseException as error:
            await self._request_state.fail_async(error)
            raise
        finally:
            self._request_state.end_admitting()
            if self._reading is not None:
                self._reading.cancel()

    async def admit(self, policy: Policy[R], request: R, scope: Scope) -> App | None:
        """Return `None` once the request may be served, or else the response to send."""
        try:
            refusal = await self._request_state.admit_async(policy, request, self._hold)
        except ClientGone:
            return response(CLIENT_GONE, b"")
        state, record = scope.setdefault("state", {}), self._request_state.record
        state[DECISION], state[SHADOWS] = record.decision, record.shadows
        if refusal is None:
            return None
        if policy.on_refused is None:
            return response(refusal.status, refusal.body)
        own: App = await policy.framework.call_async(policy.on_refused, request, refusal)
        if not callable(own):
            raise ConfigError(f"on_refused must return a response, not {own!r}")
        return own

    async def receive(self) -> Message:
        """The application's `receive`."""
        while self._reading is not None and not self._read_ahead:
            await self._finish_reading(self._reading)
        message = self._read_ahead.popleft() if self._read_ahead else await self._receive()
        if message["type"] == "http.disconnect":
            self._request_state.abort()
        return message

    async def send(self, message: Message) -> None:
        """The application's `send`."""
        if message["type"] == "http.response.start":
            headers = list(message.get("headers", ()))
            message = {**message, "headers": headers}
            await self._request_state.settle_async(message["status"], message)
            ours = self._request_state.headers(name.decode("latin-1") for name, _ in headers)
            headers += [(_header_name(name), value.encode()) for name, value in ours]
        is_last = not message.get("more_body")
        # Once the response is done, Lambda freezes the process, and background tasks may run long.
        if is_last and message["type"] == "http.response.body":
            await self._request_state.release_async()
        await self._send(message)
        if is_last and message["type"] in FILE_TYPES:
            await self._request_state.release_async()

    async def _hold(self, permit: Resource) -> Admission:
        """Serve a request's delay, or raise `ClientGone` as soon as that is so."""
        waiting: asyncio.Future[Admission] = asyncio.ensure_future(finish_async(permit))
        try:
            while not waiting.done() and self._bytes_ahead() <= MAX_BYTES_AHEAD:
                self._reading = self._reading or asyncio.ensure_future(self._receive())
                await self._finish_reading(self._reading, waiting)
                if self._read_ahead and self._read_ahead[-1]["type"] == "http.disconnect":
                    raise ClientGone
            return await waiting
        except BaseException:
            Operation.release(permit).start()
            waiting.cancel()
            raise

    def _bytes_ahead(self) -> int:
        # An empty message takes memory too.
        return sum(len(it.get("body", b"")) + MESSAGE_BYTES for it in self._read_ahead)

    async def _finish_reading(
        self, reading: asyncio.Future[Message], *others: asyncio.Future[Any]
    ) -> None:
        """Keep the message, if it comes before any of `others` is done. Nothing here stops it."""
        if not reading.done():
            await asyncio.wait([reading, *others], return_when=asyncio.FIRST_COMPLETED)
        # Another task may have waited for the same message.
        if reading.done() and reading is self._reading:
            self._reading = None
            self._read_ahead.append(reading.result())


def _header_name(name: str) -> bytes:
    # Starlette's CORS middleware replaces this header with its own list if it is in lower case.
    # Servers take capitals, since Django sends them.
    return (name if name == EXPOSE_HEADERS else name.lower()).encode()


def response(status: int, problem: bytes) -> App:
    """Return an application that answers with a problem document."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        kind, length = Admission.CONTENT_TYPE.encode(), b"%d" % len(problem)
        headers = [(b"content-type", kind), (b"content-length", length)]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": problem})

    return answer
