"""The exceptions."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._native import Decision


class SluicegateError(Exception):
    """The base of this package's exceptions."""

    __module__ = "sluicegate"


class ConfigError(SluicegateError, ValueError):
    """A rule, a URL or an argument is wrong. Nothing was counted."""

    __module__ = "sluicegate"


class StoreError(SluicegateError):
    """The store failed."""

    __module__ = "sluicegate"


class LimitExceeded(SluicegateError):
    """A call under `Limiter.limit` was refused, or a refused lease was entered.

    `decision` says why. A lease's has the lease's fields, and no times or headers.
    """

    __module__ = "sluicegate"
    _is_for_lease = False

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision

    def __str__(self) -> str:
        if self._is_for_lease:
            return (
                f"the in-flight limit of {self.decision.limit} refused the call"
                f" ({self.decision.reason})"
            )
        seconds = self.decision.retry_after
        advice = "no wait helps" if seconds is None else f"retry after {seconds} seconds"
        return f"the rate limit refused the call ({self.decision.reason}): {advice}"
