"""The calls of an in-flight limiter."""

from __future__ import annotations

from . import _native
from ._acquisition import Acquisition
from ._lease import Lease
from ._native import Resource
from ._overrides import Overridable
from ._waiting import finish, finish_async

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._types import Duration, Key


class InFlightLimiter(_native.InFlightLimiter, Overridable):
    """Caps the work that goes on at once: each key may have `limit` leases.

    The library renews a lease by itself, for at most `max_hold`. So `lease`, the lease time, is
    only how long a dead or paused process keeps its slot. `store`, `shadow` and `on_error` are as
    for a `Limiter`.
    """

    __module__ = "sluicegate"

    def acquire(self, key: Key, timeout: Duration | None = 0, *, priority: int = 0) -> Lease:
        """Take one of the key's slots, sleeping up to `timeout` for one; `None` has no end.

        Within a process, a waiter with a higher `priority` goes first. Keep the lease for as long
        as the work lasts: collecting it frees the slot.
        """
        slot = Resource.slot(self, key, timeout, priority)
        return Lease(finish(slot), slot, self.name)

    def acquire_async(
        self, key: Key, timeout: Duration | None = 0, *, priority: int = 0
    ) -> Acquisition[Lease]:
        """Await `acquire`, or use this in `async with`. Cancelling it leaves no slot taken."""
        return Acquisition(self._acquire_async(key, timeout, priority))

    async def _acquire_async(self, key: Key, timeout: Duration | None, priority: int) -> Lease:
        slot = Resource.slot(self, key, timeout, priority)
        return Lease(await finish_async(slot), slot, self.name)
