"""Keeping a Django request's state, and releasing it however the request ends."""

from __future__ import annotations

import functools
import threading
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakSet

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponseBase

from .._errors import ConfigError
from .django_failures import CURRENT_RECORD, shows_failed_login
from .request_state import DECISION, SERVER_ERROR, SHADOWS, RequestState
from .responses import add_headers

if TYPE_CHECKING:
    from collections.abc import Callable

    from .._request_limit import Refusal
    from .policy import Policy

R = TypeVar("R")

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
        if self.is_outermost:
            request.META[_STATE] = RequestState(self.request)
        self.state: RequestState = request.META[_STATE]
        # Not a token: a coroutine that is collected ends in another context, where `reset` raises.
        self._outer_record = CURRENT_RECORD.get()
        CURRENT_RECORD.set(self.state.record)

    def admit(self, policy: Policy[R] | None, request: R) -> Refusal | None:
        """Apply the adapter's limits, if it has any."""
        was_open = self.state.is_open
        refusal = self.state.admit(policy, request) if policy else None
        if self._enter(was_open):
            _watch(self.state)
        return refusal

    async def admit_async(self, policy: Policy[R] | None, request: R) -> Refusal | None:
        """Await `admit`."""
        was_open = self.state.is_open
        refusal = await self.state.admit_async(policy, request) if policy else None
        if self._enter(was_open):
            await sync_to_async(_watch)(self.state)
        return refusal

    def _enter(self, was_open: bool) -> bool:
        """Put an admission on the request, and say whether the request's thread must watch it."""
        setattr(self.request, DECISION, self.state.record.decision)
        setattr(self.request, SHADOWS, self.state.record.shadows)
        if was_open or not self.state.is_open:
            return False
        # Django closes the request with whichever response is sent in the end.
        close = functools.partial(_close, self.state, self.request.close)
        self.request.close = close  # type: ignore[method-assign]
        return isinstance(self.request, ASGIRequest)

    def finish(self, response: object) -> None:
        """Add the headers, and settle the request."""
        if self._end():
            self.state.settle(*self._answer(response))

    async def finish_async(self, response: object) -> None:
        """Await `finish`."""
        if self._end():
            await self.state.settle_async(*self._answer(response))

    def fail(self, error: BaseException) -> None:
        """End a request that has no response."""
        if self._end():
            self.state.fail(error)

    async def fail_async(self, error: BaseException) -> None:
        """Await `fail`."""
        if self._end():
            await self.state.fail_async(error)

    def _end(self) -> bool:
        """Say whether it is for this adapter to settle the request."""
        if self.is_outermost:
            self.request.META.pop(_STATE, None)
            self.state.end_admitting()
            if CURRENT_RECORD.get() is self.state.record:
                CURRENT_RECORD.set(self._outer_record)
        return self.is_outermost

    def _answer(self, response: object) -> tuple[int, HttpResponseBase | None]:
        if not isinstance(response, HttpResponseBase):
            # Django has the better message for a view that returns no response.
            return SERVER_ERROR, None
        add_headers(response, self.state)
        self.state.record.has_failed |= shows_failed_login(response)
        return response.status_code, response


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


def _watch(state: RequestState) -> None:
    vars(_THREAD).setdefault("leftovers", _Leftovers()).add(state)
