"""Limits for a Flask view, blueprint or application."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, TypeVar, cast

from flask import Blueprint, Flask, Request, Response, current_app, g, request, signals
from flask.globals import request_ctx

from ._errors import ConfigError
from ._native import Admission
from ._web.environ import addresses, closing
from ._web.policy import Framework, Policy
from ._web.request_state import DECISION, RequestState
from ._web.responses import add_headers, unshared

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from flask.typing import ResponseReturnValue
    from typing_extensions import Unpack

    from ._web.types import Limits, Options

__all__ = ["limit_all", "rate_limit"]

_View = TypeVar("_View", bound="Callable[..., Any]")

_STATE = "_sluicegate_state"
_FRAMEWORK = Framework[Request](
    addresses=lambda request: addresses(request.environ),
    route=lambda request: request.url_rule.rule if request.url_rule else None,
    call=lambda function, *arguments: current_app.ensure_sync(function)(*arguments),
)


def rate_limit(
    limits: Limits[Request], **options: Unpack[Options[Request, ResponseReturnValue]]
) -> Callable[[_View], _View]:
    """Return a decorator that limits a view. Write it below `@app.route`.

    Functions take the request. `on_refused` returns what a view would. The decision is
    `g.rate_limit`.
    """
    policy = Policy(_FRAMEWORK, limits, **options)

    def decorate(view: _View) -> _View:
        if isinstance(view, type):
            raise ConfigError(f"list rate_limit(...) in the decorators of {view.__name__}")

        @functools.wraps(view)
        def limited(*args: object, **kwargs: object) -> object:
            refusal = _admit(policy)
            return current_app.ensure_sync(view)(*args, **kwargs) if refusal is None else refusal

        return cast("_View", limited)

    return decorate


def limit_all(
    app: Flask | Blueprint,
    limits: Limits[Request],
    **options: Unpack[Options[Request, ResponseReturnValue]],
) -> None:
    """Limit every request of an application or a blueprint, as a `before_request` function."""
    app.before_request(functools.partial(_admit, Policy(_FRAMEWORK, limits, **options)))


def _admit(policy: Policy[Request]) -> Response | None:
    admission = policy.admit(request)
    state = _open_state()
    refusal = state.enter(admission)
    setattr(g, DECISION, state.decision())
    if refusal is None:
        return None
    if policy.on_refused is None:
        return Response(refusal.body, refusal.status, content_type=Admission.CONTENT_TYPE)
    return unshared(current_app.make_response(_FRAMEWORK.call(policy.on_refused, request, refusal)))


def _context_id() -> int:
    return id(request_ctx._get_current_object())  # type: ignore[attr-defined]


def _open_state() -> RequestState:
    """Return the request's state, which belongs to the first context that asks for it."""
    owned: tuple[int, RequestState] = vars(request).setdefault(
        _STATE, (_context_id(), RequestState())
    )
    return owned[1]


def _take_state() -> RequestState | None:
    """Give it up to its owner only: a copy of a context has the same request, and ends apart."""
    owned: tuple[int, RequestState] | None = vars(request).get(_STATE)
    if owned is None or owned[0] != _context_id():
        return None
    del vars(request)[_STATE]
    return owned[1]


# The request's first limit may be met in a copy.
@signals.request_started.connect
def _begin(app: Flask, **_: object) -> None:
    _open_state()


# Signals need no set-up, and this one has the response as error handlers and hooks have left it.
@signals.request_finished.connect
def _answer(app: Flask, response: Response, **_: object) -> None:
    if (state := _take_state()) is None:
        return
    add_headers(response, state)
    if not state.is_open:
        return
    state.settle(response.status_code)
    if response.direct_passthrough:
        # The server gets this very body, as from `send_file`, and never closes the response.
        body = cast("Iterable[bytes]", response.response)
        response.response = closing(body, request.environ, state.release)
    response.call_on_close(state.release)


@signals.request_tearing_down.connect
def _end_unanswered(app: Flask, exc: BaseException | None = None, **_: object) -> None:
    if (state := _take_state()) is not None:
        state.fail(exc)
