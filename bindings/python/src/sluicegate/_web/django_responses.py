"""The responses with which Django's adapters refuse a request."""

from __future__ import annotations

from typing import TYPE_CHECKING

from django.http import HttpResponse, HttpResponseBase
from django.http.response import ResponseHeaders

from .._errors import ConfigError
from .._native import Admission
from .request_state import EXPOSE_HEADERS
from .responses import merge_names, unshared

if TYPE_CHECKING:
    from .._request_limit import Refusal


class _RefusalHeaders(ResponseHeaders):
    """django-cors-headers sets its own list of exposed headers, which would hide Retry-After."""

    def __setitem__(self, name: str, value: str | bytes | int) -> None:
        if name.lower() == EXPOSE_HEADERS.lower():
            value = merge_names(self.get(name, ""), str(value))
        super().__setitem__(name, value)


def problem(refusal: Refusal) -> HttpResponseBase:
    """Return the usual refusal."""
    return as_refusal(HttpResponse(refusal.body, Admission.CONTENT_TYPE, refusal.status))


def as_refusal(response: object) -> HttpResponseBase:
    """Return a copy that may be given this request's headers."""
    if not isinstance(response, HttpResponseBase):
        raise ConfigError(f"on_refused must return a response, not {response!r}")
    copied = unshared(response)
    copied.headers = _RefusalHeaders(dict(copied.headers))
    return copied
