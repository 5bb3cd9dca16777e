"""What `acquire_async` returns."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Coroutine, Generator
    from typing import Any

    from ._lease import Lease

    LeaseCoroutine = Coroutine[Any, Any, Lease]
else:
    # Its methods are enough to make it a `Coroutine`, and so fit for `asyncio.create_task`.
    LeaseCoroutine = object


class Acquisition(LeaseCoroutine):
    """A coroutine that gives a lease. `async with` awaits it and enters the lease."""

    __slots__ = ("_coroutine", "_lease")

    def __init__(self, coroutine: LeaseCoroutine) -> None:
        self._coroutine = coroutine

    def __await__(self) -> Generator[Any, None, Lease]:
        return self._coroutine.__await__()

    def send(self, value: Any, /) -> Any:
        return self._coroutine.send(value)

    def throw(self, *exception: Any) -> Any:
        return self._coroutine.throw(*exception)

    def close(self) -> None:
        self._coroutine.close()

    async def __aenter__(self) -> Lease:
        self._lease = await self._coroutine
        return await self._lease.__aenter__()

    async def __aexit__(self, *exception: object) -> None:
        await self._lease.__aexit__(*exception)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            # Whatever inspects a task reads its coroutine's `cr_frame` and the like.
            return getattr(object.__getattribute__(self, "_coroutine"), name)
