"""Refusing a dependency that is written as a decorator, which would limit nothing."""

from __future__ import annotations

import functools
from types import MethodType
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .._errors import ConfigError

if TYPE_CHECKING:
    from collections.abc import Callable

F = TypeVar("F", bound="Callable[..., Any]")


class _CheckedFunction(functools.partial[Any]):
    """An async function that checks its argument when it is called, not when it is awaited.

    FastAPI awaits only a coroutine function, and `inspect` takes a `partial` of one for one.
    """

    def __call__(self, instance: object, /, request: object) -> Any:
        if callable(request):
            raise ConfigError(
                "RateLimit is a dependency, and as a decorator it would not limit"
                f" {getattr(request, '__name__', request)}:"
                " write @app.get(path, dependencies=[Depends(RateLimit(...))])"
            )
        return self.func(instance, request)


class _Method:
    """Binds a callable. With a `__get__` of its own, `inspect` would take that for a built-in."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        return self.function if instance is None else MethodType(self.function, instance)


def not_a_decorator(method: F) -> F:
    """Have an async `__call__` raise at once if it is given a function in place of a request."""
    return cast("F", _Method(_CheckedFunction(method)))
