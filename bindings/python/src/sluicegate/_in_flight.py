"""Waiting for a slot on Python's own timers, so that Ctrl-C and cancellation work as usual."""

from __future__ import annotations

import time

from . import _native
from ._acquisition import Acquisition
from ._awaiting import send
from ._exit import free_at_exit
from ._lease import Lease
from ._native import Claim
from ._waiting import sleep

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._types import Duration, Key


class InFlightLimiter(_native.InFlightLimiter):
    """Caps the work that goes on at once: each key may have `limit` leases.

    The library renews a lease by itself, for at most `max_hold`. So `lease`, the lease time, is
    only how long a dead or paused process keeps its slot. `store`, `shadow` and `on_error` are as
    for a `Limiter`.
    """

    __module__ = "sluicegate"

    def acquire(self, key: Key, timeout: Duration | None = 0) -> Lease:
        """Take one of the key's slots, sleeping up to `timeout` for one; `None` has no end.

        Keep the lease for as long as the work lasts: collecting it frees the slot.
        """
        claim = self._claim(key, timeout)
        try:
            while (seconds := claim.step()) is not None:
                time.sleep(seconds)
            return Lease(claim)
        except BaseException:
            # Ctrl-C may follow the step that got a slot, which the traceback would then keep.
            claim.release()
            raise

    def acquire_async(self, key: Key, timeout: Duration | None = 0) -> Acquisition:
        """Await `acquire`, or use this in `async with`. Cancelling it leaves no slot taken."""
        return Acquisition(self._acquire_async(key, timeout))

    async def _acquire_async(self, key: Key, timeout: Duration | None) -> Lease:
        claim = self._claim(key, timeout)
        try:
            while True:
                seconds = await send(claim.request_step()) if claim.is_remote else claim.step()
                if seconds is None:
                    return Lease(claim)
                await sleep(seconds)
        except BaseException:
            claim.release_in_background()
            raise

    def _claim(self, key: Key, timeout: Duration | None) -> Claim:
        claim = Claim(self, key, timeout)
        free_at_exit(claim)
        return claim
