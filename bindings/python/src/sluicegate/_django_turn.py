"""Keeping a Django request's ledger, and releasing it however the request ends."""

from __future__ import annotations

import functools
import threading
from typing import TYPE_CHECKING
from weakref import WeakSet

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponseBase

from ._errors import ConfigError
from ._ledger import DECISION, SERVER_ERROR, Ledger
from ._responses import add_headers

if TYPE_CHECKING:
    from collections.abc import Callable

    from ._limit import Refusal
    from ._native import Admission

_LEDGER = "sluicegate.django"


class Turn:
    """One adapter's part in a request. The outermost sees the latest response, so acts for all."""

    def __init__(self, request: HttpRequest) -> None:
        if not hasattr(request, "META"):
            raise ConfigError(
                f"a view takes a request, not {request!r}:"
                " on a method, write @method_decorator(rate_limit(...))"
            )
        # Django REST framework wraps the request that Django will close.
        self.request: HttpRequest = getattr(request, "_request", request)
        self.is_outermost = _LEDGER not in request.META
        self.ledger: Ledger = request.META.setdefault(_LEDGER, Ledger())
        self.needs_watching = False

    def enter(self, admission: Admission | None) -> Refusal | None:
        refusal = self.ledger.enter(admission)
        setattr(self.request, DECISION, self.ledger.decision())
        if admission is not None and admission.has_pass:
            # Django closes the request with whichever response is sent in the end.
            close = functools.partial(_close, self.ledger, self.request.close)
            self.request.close = close  # type: ignore[method-assign]
            self.needs_watching = isinstance(self.request, ASGIRequest)
        return refusal

    def answer(self, response: object) -> int:
        """Add the headers, and return the status."""
        if not isinstance(response, HttpResponseBase):
            # Django has the better message for a view that returns no response.
            return SERVER_ERROR
        add_headers(response, self.ledger)
        return response.status_code

    def end(self) -> None:
        if self.is_outermost:
            self.request.META.pop(_LEDGER, None)


def _close(ledger: Ledger, close_request: Callable[[], None]) -> None:
    ledger.release()
    close_request()


class _Leftovers(WeakSet[Ledger]):
    """Releases ledgers as its thread ends.

    Under ASGI, Django closes nothing if the client leaves before the response or the body fails.
    But it gives each request a thread for its sync code, and always ends that.
    """

    def __del__(self) -> None:
        for ledger in self:
            ledger.release_in_background()


_THREAD = threading.local()


def watch(ledger: Ledger) -> None:
    vars(_THREAD).setdefault("leftovers", _Leftovers()).add(ledger)
