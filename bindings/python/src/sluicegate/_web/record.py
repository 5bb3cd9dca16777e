"""What all of a request's adapters know of it, even if they are for different frameworks."""

from __future__ import annotations

from collections.abc import MutableMapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .._errors import ConfigError

if TYPE_CHECKING:
    from .._native import Decision
    from .._reports import ShadowResult

# The statuses that stand for the two ends of an attempt.
SUCCEEDED = 200
FAILED = 400

_RECORD = "sluicegate.record"


@dataclass(slots=True)
class RequestRecord:
    """It is kept in the request's scope or environ."""

    applied: str = ""
    """What has been counted, for the next gate."""
    decision: Decision | None = None
    """The innermost that was made."""
    shadows: list[ShadowResult] = field(default_factory=list)
    """Every adapter adds to this one list, and puts it on its framework's request."""
    mark: int | None = None
    """The status that the handler has given in place of its response's."""
    has_failed: bool = False
    """Whether the framework has seen a failure that the status may not show."""
    is_closed: bool = False
    """Whether it has been answered. A scope or an environ that is used again is a new request."""


def scope_or_environ(request: object) -> MutableMapping[str, Any]:
    """Return the mapping that the server made for any framework's request."""
    found = request
    if not isinstance(request, dict):
        fields = (getattr(request, name, None) for name in ("scope", "META", "environ"))
        found = next((it for it in fields if isinstance(it, MutableMapping)), request)
    if not isinstance(found, MutableMapping):
        raise ConfigError(f"{request!r} is not a request, an ASGI scope or a WSGI environ")
    # a2wsgi keeps it there for a WSGI application that is mounted in an ASGI one.
    outer: MutableMapping[str, Any] = found.get("asgi.scope", found)
    return outer


def open_record(request: object) -> tuple[RequestRecord, bool]:
    """Return a request's record, and whether it is new."""
    fields = scope_or_environ(request)
    record: RequestRecord | None = fields.get(_RECORD)
    if record is not None and not record.is_closed:
        return record, False
    fields[_RECORD] = record = RequestRecord()
    return record, True


def mark_failed(request: object) -> None:
    """Say that this attempt has failed, whatever the response's status and `count` function say.

    Call it before the response starts. It does nothing on a request that has no limit.
    """
    if record := scope_or_environ(request).get(_RECORD):
        record.mark = FAILED


def mark_succeeded(request: object) -> None:
    """Say that this attempt has succeeded. See `mark_failed`."""
    if record := scope_or_environ(request).get(_RECORD):
        record.mark = SUCCEEDED


def note_failure(request: object) -> None:
    """Have a request count as failed, unless its handler says otherwise. This refunds nothing."""
    if record := scope_or_environ(request).get(_RECORD):
        record.has_failed = True
