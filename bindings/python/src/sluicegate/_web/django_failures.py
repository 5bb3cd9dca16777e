"""Failures that a Django response's status doesn't show, such as a wrong password's 200."""

from __future__ import annotations

from contextvars import ContextVar
from typing import TYPE_CHECKING

from django.contrib.auth.signals import user_login_failed
from django.core.signals import got_request_exception
from django.dispatch import receiver

from .record import note_failure

if TYPE_CHECKING:
    from django.http import HttpResponseBase

    from .record import RequestRecord

# Of the request that this thread or task is serving under a limit.
CURRENT_RECORD: ContextVar[RequestRecord | None] = ContextVar("sluicegate.record", default=None)


@receiver([user_login_failed, got_request_exception])
def _on_failure(request: object = None, **_: object) -> None:
    # `authenticate` passes on whatever it is given, which is often nothing.
    if isinstance(getattr(request, "META", None), dict):
        note_failure(request)
    elif record := CURRENT_RECORD.get():
        record.has_failed = True


def shows_failed_login(response: HttpResponseBase) -> bool:
    """There is no signal for a right password of someone who isn't let in, as by the admin."""
    context = getattr(response, "context_data", None)
    form = context.get("form") if isinstance(context, dict) else None
    return form is not None and hasattr(form, "confirm_login_allowed") and bool(form.errors)
