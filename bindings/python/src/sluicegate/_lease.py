"""The answer to a request for a slot."""

from __future__ import annotations

from ._awaiting import perform
from ._errors import LimitExceeded
from ._native import Operation, name_lease

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from typing_extensions import Self

    from ._native import Decision, Resource


class Lease:
    """Whether work may go ahead, and the slot that it holds. It is true when it is allowed.

    The library renews it until it is released, or collected, or the program exits. `with` and
    `async with` release it, and raise `LimitExceeded` for one that was refused. Renewal needs
    neither the GIL nor the event loop. A lease can't be pickled or copied.

    At exit, an `atexit` function releases all leases, and waits up to 2 seconds for remote stores.
    Functions that you register after importing `sluicegate` run before it. After `os._exit` or a
    fatal signal, the slot is free at once on `shared://`, and otherwise after the lease time.
    """

    __module__ = "sluicegate"
    __slots__ = ("__weakref__", "_fields", "_limiter", "_slot")

    def __init__(self, fields: Decision, slot: Resource, limiter: str) -> None:
        """Leases come from `InFlightLimiter.acquire`."""
        self._fields = fields
        self._slot = slot
        self._limiter = limiter

    @property
    def allowed(self) -> bool:
        """Whether the work may go ahead: the reason is `ok`, or the limiter is in shadow mode."""
        return self._fields.allowed

    @property
    def reason(self) -> str:
        """Why: `ok`, `limited`, `too_large` for a limit of 0, `store_error`, or one added later."""
        return self._fields.reason

    @property
    def limiter(self) -> str:
        """The name of the limiter that answered."""
        return self._limiter

    @property
    def limit(self) -> int:
        """The key's limit: the limiter's, or an override's."""
        return self._fields.limit

    @property
    def remaining(self) -> int:
        """The key's free slots after the call."""
        return self._fields.remaining

    @property
    def degraded(self) -> bool:
        """Whether the store failed, so that the answer came from `on_error`."""
        return self._fields.degraded

    def renew(self) -> bool:
        """Start the lease time afresh. False if it was refused or released, or has run out."""
        return Operation.renew(self._slot).run()

    def release(self) -> None:
        """Free the slot. Doing so twice, late, or for a refused lease does nothing."""
        Operation.release(self._slot).run()

    async def renew_async(self) -> bool:
        """Await `renew`."""
        return await perform(Operation.renew(self._slot))

    async def release_async(self) -> None:
        """Await `release`. It goes on if the task is cancelled."""
        await perform(Operation.release(self._slot))

    def __bool__(self) -> bool:
        return self._fields.allowed

    def __enter__(self) -> Self:
        if self._fields.allowed:
            return self
        raise refusal(name_lease(self._fields, self.limiter))

    def __exit__(self, *exception: object) -> None:
        Operation.release(self._slot).run()

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, *exception: object) -> None:
        if kind is GeneratorExit:
            # A coroutine that is being closed may not suspend, and its loop may be gone.
            Operation.release(self._slot).start()
        else:
            await self.release_async()

    def __repr__(self) -> str:
        names = ["allowed", "reason", "limit", "remaining", "degraded", "limiter"]
        return f"Lease({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "cannot pickle or copy a lease, because only its own process can release it:"
            " pass the limiter, and acquire there"
        )


def refusal(fields: Decision) -> LimitExceeded:
    """Return the exception for entering a refused lease."""
    error = LimitExceeded(fields)
    error._is_for_lease = True
    return error
