"""Middleware for any ASGI application, such as Starlette's, FastAPI's or Quart's."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._web.exchange import Exchange
from ._web.incoming import scope_addresses, scope_is_preflight
from ._web.policy import Framework, Policy
from ._web.record import mark_failed, mark_succeeded
from ._web.starlette_static import StaticMounts

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._request_limit import OfRequest
    from ._web.exchange import App, Message, Receive, Scope, Send
    from ._web.types import Limits, Options

__all__ = ["RateLimitMiddleware", "mark_failed", "mark_succeeded"]


class RateLimitMiddleware:
    """Limits HTTP requests. WebSockets, lifespans and Starlette's static mounts pass through.

    Functions take the scope, and may be async. A `count` function also takes the message
    `http.response.start`. `on_refused` returns an ASGI application, such as a Starlette response.
    `per_route` needs `route`, which gives a request's template or `None`. The decision is
    `scope["state"]["rate_limit"]`, and the shadow results are beside it, as `rate_limit_shadows`.

    To limit a `StaticFiles` mount, wrap it in this middleware. Around a whole Starlette
    application, a `count` function is asked about the 500 for an exception; with `add_middleware`
    it is not.

    An in-flight slot is freed just before the body's last chunk is sent, so neither a background
    task nor a frozen AWS Lambda process holds one. A bucket's delay holds no thread. If the client
    hangs up during the delay, the request is refunded and logged as 499, unless more than 64 KiB
    of its body is unread. Delays and remote stores need asyncio's loop, or one such as uvloop.
    """

    def __init__(
        self,
        app: App,
        limits: Limits[Scope],
        *,
        route: OfRequest[Scope, str | None] | None = None,
        **options: Unpack[Options[Scope, App, Message]],
    ) -> None:
        self.app = app
        static = StaticMounts(app)
        framework: Framework[Scope] = Framework(
            scope_addresses, lambda scope: scope_is_preflight(scope) or static.serve(scope), route
        )
        self._policy = Policy(framework, limits, **options)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        exchange = Exchange(scope, receive, send)

        async def serve(scope: Scope, receive: Receive, send: Send) -> None:
            refusal = await exchange.admit(self._policy, scope, scope)
            await (self.app if refusal is None else refusal)(scope, receive, send)

        return await exchange.run(serve, scope)
