"""A throttle for Django REST framework, which runs after its authentication."""

from __future__ import annotations

import dataclasses
import json
import re
from typing import TYPE_CHECKING, Any, ClassVar, cast

from rest_framework.exceptions import Throttled
from rest_framework.throttling import BaseThrottle

from ._errors import ConfigError
from ._web.django_calls import call
from ._web.django_requests import DJANGO, project_proxies, route
from ._web.django_responses import as_refusal, problem
from ._web.django_scope import AdapterScope
from ._web.policy import OPTIONS, Framework, Policy
from ._web.record import mark_failed, mark_succeeded

if TYPE_CHECKING:
    from django.http import HttpRequest, HttpResponseBase
    from rest_framework.request import Request
    from rest_framework.views import APIView
    from typing_extensions import Unpack

    from ._request_limit import Refusal
    from ._web.types import Limits, Options

__all__ = ["RateLimitThrottle", "mark_failed", "mark_succeeded"]

# A pattern's end, with the suffix that routers add for `/users/1.json`.
_ENDING = re.compile(
    r"(\\\.\(\?P<\w+>(\[a-z0-9\]\+|\([\w|]+\))\)|<drf_format_suffix\w*:\w+>)?(/\??)?\$?$"
)
_USAGE = "class PerUser(RateLimitThrottle, limits=limiter)"


class RateLimitThrottle(BaseThrottle):
    """The base of a throttle: `class PerUser(RateLimitThrottle, limits=limiter): ...`.

    The options are keywords of the class too, and a subclass inherits them. The default key is
    `user:PK`, or the client's if nobody is signed in. Functions take REST framework's request.
    `on_refused` returns a response, or raises. The decision is `request.rate_limit`,
    and the shadow results are `request.rate_limit_shadows`.

    A function finds the view in `request.parser_context["view"]`. With `per_route`, all formats
    count together, so `/orders/1.json` counts with `/orders/1/`.
    """

    _keywords: ClassVar[dict[str, Any]] = {}
    _policy: ClassVar[Policy[Request] | None] = None

    def __init_subclass__(
        cls,
        *,
        limits: Limits[Request] | None = None,
        **options: Unpack[Options[Request, HttpResponseBase, HttpResponseBase]],
    ) -> None:
        super().__init_subclass__()
        for name in vars(cls).keys() & {"limits", "rate", *OPTIONS}:
            raise ConfigError(f"{cls.__name__}.{name} would be ignored: write keywords, {_USAGE}")
        cls._keywords = cls._keywords | options | ({} if limits is None else {"limits": limits})
        keywords: dict[str, Any] = {"key": _user, "trusted_proxies": project_proxies()}
        keywords |= cls._keywords
        if "limits" not in keywords:
            raise ConfigError(f"{cls.__name__} has no limits: write {_USAGE}")
        cls._policy = Policy(_FRAMEWORK, keywords.pop("limits"), **keywords)

    def allow_request(self, request: Request, view: APIView) -> bool:
        """Raise `Throttled` for a refusal, so that the view's later throttles count nothing."""
        if (policy := self._policy) is None:
            raise ConfigError(f"RateLimitThrottle has no limits: list a subclass, {_USAGE}")
        watcher = _ViewWatcher(view, AdapterScope(request))
        if (refusal := watcher.scope.admit(policy, request)) is None:
            return True
        watcher.refusal = refusal
        if policy.on_refused is not None:
            watcher.own_response = as_refusal(call(policy.on_refused, request, refusal))
        raise _throttled(refusal)


class _ViewWatcher:
    """Gives a throttle the response, which it isn't shown. A view object serves one request."""

    def __init__(self, view: APIView, scope: AdapterScope) -> None:
        self.scope = scope
        self.refusal: Refusal | None = None
        self.own_response: HttpResponseBase | None = None
        self._handle_exception = view.handle_exception
        self._finalize_response = view.finalize_response
        vars(view).update(
            handle_exception=self.handle_exception, finalize_response=self.finalize_response
        )

    def handle_exception(self, exc: Exception) -> HttpResponseBase:
        try:
            response: HttpResponseBase = self.own_response or self._handle_exception(exc)
        except BaseException as error:
            self.scope.fail(error)
            raise
        if self.refusal is None:
            return response
        # A project whose exception handler has a format of its own keeps that.
        is_stock = getattr(response, "data", None) == {"detail": _throttled(self.refusal).detail}
        return problem(self.refusal) if is_stock and not self.own_response else as_refusal(response)

    def finalize_response(self, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            response = self._finalize_response(*args, **kwargs)
            self.scope.finish(response)
        except BaseException as error:
            self.scope.fail(error)
            raise
        return response


def _throttled(refusal: Refusal) -> Throttled:
    document = json.loads(refusal.body)
    error = Throttled(detail=document["detail"])
    vars(error).update(status_code=refusal.status, wait=document.get("retry_after"))
    return error


def _user(request: Request) -> str | None:
    return f"user:{request.user.pk}" if request.user and request.user.is_authenticated else None


def _route(request: HttpRequest) -> str | None:
    """All formats count together."""
    template = route(request)
    return template and (_ENDING.sub("", template) or "/")


_FRAMEWORK = cast("Framework[Request]", dataclasses.replace(DJANGO, route=_route))
