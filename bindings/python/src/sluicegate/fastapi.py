"""A FastAPI dependency, for a route, a router or a whole application."""

# No postponed annotations: older versions of FastAPI can't read them on a callable object.
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, cast

from fastapi import FastAPI, Request, Response, routing
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.routing import Match

from ._errors import ConfigError
from ._native import Decision
from ._web.exchange import App, Exchange, Message, Receive, Scope, Send
from ._web.fastapi_misuse import not_a_decorator
from ._web.incoming import scope_addresses, scope_is_preflight
from ._web.policy import Framework, Policy
from ._web.record import mark_failed, mark_succeeded
from ._web.request_state import DECISION

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._web.types import Limits, Options

__all__ = ["RateLimit", "install", "mark_failed", "mark_succeeded"]

_EXCHANGE = "sluicegate.exchange"
# Older versions copy an included router's routes into the application's, and so have no such thing.
_flatten = getattr(routing, "iter_route_contexts", iter)


def install(app: FastAPI) -> None:
    """Prepare an application for `RateLimit`. Each mounted application needs it too."""
    if _Refused in app.exception_handlers:
        return
    if app.middleware_stack is not None:
        raise ConfigError("call install(app) before the application starts")
    app.add_exception_handler(_Refused, _answer)
    # Not `add_middleware`: innermost, a dependency's headers win over any middleware's.
    app.user_middleware.append(Middleware(_Watcher))


class RateLimit:
    """Limits the requests that depend on it: `Depends(RateLimit(limiter))`. It needs `install`.

    Functions take the `Request`, and may be async. A `count` function also takes a `Response` with
    the status and headers, but no body. The dependency's value is the decision, which is also
    `request.state.rate_limit`. The shadow results are `request.state.rate_limit_shadows`.
    WebSockets and the files of `app.frontend` pass through.

    The headers go on any response of the route or of an exception handler, except the 500 for an
    unhandled exception. For `per_route`, a template includes the prefixes of routers and mounts.
    """

    def __init__(
        self, limits: "Limits[Request]", **options: "Unpack[Options[Request, Response, Response]]"
    ) -> None:
        given: dict[str, Any] = {**options}
        if callable(count := options.get("count")):
            given["count"] = lambda request, start: count(request, _without_body(start))
        self._policy = Policy(_FRAMEWORK, limits, **given)

    @not_a_decorator
    async def __call__(self, request: HTTPConnection) -> Decision | None:
        if not isinstance(request, Request):
            return None
        if _Refused not in request.app.exception_handlers:
            raise ConfigError(
                "RateLimit can't see this application's responses:"
                " call sluicegate.fastapi.install(app) on it, even if it is mounted in another"
            )
        exchange: Exchange = request.scope[_EXCHANGE]
        if (response := await exchange.admit(self._policy, request, request.scope)) is not None:
            raise _Refused(response)
        decision: Decision | None = request.scope["state"][DECISION]
        return decision


class _Refused(Exception):
    """Carries a response out of a dependency, which can't return one."""


async def _answer(request: Request, refused: Exception) -> Response:
    return cast("Response", refused.args[0])


class _Watcher:
    """Gives dependencies the response and the request's end, which FastAPI doesn't show them."""

    def __init__(self, app: App) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        scope[_EXCHANGE] = exchange = Exchange(scope, receive, send)
        return await exchange.run(self.app, scope)


def _without_body(start: Message) -> Response:
    response = Response(status_code=start["status"])
    response.raw_headers = list(start["headers"])
    return response


def _is_exempt(request: Request) -> bool:
    # An application's dependencies also run for the static files of `app.frontend`.
    return scope_is_preflight(request.scope) or "frontend_path" in request.scope.get("fastapi", ())


def _route(request: Request) -> str:
    """Route the request again, since `scope["route"]` lacks the prefixes of routers and mounts."""
    scope = request.scope
    at_root = {**scope, "root_path": scope.get("app_root_path", scope.get("root_path", ""))}
    # FastAPI keeps notes there on the route that it is running, which matching would disturb.
    at_root.pop("fastapi", None)
    return _template(scope["router"].routes, at_root) or getattr(scope.get("route"), "path", "")


def _template(routes: Iterable[Any], scope: Scope) -> str | None:
    for route in _flatten(routes):
        match, inner_scope = route.matches(scope)
        if match is Match.FULL:
            path: str = getattr(route, "path", None) or ""
            if (inner_routes := getattr(route, "routes", None)) is None:
                return path
            rest = _template(inner_routes, {**scope, **inner_scope})
            return rest and path + rest
    return None


_FRAMEWORK = Framework[Request](
    addresses=lambda request: scope_addresses(request.scope),
    is_exempt=_is_exempt,
    route=_route,
)
