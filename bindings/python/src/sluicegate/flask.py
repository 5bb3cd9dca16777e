"""Limits for a Flask view, blueprint or application."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, TypeVar, cast

from flask import Blueprint, Flask, Request, Response, current_app, g, request, signals
from flask.globals import request_ctx

from ._environ import addresses, closing
from ._errors import ConfigError
from ._ledger import DECISION, Ledger, hold
from ._native import Admission
from ._policy import Dialect, Policy
from ._responses import add_headers, unshared

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from flask.typing import ResponseReturnValue
    from typing_extensions import Unpack

    from ._types import Limits, Options

__all__ = ["limit_all", "rate_limit"]

_View = TypeVar("_View", bound="Callable[..., Any]")

_LEDGER = "_sluicegate_ledger"
_DIALECT = Dialect[Request](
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
    policy = Policy(_DIALECT, limits, **options)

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
    app.before_request(functools.partial(_admit, Policy(_DIALECT, limits, **options)))


def _admit(policy: Policy[Request]) -> Response | None:
    admission = policy.admit(request)
    ledger = _open_ledger()
    refusal = ledger.enter(admission)
    setattr(g, DECISION, ledger.decision())
    if refusal is None:
        hold(admission)
        return None
    if policy.on_refused is None:
        return Response(refusal.body, refusal.status, content_type=Admission.CONTENT_TYPE)
    return unshared(current_app.make_response(_DIALECT.call(policy.on_refused, request, refusal)))


def _context_id() -> int:
    return id(request_ctx._get_current_object())  # type: ignore[attr-defined]


def _open_ledger() -> Ledger:
    """Return the request's ledger, which belongs to the first context that asks for it."""
    owned: tuple[int, Ledger] = vars(request).setdefault(_LEDGER, (_context_id(), Ledger()))
    return owned[1]


def _take_ledger() -> Ledger | None:
    """Give it up to its owner only: a copy of a context has the same request, and ends apart."""
    owned: tuple[int, Ledger] | None = vars(request).get(_LEDGER)
    if owned is None or owned[0] != _context_id():
        return None
    del vars(request)[_LEDGER]
    return owned[1]


# The request's first limit may be met in a copy.
@signals.request_started.connect
def _begin(app: Flask, **_: object) -> None:
    _open_ledger()


# Signals need no set-up, and this one has the response as error handlers and hooks have left it.
@signals.request_finished.connect
def _answer(app: Flask, response: Response, **_: object) -> None:
    if (ledger := _take_ledger()) is None:
        return
    add_headers(response, ledger)
    if not ledger.is_open:
        return
    ledger.settle(response.status_code)
    if response.direct_passthrough:
        # The server gets this very body, as from `send_file`, and never closes the response.
        body = cast("Iterable[bytes]", response.response)
        response.response = closing(body, request.environ, ledger.release)
    response.call_on_close(ledger.release)


@signals.request_tearing_down.connect
def _end_unanswered(app: Flask, exc: BaseException | None = None, **_: object) -> None:
    if (ledger := _take_ledger()) is not None:
        ledger.fail(exc)
