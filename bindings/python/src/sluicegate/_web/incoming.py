"""Reading an ASGI scope or a WSGI environ: where a request is from, and if it is a preflight."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._native import Gate
from .record import scope_or_environ
from .uvicorn_proxies import connection

if TYPE_CHECKING:
    from collections.abc import Mapping

    from .._types import Addresses

_TRUSTS_EVERYONE = "*"


def scope_addresses(scope: Mapping[str, Any]) -> Addresses:
    def header(wanted: bytes) -> bytes:
        return b",".join(value for name, value in scope["headers"] if name.lower() == wanted)

    client = _address((scope.get("client") or [""])[0])
    return _behind_uvicorn(scope, client, header(b"x-forwarded-for"), header(b"forwarded"), client)


def environ_addresses(environ: Mapping[str, Any], request: object = None) -> Addresses:
    """Give the framework's `request` too if it may have come by ASGI."""
    scope = scope_or_environ(environ if request is None else request)
    peer = _address(environ.get("werkzeug.proxy_fix.orig", environ).get("REMOTE_ADDR"))
    client = _address(environ.get("REMOTE_ADDR"))
    headers = environ.get("HTTP_X_FORWARDED_FOR") or "", environ.get("HTTP_FORWARDED") or ""
    return _behind_uvicorn(scope, peer, *headers, client)


def _address(reported: str | None) -> str:
    # Behind a load balancer, Mangum reports all of X-Forwarded-For.
    return (reported or "").rpartition(",")[2].strip()


def _behind_uvicorn(
    scope: Mapping[str, Any],
    peer: str,
    forwarded_for: str | bytes,
    forwarded: str | bytes,
    client: str,
) -> Addresses:
    peer, trusts_everyone = connection(scope) or (peer, False)
    # uvicorn doesn't read Forwarded, so its setting is no reason to believe that.
    is_anyones = trusts_everyone and forwarded_for
    return peer, forwarded_for, forwarded, _TRUSTS_EVERYONE if is_anyones else client


def scope_is_preflight(scope: Mapping[str, Any]) -> bool:
    return scope.get("method") == "OPTIONS" and Gate.is_preflight(
        b"\n".join(b"%b: %b" % (name, value) for name, value in scope["headers"])
    )


def environ_is_preflight(environ: Mapping[str, Any]) -> bool:
    return environ.get("REQUEST_METHOD") == "OPTIONS" and Gate.is_preflight(
        "\n".join(
            f"{name.removeprefix('HTTP_').replace('_', '-')}: {value}"
            for name, value in environ.items()
            if name.startswith(("HTTP_", "CONTENT_"))
        )
    )
