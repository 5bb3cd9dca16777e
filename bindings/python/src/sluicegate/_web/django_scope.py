"""Keeping a Django request's state, and releasing it however the request ends."""

from __future__ import annotations

import functools
import threading
from typing import TYPE_CHECKING
from weakref import WeakSet

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponseBase

from .._errors import ConfigError
from .request_state import DECISION, SERVER_ERROR, RequestState
from .responses import add_headers

if TYPE_CHECKING:
    from collections.abc import Callable

    from .._native import Admission
    from .._request_limit import Refusal

_STATE = "sluicegate.django"


class AdapterScope:
    """One adapter's part in a request. The outermost sees the latest response, so acts for all."""

    def __init__(self, request: HttpRequest) -> None:
        if not hasattr(request, "META"):
            raise ConfigError(
                f"a view takes a request, not {request!r}:"
                " on a method, write @method_decorator(rate_limit(...))"
            )
        # Django REST framework wraps the request that Django will close.
        self.request: HttpRequest = getattr(request, "_request", request)
        self.is_outermost = _STATE not in request.META
        self.state: RequestState = request.META.setdefault(_STATE, RequestState())
        self.needs_watching = False

    def enter(self, admission: Admission | None) -> Refusal | None:
        refusal = self.state.enter(admission)
        setattr(self.request, DECISION, self.state.decision())
        if admission is not None and admission.permit is not None:
            # Django closes the request with whichever response is sent in the end.
            close = functools.partial(_close, self.state, self.request.close)
            self.request.close = close  # type: ignore[method-assign]
            self.needs_watching = isinstance(self.request, ASGIRequest)
        return refusal

    def answer(self, response: object) -> int:
        """Add the headers, and return the status."""
        if not isinstance(response, HttpResponseBase):
            # Django has the better message for a view that returns no response.
            return SERVER_ERROR
        add_headers(response, self.state)
        return response.status_code

    def end(self) -> None:
        if self.is_outermost:
            self.request.META.pop(_STATE, None)


def _close(state: RequestState, close_request: Callable[[], None]) -> None:
    state.release()
    close_request()


class _Leftovers(WeakSet[RequestState]):
    """Releases requests' permits as its thread ends.

    Under ASGI, Django closes nothing if the client leaves before the response or the body fails.
    But it gives each request a thread for its sync code, and always ends that.
    """

    def __del__(self) -> None:
        for state in self:
            state.release_in_background()


_THREAD = threading.local()


def watch(state: RequestState) -> None:
    vars(_THREAD).setdefault("leftovers", _Leftovers()).add(state)
