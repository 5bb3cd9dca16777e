"""Middleware and a view decorator for Django, under WSGI or ASGI."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, TypeVar, cast

from asgiref.sync import iscoroutinefunction, markcoroutinefunction, sync_to_async
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import LocalePrefixPattern, Resolver404, ResolverMatch, resolve
from django.utils import translation
from django.utils.module_loading import import_string

from ._errors import ConfigError
from ._native import Admission
from ._web.django_calls import call, call_async, is_awaited
from ._web.django_scope import AdapterScope, watch
from ._web.environ import addresses
from ._web.policy import Framework, Policy
from ._web.responses import unshared

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable

    from typing_extensions import Unpack

    from ._request_limit import Refusal
    from ._web.types import Limits, Options

__all__ = ["RateLimitMiddleware", "rate_limit"]

_View = TypeVar("_View", bound="Callable[..., Any]")

_IMPORTABLE = {"LIMITS", "KEY", "COST", "SKIP", "ON_REFUSED"}


class RateLimitMiddleware:
    """Limits every request as `settings.SLUICEGATE` says. The decision is `request.rate_limit`.

    That is a dict of `LIMITS` and the options of `rate_limit`, in capitals. If it is empty, this
    only gives decorated views their final responses.
    """

    sync_capable = True
    async_capable = True

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self.get_response = get_response
        self._policy = _read_settings()
        self._serve = _serve_async if iscoroutinefunction(get_response) else _serve
        if self._serve is _serve_async:
            markcoroutinefunction(self)

    def __call__(self, request: HttpRequest) -> HttpResponseBase | Awaitable[HttpResponseBase]:
        return self._serve(self._policy, request, lambda: self.get_response(request))


def rate_limit(
    limits: Limits[HttpRequest], **options: Unpack[Options[HttpRequest, HttpResponseBase]]
) -> Callable[[_View], _View]:
    """Return a decorator that limits a sync or an async view.

    Functions take the request, and may be sync or async with either kind of view. `on_refused`
    returns a response. The decision is `request.rate_limit`.
    """
    policy = Policy(_FRAMEWORK, limits, **options)

    def decorate(view: _View) -> _View:
        if isinstance(view, type):
            raise ConfigError(
                f"decorate {view.__name__}.as_view(), or use"
                ' @method_decorator(rate_limit(...), name="dispatch")'
            )

        def limited(request: HttpRequest, /, *args: object, **kwargs: object) -> object:
            return _serve(policy, request, lambda: view(request, *args, **kwargs))

        async def limited_async(request: HttpRequest, /, *args: object, **kwargs: object) -> object:
            return await _serve_async(policy, request, lambda: view(request, *args, **kwargs))

        # An async class's `dispatch`, which `method_decorator` binds, is a plain function.
        instance = getattr(getattr(view, "func", None), "__self__", None)
        awaits = is_awaited(view) or getattr(instance, "view_is_async", False)
        return cast("_View", functools.wraps(view)(limited_async if awaits else limited))

    return decorate


def _read_settings() -> Policy[HttpRequest] | None:
    given = getattr(settings, "SLUICEGATE", None)
    if not isinstance(given, dict) or (given and "LIMITS" not in given):
        raise ImproperlyConfigured(
            'RateLimitMiddleware needs a setting such as SLUICEGATE = {"LIMITS": limiter}'
        )
    try:
        options = {
            name.lower(): import_string(it) if name in _IMPORTABLE and isinstance(it, str) else it
            for name, it in given.items()
        }
        return Policy(_FRAMEWORK, options.pop("limits"), **options) if options else None
    except (ConfigError, ImportError) as error:
        raise ImproperlyConfigured(f"in settings.SLUICEGATE, {error}") from error


def _serve(
    policy: Policy[HttpRequest] | None, request: HttpRequest, view: Callable[[], Any]
) -> HttpResponseBase:
    scope = AdapterScope(request)
    try:
        admission = policy.admit(request) if policy else None
        refusal = scope.enter(admission)
        if scope.needs_watching:
            watch(scope.state)
        if refusal is None:
            response = view()
        elif policy and policy.on_refused:
            response = _checked(call(policy.on_refused, request, refusal))
        else:
            response = _problem(refusal)
        if scope.is_outermost:
            scope.state.settle(scope.answer(response))
    except BaseException as error:
        if scope.is_outermost:
            scope.state.fail(error)
        raise
    finally:
        scope.end()
    return cast("HttpResponseBase", response)


async def _serve_async(
    policy: Policy[HttpRequest] | None, request: HttpRequest, view: Callable[[], Any]
) -> HttpResponseBase:
    scope = AdapterScope(request)
    try:
        admission = await policy.admit_async(request) if policy else None
        refusal = scope.enter(admission)
        if scope.needs_watching:
            await sync_to_async(watch)(scope.state)
        if refusal is None:
            response = await view()
        elif policy and policy.on_refused:
            response = _checked(await call_async(policy.on_refused, request, refusal))
        else:
            response = _problem(refusal)
        if scope.is_outermost:
            await scope.state.settle_async(scope.answer(response))
    except BaseException as error:
        if scope.is_outermost:
            await scope.state.fail_async(error)
        raise
    finally:
        scope.end()
    return cast("HttpResponseBase", response)


def _problem(refusal: Refusal) -> HttpResponse:
    return HttpResponse(refusal.body, Admission.CONTENT_TYPE, refusal.status)


def _checked(response: object) -> HttpResponseBase:
    if not isinstance(response, HttpResponseBase):
        raise ConfigError(f"on_refused must return a response, not {response!r}")
    return unshared(response)


def _route(request: HttpRequest) -> str | None:
    try:
        match = request.resolver_match or _resolve(request)
    except Resolver404:
        return None
    if not match.tried:
        return "/" + match.route
    # `match.route` has the language's prefix and words, so each would have a limit of its own.
    patterns = [it.pattern for it in match.tried[-1]]
    with translation.override(settings.LANGUAGE_CODE):
        parts = [str(it) for it in patterns if not isinstance(it, LocalePrefixPattern)]
    return "/" + "".join(part.removeprefix("^") for part in parts)


def _resolve(request: HttpRequest) -> ResolverMatch:
    """Middleware runs before Django's own resolving."""
    # Before `LocaleMiddleware`, the thread still has the language of its last request.
    language = (
        getattr(request, "LANGUAGE_CODE", None)
        or translation.get_language_from_path(request.path_info)
        or settings.LANGUAGE_CODE
    )
    with translation.override(language):
        return resolve(request.path_info, getattr(request, "urlconf", None))


_FRAMEWORK = Framework[HttpRequest](lambda it: addresses(it.META), _route, call, call_async)
