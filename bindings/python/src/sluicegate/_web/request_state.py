"""What one request has been granted, from its first limit to its end."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from .._awaiting import perform
from .._native import Operation
from .._request_limit import Refusal
from .._waiting import finish_async
from .record import FAILED, open_record

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Iterable

    from .._native import Admission, Resource
    from .policy import Policy

R = TypeVar("R")

# The names of the decision and the shadow results on a request.
DECISION = "rate_limit"
SHADOWS = "rate_limit_shadows"
EXPOSE_HEADERS = "Access-Control-Expose-Headers"
SERVER_ERROR = 500


class Grant(NamedTuple):
    """A permit, and what is needed to say whether a response counts for it."""

    permit: Resource
    policy: Policy[Any]
    request: object


class RequestState:
    """A request's admissions by one framework's adapters, outermost first.

    Settling or releasing again does nothing.
    """

    __slots__ = ("__weakref__", "admissions", "grants", "owns_record", "record")

    def __init__(self, request: object) -> None:
        self.record, self.owns_record = open_record(request)
        self.admissions: list[Admission] = []
        self.grants: list[Grant] = []

    @property
    def is_open(self) -> bool:
        """Whether the request's status or its end matters."""
        return bool(self.grants)

    def admit(self, policy: Policy[R], request: R) -> Refusal | None:
        """Apply an adapter's limits, and return the refusal if there is one."""
        return self._enter(policy.admit(request, self.record), policy, request)

    async def admit_async(
        self,
        policy: Policy[R],
        request: R,
        hold: Callable[[Resource], Awaitable[Admission]] = finish_async,
    ) -> Refusal | None:
        """Await `admit`. `hold` steps a permit to the end of its delay."""
        admission = await policy.admit_async(request, self.record, hold)
        return self._enter(admission, policy, request)

    def _enter(self, admission: Admission | None, policy: Policy[R], request: R) -> Refusal | None:
        if admission is None:
            return None
        self.admissions.append(admission)
        if admission.permit is not None:
            self.grants.append(Grant(admission.permit, policy, request))
        if (decision := admission.decision) is not None:
            self.record.decision = decision
        if (refusal := admission.refusal) is not None:
            return Refusal(*refusal, decision)
        self.record.applied = admission.applied
        return None

    def end_admitting(self) -> None:
        """Say that the request will meet no more limits, unless an adapter outside this has any."""
        self.record.is_closed |= self.owns_record

    def headers(self, present: Iterable[str]) -> list[tuple[str, str]]:
        """Return the headers to add. Those of a response, or an inner adapter, win.

        An inner adapter's describe whichever limit so far has the least left.
        The exception is `EXPOSE_HEADERS`, whose names are in addition to any that are there.
        """
        ours = {name: value for it in self.admissions for name, value in it.headers}
        taken = {name.lower() for name in present} - {EXPOSE_HEADERS.lower()} if ours else ()
        return [header for header in ours.items() if header[0].lower() not in taken]

    def settle(self, status: int, response: object = None) -> None:
        """Refund what this response doesn't count for. An exception has only a status."""
        for permit, policy, request in self.grants:
            outcome = self._outcome(policy) or policy.judge(request, response) or status
            Operation.settle(permit, outcome).run()

    async def settle_async(self, status: int, response: object = None) -> None:
        """Await `settle`."""
        for permit, policy, request in self.grants:
            outcome = self._outcome(policy) or await policy.judge_async(request, response) or status
            await perform(Operation.settle(permit, outcome))

    def _outcome(self, policy: Policy[Any]) -> int | None:
        """Return the status that stands for the response's, if the request has been given one."""
        is_failure = self.record.has_failed and policy.count != "successful"
        return self.record.mark or (FAILED if is_failure else None)

    def abort(self) -> None:
        """Let the request count whatever its status, since its client is gone."""
        for grant in self.grants:
            Operation.abort(grant.permit).start()

    def release(self) -> None:
        """Free the slots."""
        while self.grants:
            Operation.release(self.grants.pop().permit).run()

    async def release_async(self) -> None:
        """Await `release`."""
        while self.grants:
            await perform(Operation.release(self.grants.pop().permit))

    def release_in_background(self) -> None:
        """Free the slots without waiting for the network."""
        while self.grants:
            Operation.release(self.grants.pop().permit).start()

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
                await self.release_async()
        finally:
            self.release_in_background()
