"""Middleware for any WSGI application."""

from __future__ import annotations

from http import HTTPStatus
from typing import TYPE_CHECKING, Any, NamedTuple

from ._decorator import is_async
from ._errors import ConfigError
from ._native import Admission
from ._web.environ import closing, is_file
from ._web.incoming import environ_addresses, environ_is_preflight
from ._web.policy import Framework, Policy
from ._web.record import mark_failed, mark_succeeded
from ._web.request_state import DECISION, SHADOWS, RequestState

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from _typeshed.wsgi import StartResponse, WSGIApplication, WSGIEnvironment
    from typing_extensions import Unpack

    from ._request_limit import Refusal
    from ._web.types import Limits, Options

__all__ = ["RateLimitMiddleware", "ResponseStart", "mark_failed", "mark_succeeded"]

_DECISION = f"sluicegate.{DECISION}"
_SHADOWS = f"sluicegate.{SHADOWS}"


class ResponseStart(NamedTuple):
    """What an application has given to `start_response`, for a `count` function."""

    status: int
    headers: list[tuple[str, str]]


class RateLimitMiddleware:
    """Limits requests.

    Functions take the environ. `on_refused` returns a WSGI application, such as a Werkzeug
    response. `per_route` needs `route`, which gives a request's template or `None`. The decision
    is `environ["sluicegate.rate_limit"]`, and the shadow results are
    `environ["sluicegate.rate_limit_shadows"]`.

    An in-flight slot is freed when the body ends or is closed. A body from `wsgi.file_wrapper`
    reaches the server unchanged if the wrapper is a Python class, as gunicorn's is; any other is
    iterated. A WSGI server doesn't say when a client has left, so a request that is abandoned
    during a bucket's delay is still served, and counts by its status.
    """

    def __init__(
        self,
        app: WSGIApplication,
        limits: Limits[WSGIEnvironment],
        *,
        route: Callable[[WSGIEnvironment], str | None] | None = None,
        **options: Unpack[Options[WSGIEnvironment, WSGIApplication, ResponseStart]],
    ) -> None:
        self.app = app
        self._policy: Policy[WSGIEnvironment] = Policy(
            Framework(environ_addresses, environ_is_preflight, route), limits, **options
        )
        for function in filter(is_async, self._policy.functions()):
            raise ConfigError(f"WSGI can't await {function!r}: write it with def")

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        state = RequestState(environ)
        response = _Response(state, start_response)
        try:
            refusal = state.admit(self._policy, environ)
            environ[_DECISION] = state.record.decision
            environ[_SHADOWS] = state.record.shadows
            app = self.app if refusal is None else self._refuse(environ, refusal)
            body = app(environ, response.start)
        except BaseException as error:
            state.end_admitting()
            state.fail(error)
            raise
        if not state.is_open:
            return body
        if is_file(body, environ):
            response.settle()
        return closing(body, environ, response.close, response.watch(body))

    def _refuse(self, environ: WSGIEnvironment, refusal: Refusal) -> WSGIApplication:
        def problem(environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
            start_response(
                f"{refusal.status} {HTTPStatus(refusal.status).phrase}",
                [("Content-Type", Admission.CONTENT_TYPE), ("Content-Length", str(len(body)))],
            )
            # Not every server leaves it out.
            return [] if environ["REQUEST_METHOD"] == "HEAD" else [body]

        body, on_refused = refusal.body, self._policy.on_refused
        app = problem if on_refused is None else on_refused(environ, refusal)
        if not callable(app):
            raise ConfigError(f"on_refused must return a WSGI application, not {app!r}")
        return app


class _Response:
    """Follows a status, which may come late and may change until the body's first chunk."""

    def __init__(self, state: RequestState, start_response: StartResponse) -> None:
        self.state = state
        self.start_response = start_response
        self.unsettled: ResponseStart | None = None

    def start(
        self, status: str, headers: list[tuple[str, str]], exc_info: Any = None
    ) -> Callable[[bytes], object]:
        ours = self.state.headers(name for name, _ in headers)
        write = self.start_response(status, [*headers, *ours], exc_info)
        self.unsettled = ResponseStart(int(status[:3]), headers)
        self.state.end_admitting()

        def settle_and_write(chunk: bytes) -> object:
            self.settle()
            return write(chunk)

        return settle_and_write

    def settle(self) -> None:
        if self.unsettled is not None:
            self.state.settle(self.unsettled.status, self.unsettled)
            self.unsettled = None

    def watch(self, body: Iterable[bytes]) -> Iterator[bytes]:
        try:
            for chunk in body:
                self.settle()
                yield chunk
        except Exception as error:
            self.state.fail(error)
            raise
        self.close()

    def close(self) -> None:
        self.settle()
        self.state.release()
