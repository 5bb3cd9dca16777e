"""Limiting a view whose decorator is above `@app.route`, which has registered it without one."""

from __future__ import annotations

import functools
import inspect
import traceback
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
    is_on_definition: bool
    """Whether it was written with `@`, and so is for every route among the view's decorators."""
    is_routed: bool = False
    """Whether an application has what it returned."""

    @property
    def covers_bare_view(self) -> bool:
        """After a plain call whose result has a route, a route to the bare view is deliberate."""
        return self.is_on_definition or not self.is_routed


_BY_VIEW: WeakKeyDictionary[View, list[_Decoration]] = WeakKeyDictionary()
_BY_RESULT: WeakKeyDictionary[View, _Decoration] = WeakKeyDictionary()
_PREPARED: WeakSet[Flask] = WeakSet()


def decorate(view: View, limit: Callable[[View], View]) -> View:
    """Return `limit(view)`, and remember that the view is meant to have that limit."""
    limited, decoration = limit(view), _Decoration(limit, _is_being_defined(view))
    _BY_RESULT[limited] = decoration
    for function in _functions(view):
        _BY_VIEW.setdefault(function, []).append(decoration)
    return limited


def limit_bare_views(app: Flask) -> None:
    """Give each view the limits that came after its route. No route is added after a request."""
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
            limited = decoration.limit(limited) if decoration.covers_bare_view else limited
        app.view_functions[endpoint] = limited
    _PREPARED.add(app)


def allow_limits_between_routes(app_class: type[Flask]) -> None:
    """Let a view with limits take the endpoint that a lower `@app.route` gave to it without them.

    Flask would take the two for different views of one name, and it has no hook for this.
    """
    add_url_rule = app_class.add_url_rule

    @functools.wraps(add_url_rule)
    def add(
        self: Flask,
        rule: str,
        endpoint: str | None = None,
        view_func: View | None = None,
        *args: Any,
        **options: Any,
    ) -> None:
        name = endpoint or getattr(view_func, "__name__", "")
        if view_func and _only_adds_limits(view_func, self.view_functions.get(name)):
            self.view_functions[name] = view_func
        add_url_rule(self, rule, endpoint, view_func, *args, **options)

    app_class.add_url_rule = add  # type: ignore[assignment,method-assign]


def _only_adds_limits(view: Any, registered: View | None) -> bool:
    while inspect.isfunction(view) and view in _BY_RESULT and _BY_RESULT[view].is_on_definition:
        if (view := vars(view)["__wrapped__"]) is registered:
            return True
    return False


def _is_being_defined(view: View) -> bool:
    """Say whether a caller is still in the view's `def` statement, applying its decorators."""
    code = getattr(inspect.unwrap(view), "__code__", None)
    if code is None:
        return False
    last_line = max((line or 0 for _, _, line in code.co_lines()), default=0)
    return any(
        frame.f_code.co_filename == code.co_filename and code.co_firstlineno <= line <= last_line
        for frame, line in traceback.walk_stack(inspect.currentframe())
        if line is not None
    )


def _functions(view: View) -> list[View]:
    """Return a view and all that it wraps, less any that is not a plain function."""
    wrappers: list[View] = []
    innermost = inspect.unwrap(view, stop=wrappers.append)
    return list(filter(inspect.isfunction, [*wrappers, innermost]))
