"""Keeps what uvicorn's proxy headers hide from an application.

uvicorn overwrites the scope's client, and if it trusts every proxy, does so with the hop that the
client wrote. The scope shows neither the real peer nor that setting. So importing this wraps
uvicorn's middleware, which then notes both in the scope and otherwise does just what it did.
"""

from __future__ import annotations

import contextlib
import functools
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Mapping

_CONNECTION = "sluicegate.connection"
# No proxy has either, so only a setting such as `*` or `0.0.0.0/0` trusts them.
_STRANGERS = "255.255.255.255", "ffff::"


class Connection(NamedTuple):
    peer: str
    trusts_everyone: bool


def connection(scope: Mapping[str, Any]) -> Connection | None:
    """Return `None` for a request that has not passed uvicorn's proxy headers."""
    return scope.get(_CONNECTION)


def _trusts_everyone(middleware: object, peer: str) -> bool:
    # Older versions have this flag, and a plain set of hosts.
    if getattr(middleware, "always_trust", False):
        return True
    hosts = getattr(middleware, "trusted_hosts", ())
    return peer in hosts and any(stranger in hosts for stranger in _STRANGERS)


def _wrap(middleware_class: Any) -> None:
    call = middleware_class.__call__

    @functools.wraps(call)
    async def note_and_call(self: object, scope: Any, receive: object, send: object) -> None:
        if scope["type"] == "http":
            peer = (scope.get("client") or [""])[0]
            # An application may add this middleware too, inside the server's.
            outer = connection(scope) or Connection(peer, False)
            trusts_everyone = outer.trusts_everyone or _trusts_everyone(self, peer)
            scope[_CONNECTION] = Connection(outer.peer, trusts_everyone)
        await call(self, scope, receive, send)

    middleware_class.__call__ = note_and_call


with contextlib.suppress(ImportError):
    from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

    _wrap(ProxyHeadersMiddleware)
