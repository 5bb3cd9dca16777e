"""The answer to a request for a slot."""

from __future__ import annotations

from ._awaiting import send
from ._errors import LimitExceeded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from typing_extensions import Self

    from ._native import Claim


class Lease:
    """Whether work may go ahead, and the slot that it holds. It is true when it is allowed.

    The library renews it until it is released, or collected, or the program exits. `with` and
    `async with` release it, and raise `LimitExceeded` for one that was refused.
    """

    __module__ = "sluicegate"
    __slots__ = ("__weakref__", "_claim")

    def __init__(self, claim: Claim) -> None:
        """Leases come from `InFlightLimiter.acquire`."""
        self._claim = claim

    @property
    def allowed(self) -> bool:
        """Whether the work may go ahead: the reason is `ok`, or the limiter is in shadow mode."""
        return self._claim.allowed

    @property
    def reason(self) -> str:
        """Why: `ok`, `limited`, `too_large` for a limit of 0, `store_error`, or one added later."""
        return self._claim.reason

    @property
    def limit(self) -> int:
        """The limiter's limit."""
        return self._claim.limit

    @property
    def remaining(self) -> int:
        """The key's free slots after the call."""
        return self._claim.remaining

    @property
    def degraded(self) -> bool:
        """Whether the store failed, so that the answer came from `on_error`."""
        return self._claim.degraded

    def renew(self) -> bool:
        """Start the lease time afresh. False if it was refused or released, or has run out."""
        return self._claim.renew()

    def release(self) -> None:
        """Free the slot. Doing so twice, late, or for a refused lease does nothing."""
        self._claim.release()

    async def renew_async(self) -> bool:
        """Await `renew`."""
        if self._claim.is_remote:
            return await send(self._claim.request_renewal())
        return self.renew()

    async def release_async(self) -> None:
        """Await `release`. It goes on if the task is cancelled."""
        if self._claim.is_remote:
            return await send(self._claim.request_release())
        return self.release()

    def __bool__(self) -> bool:
        return self._claim.allowed

    def __enter__(self) -> Self:
        if self._claim.allowed:
            return self
        raise refusal(self._claim)

    def __exit__(self, *exception: object) -> None:
        self._claim.release()

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, *exception: object) -> None:
        if kind is GeneratorExit:
            # A coroutine that is being closed may not suspend, and its loop may be gone.
            self._claim.release_in_background()
        else:
            await self.release_async()

    def __repr__(self) -> str:
        names = ["allowed", "reason", "limit", "remaining", "degraded"]
        return f"Lease({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "cannot pickle or copy a lease, because only its own process can release it:"
            " pass the limiter, and acquire there"
        )


def refusal(claim: Claim) -> LimitExceeded:
    """Return the exception for entering a refused lease."""
    error = LimitExceeded(claim.decision())
    error._is_for_lease = True
    return error
