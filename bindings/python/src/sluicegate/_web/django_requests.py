"""Reading a Django request: its client and its route."""

from __future__ import annotations

from typing import TYPE_CHECKING

from django.conf import settings
from django.http import HttpRequest
from django.urls import LocalePrefixPattern, Resolver404, ResolverMatch, resolve
from django.utils import translation

from .django_calls import call, call_async
from .incoming import environ_addresses, environ_is_preflight
from .policy import Framework

if TYPE_CHECKING:
    from .._types import Addresses, Proxies

_STATIC_VIEWS = {"django.views.static", "django.contrib.staticfiles.views"}


def project_proxies() -> Proxies | None:
    """Return the middleware's trusted proxies, which are the default for the other adapters."""
    given = getattr(settings, "SLUICEGATE", None) if settings.configured else None
    return given.get("TRUSTED_PROXIES") if isinstance(given, dict) else None


def is_preflight(request: HttpRequest) -> bool:
    return environ_is_preflight(request.META)


def is_static(request: HttpRequest) -> bool:
    """Say whether Django's own view will serve this request from `STATIC_URL`."""
    if not (settings.STATIC_URL and request.path.startswith(settings.STATIC_URL)):
        return False
    match = _match(request)
    return match is not None and getattr(match.func, "__module__", None) in _STATIC_VIEWS


def route(request: HttpRequest) -> str | None:
    if (match := _match(request)) is None:
        return None
    if not match.tried:
        return "/" + match.route
    # `match.route` has the language's prefix and words, so each would have a limit of its own.
    patterns = [it.pattern for it in match.tried[-1]]
    with translation.override(settings.LANGUAGE_CODE):
        parts = [str(it) for it in patterns if not isinstance(it, LocalePrefixPattern)]
    return "/" + "".join(part.removeprefix("^") for part in parts)


def _match(request: HttpRequest) -> ResolverMatch | None:
    """Middleware runs before Django's own resolving."""
    if request.resolver_match:
        return request.resolver_match
    # Before `LocaleMiddleware`, the thread still has the language of its last request.
    language = (
        getattr(request, "LANGUAGE_CODE", None)
        or translation.get_language_from_path(request.path_info)
        or settings.LANGUAGE_CODE
    )
    try:
        with translation.override(language):
            return resolve(request.path_info, getattr(request, "urlconf", None))
    except Resolver404:
        return None


def _addresses(request: HttpRequest) -> Addresses:
    peer, forwarded_for, forwarded, client = environ_addresses(request.META, request)
    # Django has no proxy setting, so REST framework's holds for the whole project.
    proxies = getattr(settings, "REST_FRAMEWORK", {}).get("NUM_PROXIES")
    if proxies and forwarded_for:
        client = str(forwarded_for).split(",")[-proxies:][0]
    return peer, forwarded_for, forwarded, client


DJANGO = Framework[HttpRequest](_addresses, is_preflight, route, call, call_async)
