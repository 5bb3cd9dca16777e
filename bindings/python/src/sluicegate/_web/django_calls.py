"""Calling a user's sync or async function from either kind of Django view."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any

from asgiref.sync import async_to_sync, iscoroutinefunction, sync_to_async

from .._decorator import is_async

if TYPE_CHECKING:
    from collections.abc import Callable


def is_awaited(function: object) -> bool:
    return iscoroutinefunction(function) or is_async(function)


def call(function: Callable[..., Any], *arguments: object) -> Any:
    return (async_to_sync(function) if is_awaited(function) else function)(*arguments)


async def call_async(function: Callable[..., Any], *arguments: object) -> Any:
    # A plain function may read `request.user`, which is a query that Django forbids on the loop.
    result = await (function if is_awaited(function) else sync_to_async(function))(*arguments)
    return await result if inspect.isawaitable(result) else result
