"""What one request has been granted, from its first limit to its end."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._awaiting import perform
from .._native import Operation
from .._request_limit import Refusal

if TYPE_CHECKING:
    from collections.abc import Iterable

    from .._native import Admission, Decision, Resource

# The name of the decision on a request.
DECISION = "rate_limit"
SERVER_ERROR = 500


class RequestState:
    """A request's admissions, outermost first. Settling or releasing again does nothing."""

    __slots__ = ("__weakref__", "admissions", "permits")

    def __init__(self) -> None:
        self.admissions: list[Admission] = []
        self.permits: list[Resource] = []

    @property
    def is_open(self) -> bool:
        """Whether the request's status or its end matters."""
        return bool(self.permits)

    def enter(self, admission: Admission | None) -> Refusal | None:
        """Add an admission, and return its refusal if it has one."""
        if admission is None:
            return None
        self.admissions.append(admission)
        if admission.permit is not None:
            self.permits.append(admission.permit)
        return (refusal := admission.refusal) and Refusal(*refusal, admission.decision)

    def decision(self, outer: Decision | None = None) -> Decision | None:
        """Return the decision to put on the request: the innermost that was made."""
        decisions = (admission.decision for admission in reversed(self.admissions))
        return next((decision for decision in decisions if decision is not None), outer)

    def headers(self, present: Iterable[str]) -> list[tuple[str, str]]:
        """Return the headers to add. Those of a response, or an inner adapter, win."""
        ours = {name: value for it in self.admissions for name, value in it.headers}
        taken = {name.lower() for name in present} if ours else ()
        return [header for header in ours.items() if header[0].lower() not in taken]

    def settle(self, status: int) -> None:
        """Refund what a response with this status doesn't count for."""
        for permit in self.permits:
            Operation.settle(permit, status).run()

    async def settle_async(self, status: int) -> None:
        """Await `settle`."""
        for permit in self.permits:
            await perform(Operation.settle(permit, status))

    def abort(self) -> None:
        """Let the request count whatever its status, since its client is gone."""
        for permit in self.permits:
            Operation.abort(permit).start()

    def release(self) -> None:
        """Free the slots."""
        for permit in self.permits:
            Operation.release(permit).run()

    def release_in_background(self) -> None:
        """Free the slots without waiting for the network."""
        for permit in self.permits:
            Operation.release(permit).start()

    def fail(self, error: BaseException | None) -> None:
        """End a request that has no response. What is no `Exception` is an abort, not a failure."""
        if isinstance(error, Exception):
            self.settle(SERVER_ERROR)
        self.release()

    async def fail_async(self, error: BaseException) -> None:
        """Await `fail`. It doesn't suspend for a coroutine that is being cancelled or closed."""
        try:
            if isinstance(error, Exception):
                await self.settle_async(SERVER_ERROR)
        finally:
            self.release_in_background()
