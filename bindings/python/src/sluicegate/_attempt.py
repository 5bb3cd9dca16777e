"""Work that counts only if it fails, such as a login."""

from __future__ import annotations

from ._acquisition import Acquisition
from ._awaiting import perform
from ._native import Operation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from typing_extensions import Self

    from ._native import Admission, Decision
    from ._types import Items


class Attempt:
    """A try that is counted from its start, and refunded if it succeeds. It is true if allowed.

    It has failed if `with` or `async with` is left without `succeed`, or if it is collected. Only
    the first end does anything. Entering a refused attempt raises nothing, so test `allowed`.
    """

    __module__ = "sluicegate"
    __slots__ = ("__weakref__", "_decision", "_permit")

    def __init__(self, admission: Admission) -> None:
        """Attempts come from `Limiter.attempt` and `attempt_all`."""
        decision = admission.decision
        assert decision is not None
        self._decision = decision
        self._permit = admission.permit

    @property
    def allowed(self) -> bool:
        """Whether the work may go ahead. If not, nothing was counted."""
        return self._decision.allowed

    @property
    def decision(self) -> Decision:
        """Why, and what was left once the attempt had been counted."""
        return self._decision

    def succeed(self) -> None:
        """Give the cost back."""
        if ending := self._end(has_succeeded=True):
            ending.run()

    def fail(self) -> None:
        """Keep the cost. If that has used up a rule with `block=`, the block starts."""
        if ending := self._end(has_succeeded=False):
            ending.run()

    async def succeed_async(self) -> None:
        """Await `succeed`. It goes on if the task is cancelled."""
        if ending := self._end(has_succeeded=True):
            await perform(ending)

    async def fail_async(self) -> None:
        """Await `fail`. It goes on if the task is cancelled."""
        if ending := self._end(has_succeeded=False):
            await perform(ending)

    def _end(self, *, has_succeeded: bool) -> Operation[None] | None:
        """Hand the permit to an operation, so that no later end can overtake this one."""
        permit, self._permit = self._permit, None
        return None if permit is None else Operation.end_attempt(permit, has_succeeded)

    def __bool__(self) -> bool:
        return self._decision.allowed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.fail()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, *exception: object) -> None:
        if kind is not GeneratorExit:
            await self.fail_async()
        elif ending := self._end(has_succeeded=False):
            # A coroutine that is being closed may not suspend, and its loop may be gone.
            ending.start()

    def __repr__(self) -> str:
        return f"Attempt(allowed={self.allowed!r}, reason={self._decision.reason!r})"

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "cannot pickle or copy an attempt, because only its own process can end it:"
            " pass the limiter, and begin the attempt there"
        )


def attempt_all(items: Items) -> Attempt:
    """Begin one `Attempt` on the items of `consume_all`: on all of them, or on none."""
    return Attempt(Operation.attempt(items).run())


def attempt_all_async(items: Items) -> Acquisition[Attempt]:
    """Await `attempt_all`, or use this in `async with`. Cancelling it counts as a failure."""

    async def begin() -> Attempt:
        return Attempt(await perform(Operation.attempt(items)))

    return Acquisition(begin())
