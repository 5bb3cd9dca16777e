"""What WSGI servers give and take."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from typing import Any


def is_file(body: object, environ: Mapping[str, Any]) -> bool:
    """Say whether the server may send this body its own way, as long as it isn't wrapped."""
    wrapper = environ.get("wsgi.file_wrapper")
    return isinstance(wrapper, type) and isinstance(body, wrapper)


def closing(
    body: Iterable[bytes],
    environ: Mapping[str, Any],
    on_close: Callable[[], None],
    chunks: Iterable[bytes] | None = None,
) -> Iterable[bytes]:
    """Return a body whose `close` also calls `on_close`. `chunks` stands for iterating over it."""
    close_body = getattr(body, "close", None)

    def close() -> None:
        try:
            if close_body is not None:
                close_body()
        finally:
            on_close()

    if is_file(body, environ):
        # A wrapper that is written in C takes no attribute.
        with contextlib.suppress(AttributeError):
            body.close = close  # type: ignore[attr-defined]
            return body
    kind = SizedBody if isinstance(body, Sized) else Body
    return kind(body, body if chunks is None else chunks, close)


class Body:
    """Not a generator, whose `finally` doesn't run if it is closed before its first chunk."""

    def __init__(self, original: Any, chunks: Iterable[bytes], close: Callable[[], None]) -> None:
        self.original = original
        self.chunks = chunks
        self.close = close

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.chunks)


class SizedBody(Body):
    """A server may work out Content-Length for a body of one chunk."""

    def __len__(self) -> int:
        return len(self.original)
