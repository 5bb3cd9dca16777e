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
    """A call to a function under `Limiter.limit` was refused. `decision` says why."""

    __module__ = "sluicegate"

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision

    def __str__(self) -> str:
        seconds = self.decision.retry_after
        advice = "no wait helps" if seconds is None else f"retry after {seconds} seconds"
        return f"the rate limit refused the call ({self.decision.reason}): {advice}"
