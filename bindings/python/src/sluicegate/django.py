"""Middleware and a view decorator for Django, under WSGI or ASGI."""

from __future__ import annotations

import dataclasses
import functools
from typing import TYPE_CHECKING, Any, TypeVar, cast

from asgiref.sync import iscoroutinefunction, markcoroutinefunction
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, HttpResponseBase
from django.utils.module_loading import import_string

from ._errors import ConfigError
from ._web.django_calls import call, call_async, is_awaited
from ._web.django_requests import DJANGO, is_preflight, is_static, project_proxies
from ._web.django_responses import as_refusal, problem
from ._web.django_scope import AdapterScope
from ._web.policy import Policy
from ._web.record import mark_failed, mark_succeeded

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable

    from typing_extensions import Unpack

    from ._web.types import Limits, Options

__all__ = ["RateLimitMiddleware", "mark_failed", "mark_succeeded", "rate_limit"]

_View = TypeVar("_View", bound="Callable[..., Any]")

_IMPORTABLE = {"LIMITS", "KEY", "COST", "SKIP", "ON_REFUSED"}
_WHOLE_SITE = dataclasses.replace(DJANGO, is_exempt=lambda it: is_preflight(it) or is_static(it))


class RateLimitMiddleware:
    """Limits every request, less static files, as `settings.SLUICEGATE` says.

    That is a dict of `LIMITS` and the options of `rate_limit`, in capitals. If it is empty, this
    only gives decorated views their final responses. The decision is `request.rate_limit`,
    and the shadow results are `request.rate_limit_shadows`.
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
    limits: Limits[HttpRequest],
    **options: Unpack[Options[HttpRequest, HttpResponseBase, HttpResponseBase]],
) -> Callable[[_View], _View]:
    """Return a decorator that limits a sync or an async view.

    Functions take the request, and may be sync or async with either kind of view. `on_refused`
    returns a response. The decision is `request.rate_limit`,
    and the shadow results are `request.rate_limit_shadows`.

    For `per_route`, the template is the URL pattern after a slash, such as `/shop/<int:id>`. All
    languages count together: the template has no prefix from `i18n_patterns`, and a translated
    pattern is in the language of `LANGUAGE_CODE`.

    An in-flight slot is freed when Django closes the request. In a test with `RequestFactory`,
    call `request.close()`.
    """
    options.setdefault("trusted_proxies", project_proxies())
    policy = Policy(DJANGO, limits, **options)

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
        options = {name.lower(): _imported(name, value) for name, value in given.items()}
        return Policy(_WHOLE_SITE, options.pop("limits"), **options) if options else None
    except (ConfigError, ImportError) as error:
        raise ImproperlyConfigured(f"in settings.SLUICEGATE, {error}") from error


def _imported(name: str, value: Any) -> Any:
    # COUNT is a word or a path.
    is_path = isinstance(value, str) and (name in _IMPORTABLE or (name == "COUNT" and "." in value))
    return import_string(value) if is_path else value


def _serve(
    policy: Policy[HttpRequest] | None, request: HttpRequest, view: Callable[[], Any]
) -> HttpResponseBase:
    scope = AdapterScope(request)
    try:
        if (refusal := scope.admit(policy, request)) is None:
            response = view()
        elif policy and policy.on_refused:
            response = as_refusal(call(policy.on_refused, request, refusal))
        else:
            response = problem(refusal)
        scope.finish(response)
    except BaseException as error:
        scope.fail(error)
        raise
    return cast("HttpResponseBase", response)


async def _serve_async(
    policy: Policy[HttpRequest] | None, request: HttpRequest, view: Callable[[], Any]
) -> HttpResponseBase:
    scope = AdapterScope(request)
    try:
        if (refusal := await scope.admit_async(policy, request)) is None:
            response = await view()
        elif policy and policy.on_refused:
            response = as_refusal(await call_async(policy.on_refused, request, refusal))
        else:
            response = problem(refusal)
        await scope.finish_async(response)
    except BaseException as error:
        await scope.fail_async(error)
        raise
    return cast("HttpResponseBase", response)
