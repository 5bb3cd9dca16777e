"""Limits for a Flask view, blueprint or application."""

from __future__ import annotations

import dataclasses
import functools
from typing import TYPE_CHECKING, Any, TypeVar, cast

from flask import (
    Blueprint,
    Flask,
    Request,
    Response,
    current_app,
    g,
    has_request_context,
    request,
    signals,
)

from ._errors import ConfigError
from ._native import Admission
from ._web import flask_views
from ._web.environ import closing
from ._web.incoming import environ_addresses, environ_is_preflight
from ._web.policy import Framework, Policy
from ._web.record import mark_failed, mark_succeeded, note_failure
from ._web.request_state import DECISION, SHADOWS, RequestState
from ._web.responses import add_headers, unshared

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from flask.typing import ResponseReturnValue
    from typing_extensions import Unpack

    from ._web.types import Limits, Options

__all__ = ["limit_all", "mark_failed", "mark_succeeded", "rate_limit"]

_View = TypeVar("_View", bound="Callable[..., Any]")

_STATE = "_sluicegate_state"
_FRAMEWORK = Framework[Request](
    addresses=lambda request: environ_addresses(request.environ),
    is_exempt=lambda request: environ_is_preflight(request.environ),
    route=lambda request: request.url_rule.rule if request.url_rule else None,
    call=lambda function, *arguments: current_app.ensure_sync(function)(*arguments),
)

flask_views.allow_limits_between_routes(Flask)


def rate_limit(
    limits: Limits[Request], **options: Unpack[Options[Request, ResponseReturnValue, Response]]
) -> Callable[[_View], _View]:
    """Return a decorator that limits a view, below, above or between its `@app.route`s.

    Functions take the request. `on_refused` returns what a view would. The decision is
    `g.rate_limit`, and the shadow results are `g.rate_limit_shadows`. The limit covers all of the
    view's routes; for that, importing this module wraps `Flask.add_url_rule`.

    An in-flight slot is freed when the response is closed, so in a test write
    `with client.get(...) as response:`. Work under `copy_current_request_context` neither frees
    the slot nor keeps it.
    """
    policy = Policy(_FRAMEWORK, limits, **options)

    def limit(view: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(view)
        def limited(*args: object, **kwargs: object) -> object:
            refusal = _admit(policy)
            return current_app.ensure_sync(view)(*args, **kwargs) if refusal is None else refusal

        return limited

    def decorate(view: _View) -> _View:
        if isinstance(view, type):
            raise ConfigError(f"list rate_limit(...) in the decorators of {view.__name__}")
        return cast("_View", flask_views.decorate(view, limit))

    return decorate


def limit_all(
    app: Flask | Blueprint,
    limits: Limits[Request],
    **options: Unpack[Options[Request, ResponseReturnValue, Response]],
) -> None:
    """Limit an application or a blueprint, less its static files, in `before_request`."""
    framework = dataclasses.replace(
        _FRAMEWORK, is_exempt=lambda request: _FRAMEWORK.is_exempt(request) or _is_static(request)
    )
    app.before_request(functools.partial(_admit, Policy(framework, limits, **options)))


def _is_static(request: Request) -> bool:
    blueprint, _, name = (request.endpoint or "").rpartition(".")
    # With no static folder, a view of that name is the application's own.
    return name == "static" and current_app.blueprints.get(blueprint, current_app).has_static_folder


def _admit(policy: Policy[Request]) -> Response | None:
    state = _open().state
    refusal = state.admit(policy, request)
    setattr(g, DECISION, state.record.decision)
    setattr(g, SHADOWS, state.record.shadows)
    if refusal is None:
        return None
    if policy.on_refused is None:
        return Response(refusal.body, refusal.status, content_type=Admission.CONTENT_TYPE)
    return unshared(current_app.make_response(_FRAMEWORK.call(policy.on_refused, request, refusal)))


@dataclasses.dataclass
class _Ownership:
    """Tells a request's context from its copies, which have the same request but end apart."""

    state: RequestState
    globals: dict[str, Any]
    """Those of the context's `g`. A copy has its own, unless it runs in the same thread."""
    is_dispatching: bool = False
    """While it is, only an abort such as `SystemExit` ends the request without a signal."""

    def ends_with_context(self, error: BaseException | None) -> bool:
        is_copy = self.is_dispatching and isinstance(error, Exception | None)
        return self.globals is vars(g) and not is_copy


def _open() -> _Ownership:
    """The request's state belongs to the first context that asks for it."""
    fields = vars(request)
    if _STATE not in fields:
        fields[_STATE] = _Ownership(RequestState(request.environ), vars(g))
    ownership: _Ownership = fields[_STATE]
    return ownership


def _take_state() -> RequestState:
    state = _open().state
    del vars(request)[_STATE]
    state.end_admitting()
    return state


@signals.request_started.connect
def _begin(app: Flask, **_: object) -> None:
    flask_views.limit_bare_views(app)
    _open().is_dispatching = True


@signals.got_request_exception.connect
def _note_exception(app: Flask, **_: object) -> None:
    if has_request_context():
        _open().is_dispatching = False
        note_failure(request.environ)


# Signals need no set-up, and this one has the response as error handlers and hooks have left it.
@signals.request_finished.connect
def _answer(app: Flask, response: Response, **_: object) -> None:
    state = _take_state()
    add_headers(response, state)
    if not state.is_open:
        return
    state.settle(response.status_code, response)
    if response.direct_passthrough:
        # The server gets this very body, as from `send_file`, and never closes the response.
        body = cast("Iterable[bytes]", response.response)
        response.response = closing(body, request.environ, state.release)
    response.call_on_close(state.release)


@signals.request_tearing_down.connect
def _end_unanswered(app: Flask, exc: BaseException | None = None, **_: object) -> None:
    if _STATE in vars(request) and _open().ends_with_context(exc):
        _take_state().fail(exc)
