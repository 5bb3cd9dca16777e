"""The one path by which an awaited call reaches a store."""

from __future__ import annotations

from ._native import consume_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import ParamSpec, TypeVar

    from ._native import Decision
    from ._types import Items

    P = ParamSpec("P")
    T = TypeVar("T")


async def run(operation: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Answer at once: a local store takes less time than a turn of the event loop would."""
    return operation(*args, **kwargs)


async def consume_all_async(items: Items) -> Decision:
    """Await `consume_all`."""
    return await run(consume_all, items)
