"""Limiting a view whose decorator is above `@app.route`, which has registered it without one."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias
from weakref import WeakKeyDictionary, WeakSet

if TYPE_CHECKING:
    from collections.abc import Callable

    from flask import Flask

    View: TypeAlias = Callable[..., Any]


@dataclass
class _Decoration:
    """One use of a decorator."""

    limit: Callable[[View], View]
    is_routed: bool = False
    """Whether an application has what it returned. A route to the bare view is then deliberate."""


_BY_VIEW: WeakKeyDictionary[View, list[_Decoration]] = WeakKeyDictionary()
_BY_RESULT: WeakKeyDictionary[View, _Decoration] = WeakKeyDictionary()
_PREPARED: WeakSet[Flask] = WeakSet()


def decorate(view: View, limit: Callable[[View], View]) -> View:
    """Return `limit(view)`, and remember that the view is meant to have that limit."""
    limited, decoration = limit(view), _Decoration(limit)
    _BY_RESULT[limited] = decoration
    for function in _functions(view):
        _BY_VIEW.setdefault(function, []).append(decoration)
    return limited


def limit_bare_views(app: Flask) -> None:
    """Give each view the limits that no route leads to. No route is added after a request."""
    if app in _PREPARED:
        return
    views = dict(app.view_functions)
    for view in views.values():
        for function in _functions(view):
            if function in _BY_RESULT:
                _BY_RESULT[function].is_routed = True
    for endpoint, view in views.items():
        limited = view
        for decoration in _BY_VIEW.get(view, ()) if inspect.isfunction(view) else ():
            limited = limited if decoration.is_routed else decoration.limit(limited)
        app.view_functions[endpoint] = limited
    _PREPARED.add(app)


def _functions(view: View) -> list[View]:
    """Return a view and all that it wraps, less any that is not a plain function."""
    wrappers: list[View] = []
    innermost = inspect.unwrap(view, stop=wrappers.append)
    return list(filter(inspect.isfunction, [*wrappers, innermost]))
