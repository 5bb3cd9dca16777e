"""The exceptions."""

from __future__ import annotations

from ._native import PanicException

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._native import Decision


class SluicegateError(Exception):
    """The base of this package's exceptions."""

    __module__ = "sluicegate"
    __slots__ = ()  # The layout of `BaseException`, so that it can take that one's place below.


class Bug(SluicegateError):
    """The native module panicked."""

    __slots__ = ()

    def __str__(self) -> str:
        return f"Sluicegate has a bug, please report it: {super().__str__()}"


# As pyo3 makes it, it passes `except Exception`, and so ends a server's worker instead of one
# request, and it can't be pickled. The class is this module's own: other extensions keep theirs.
PanicException.__bases__ = (Bug,)
PanicException.__module__ = "sluicegate._native"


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
