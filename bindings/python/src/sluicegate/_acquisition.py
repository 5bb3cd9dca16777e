"""What `acquire_async` and `attempt_async` return."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Coroutine, Generator
    from typing import Any, TypeVar

    from ._attempt import Attempt
    from ._lease import Lease

    T = TypeVar("T", bound=Lease | Attempt)
else:

    class Coroutine:
        """Saves an import. An acquisition's own methods make it fit for `asyncio.create_task`."""

        __slots__ = ()

        def __class_getitem__(cls, _: object) -> type:
            return cls


class Acquisition(Coroutine["Any", "Any", "T"]):
    """A coroutine that gives a lease or an attempt. `async with` awaits it and enters that."""

    __slots__ = ("_coroutine", "_result")

    def __init__(self, coroutine: Coroutine[Any, Any, T]) -> None:
        self._coroutine = coroutine

    def __await__(self) -> Generator[Any, None, T]:
        return self._coroutine.__await__()

    def send(self, value: Any, /) -> Any:
        return self._coroutine.send(value)

    def throw(self, *exception: Any) -> Any:
        return self._coroutine.throw(*exception)

    def close(self) -> None:
        self._coroutine.close()

    async def __aenter__(self) -> T:
        self._result = await self._coroutine
        await self._result.__aenter__()
        return self._result

    async def __aexit__(self, *exception: object) -> None:
        await self._result.__aexit__(*exception)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            # Whatever inspects a task reads its coroutine's `cr_frame` and the like.
            return getattr(object.__getattribute__(self, "_coroutine"), name)
