"""A middleware that keeps an `aiohttp.ClientSession` within an API's limits."""

from __future__ import annotations

from typing import TYPE_CHECKING

from aiohttp import BytesPayload

from ._awaiting import perform
from ._outbound import Policy

if TYPE_CHECKING:
    from aiohttp import ClientHandlerType, ClientRequest, ClientResponse
    from typing_extensions import Unpack

    from ._outbound import Limits, Options

__all__ = ["RateLimitMiddleware"]


class RateLimitMiddleware:
    """Has each request wait for room, and heeds what the provider says of its limits.

    Give it in a session's `middlewares`. `key` and `cost` are functions of the request, and
    `settle` of the response; each may be async. A request that has no room within `timeout` raises
    `LimitExceeded`.
    """

    def __init__(self, limits: Limits[ClientRequest], **options: Unpack[Options]) -> None:
        self._policy = Policy(limits, options)

    async def __call__(self, request: ClientRequest, handler: ClientHandlerType) -> ClientResponse:
        call = await self._policy.begin_async(request, request.url.host or "")
        if call is None:
            return await handler(request)
        can_resend, response = isinstance(request.body, bytes | BytesPayload), None
        try:
            while True:
                await call.wait_async()
                response = await handler(request)
                if not await perform(
                    call.respond(response.status, response.headers.items(), can_resend)
                ):
                    break
                response.release()
            if call.needs_body(response.status, response.content_type):
                await response.read()
                await call.settle_async(response)
        except BaseException:
            call.release_in_background()
            if response is not None:
                response.close()
            raise
        if call.holds_slots and response.connection is not None:
            response.connection.add_callback(call.release_in_background)
        else:
            call.release_in_background()
        return response
