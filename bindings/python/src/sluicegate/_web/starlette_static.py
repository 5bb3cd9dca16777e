"""Telling which requests Starlette's router will hand to `StaticFiles`. It imports no Starlette."""

from __future__ import annotations

import functools
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping

# An application may be its own `app`.
_MAX_LAYERS = 64


class StaticMounts:
    """Those of the router inside a middleware. Around `StaticFiles` itself, a limit is meant."""

    def __init__(self, app: object) -> None:
        self.app = app

    def serve(self, scope: Mapping[str, Any]) -> bool:
        """Say whether one of them will get this request."""
        # Most requests match no static mount, and then aren't routed twice.
        return _is_static(self._mounts, scope) and _is_static(_routes(self.app), scope)

    @functools.cached_property
    def _mounts(self) -> list[Any]:
        return list(filter(_has_files, _routes(self.app)))


def _layers(app: object) -> Iterator[object]:
    """Yield an application and what it wraps, which by custom is its `app`."""
    for _ in range(_MAX_LAYERS):
        yield app
        if (app := getattr(app, "app", None)) is None:
            return


def _is_a(app: object, module: str, name: str) -> bool:
    return isinstance(app, getattr(sys.modules.get(f"starlette.{module}"), name, ()))


def _routes(app: object) -> list[Any]:
    layer: Any
    for layer in _layers(app):
        if _is_a(layer, "routing", "Router") or _is_a(layer, "applications", "Starlette"):
            return list(layer.routes)
    return []


def _is_files(route: object) -> bool:
    return any(_is_a(layer, "staticfiles", "StaticFiles") for layer in _layers(route))


def _has_files(route: object) -> bool:
    return _is_files(route) or any(map(_has_files, _routes(route)))


def _is_static(routes: Iterable[Any], scope: Mapping[str, Any]) -> bool:
    for route in routes:
        # FastAPI keeps notes there on the route that it is running, which matching would disturb.
        trial = {name: value for name, value in scope.items() if name != "fastapi"}
        match, inner_scope = route.matches(trial)
        if match.name == "FULL":
            return _is_files(route) or _is_static(_routes(route), trial | inner_scope)
    return False
