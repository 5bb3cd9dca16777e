"""Middleware for any ASGI application, such as Starlette's, FastAPI's or Quart's."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._web.exchange import Exchange, addresses
from ._web.policy import Framework, Policy

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._request_limit import OfRequest
    from ._web.exchange import App, Receive, Scope, Send
    from ._web.types import Limits, Options

__all__ = ["RateLimitMiddleware"]


class RateLimitMiddleware:
    """Limits HTTP requests. WebSocket and lifespan scopes pass through.

    Functions take the scope, and may be async. `on_refused` returns an ASGI application, such as a
    Starlette response. `per_route` needs `route`, which gives a request's template or `None`.
    The decision is `scope["state"]["rate_limit"]`.
    """

    def __init__(
        self,
        app: App,
        limits: Limits[Scope],
        *,
        route: OfRequest[Scope, str | None] | None = None,
        **options: Unpack[Options[Scope, App]],
    ) -> None:
        self.app = app
        self._policy = Policy(Framework(addresses, route), limits, **options)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        exchange = Exchange(receive, send)

        async def serve(scope: Scope, receive: Receive, send: Send) -> None:
            refusal = await exchange.admit(self._policy, scope, scope)
            await (self.app if refusal is None else refusal)(scope, receive, send)

        return await exchange.run(serve, scope)
