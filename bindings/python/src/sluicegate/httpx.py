"""Transports that keep a client of httpx or of httpx2 within an API's limits."""

from __future__ import annotations

import functools
import importlib
from typing import TYPE_CHECKING, Any

from ._awaiting import perform
from ._outbound import Policy

if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Callable, Iterator
    from types import ModuleType

    from typing_extensions import Self, Unpack

    from ._outbound import Limits, Options

    # Each library's client asks for its own class, and a program may have only one of them.
    Transport = Any
else:
    Transport = object

__all__ = ["AsyncRateLimitTransport", "RateLimitTransport"]


class RateLimitTransport(Transport):  # type: ignore[misc]
    """Has each request wait for room, and heeds what the provider says of its limits.

    `transport` sends the requests; by default it is the library's own `HTTPTransport`. `key` and
    `cost` are functions of the request, and `settle` of the response. A request that has no room
    within `timeout` raises `LimitExceeded`.
    """

    def __init__(
        self, limits: Limits[Any], *, transport: Any = None, **options: Unpack[Options]
    ) -> None:
        self._policy: Policy[Any] = Policy(limits, options)
        self._inner = _Inner(transport, "HTTPTransport")

    def handle_request(self, request: Any) -> Any:
        """Send a request, as the client asks."""
        transport, call = self._inner.of(request), self._policy.begin(request, request.url.host)
        if call is None:
            return transport.handle_request(request)
        can_resend, response = _can_resend(request), None
        try:
            while True:
                call.wait()
                response = transport.handle_request(request)
                status, headers = response.status_code, response.headers
                if not call.respond(status, headers.multi_items(), can_resend).run():
                    break
                response.close()
            if call.needs_body(status, headers.get("content-type", "")):
                response.request = request
                response.read()
                call.settle(response)
        except BaseException:
            call.release()
            if response is not None:
                response.close()
            raise
        return _until_closed(request, response, call.release) if call.holds_slots else response

    def close(self) -> None:
        """Close the transport that sends the requests."""
        for transport in self._inner.made():
            transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncRateLimitTransport(Transport):  # type: ignore[misc]
    """`RateLimitTransport` for an `AsyncClient` on asyncio. Its functions may be async."""

    def __init__(
        self, limits: Limits[Any], *, transport: Any = None, **options: Unpack[Options]
    ) -> None:
        self._policy: Policy[Any] = Policy(limits, options)
        self._inner = _Inner(transport, "AsyncHTTPTransport")

    async def handle_async_request(self, request: Any) -> Any:
        """Send a request, as the client asks."""
        transport = self._inner.of(request)
        call = await self._policy.begin_async(request, request.url.host)
        if call is None:
            return await transport.handle_async_request(request)
        can_resend, response = _can_resend(request), None
        try:
            while True:
                await call.wait_async()
                response = await transport.handle_async_request(request)
                status, headers = response.status_code, response.headers
                if not await perform(call.respond(status, headers.multi_items(), can_resend)):
                    break
                await response.aclose()
            if call.needs_body(status, headers.get("content-type", "")):
                response.request = request
                await response.aread()
                await call.settle_async(response)
        except BaseException:
            call.release_in_background()
            if response is not None:
                await response.aclose()
            raise
        release = call.release_in_background
        return _until_closed(request, response, release) if call.holds_slots else response

    async def aclose(self) -> None:
        """Close the transport that sends the requests."""
        for transport in self._inner.made():
            await transport.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


class _Inner:
    """The user's transport, or else the default one of the library that the requests come from."""

    def __init__(self, given: Any, default_name: str) -> None:
        self._made = {} if given is None else {"transport": given}
        self._default_name = default_name

    def of(self, request: Any) -> Any:
        if not self._made:
            # Of two threads that race here, one's is kept, and the other's has no connection yet.
            self._made.setdefault("transport", getattr(_library(request), self._default_name)())
        return self._made["transport"]

    def made(self) -> list[Any]:
        return list(self._made.values())


class _Stream:
    """A response's body, which calls `release` when it is closed."""

    def __init__(self, stream: Any, release: Callable[[], None]) -> None:
        self._stream = stream
        self._release = release

    def __iter__(self) -> Iterator[bytes]:
        chunks: Iterator[bytes] = iter(self._stream)
        return chunks

    def __aiter__(self) -> AsyncIterator[bytes]:
        chunks: AsyncIterator[bytes] = aiter(self._stream)
        return chunks

    def close(self) -> None:
        try:
            self._stream.close()
        finally:
            self._release()

    async def aclose(self) -> None:
        try:
            await self._stream.aclose()
        finally:
            self._release()


def _library(request: Any) -> ModuleType:
    return importlib.import_module(type(request).__module__.partition(".")[0])


@functools.cache
def _stream_class(library: ModuleType) -> type:
    return type("Stream", (_Stream, library.SyncByteStream, library.AsyncByteStream), {})


def _can_resend(request: Any) -> bool:
    return isinstance(request.stream, _library(request).ByteStream)


def _until_closed(request: Any, response: Any, release: Callable[[], None]) -> Any:
    if response.is_closed:
        release()
    else:
        response.stream = _stream_class(_library(request))(response.stream, release)
    return response
