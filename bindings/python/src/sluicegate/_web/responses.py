"""Flask's and Django's responses, of which an application may give one to many requests."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

from .request_state import EXPOSE_HEADERS

if TYPE_CHECKING:
    from .request_state import RequestState

T = TypeVar("T")

# On a response: the names of the headers that it has from us.
ADDED = "_sluicegate_headers"


def add_headers(response: Any, state: RequestState) -> None:
    """Give a response this request's headers, in place of any that an earlier request left."""
    earlier: frozenset[str] = getattr(response, ADDED, frozenset())
    ours = dict(state.headers(name for name, _ in response.headers.items() if name not in earlier))
    if exposed := ours.pop(EXPOSE_HEADERS, None):
        headers = response.headers.items()
        theirs = [value for name, value in headers if name.lower() == EXPOSE_HEADERS.lower()]
        response.headers[EXPOSE_HEADERS] = merge_names(*theirs, exposed)
    if ours or earlier:
        setattr(response, ADDED, earlier.union(ours))
    for name in earlier.difference(ours):
        del response.headers[name]
    for name, value in ours.items():
        response.headers[name] = value


def merge_names(*lists: str) -> str:
    """Join lists of header names, with each name once."""
    names = (name.strip() for name in ",".join(lists).split(","))
    return ", ".join({name.lower(): name for name in names if name}.values())


def unshared(response: T) -> T:
    """Return a copy with headers and callbacks of its own, since refusals come many at once."""
    # `copy.copy` goes by way of pickling, which Django forbids until a template is rendered.
    copied = object.__new__(type(response))
    fields = vars(copied)
    for name, value in vars(response).items():
        fields[name] = value.copy() if isinstance(value, list) else value
    fields["headers"] = type(fields["headers"])(fields["headers"])
    return copied
