"""An adapter that keeps a `requests.Session` within an API's limits."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from requests.adapters import BaseAdapter, HTTPAdapter

from ._outbound import Policy

if TYPE_CHECKING:
    from requests import PreparedRequest, Response
    from typing_extensions import Unpack

    from ._outbound import Call, Limits, Options

__all__ = ["RateLimitAdapter"]


class RateLimitAdapter(BaseAdapter):
    """Has each request wait for room, and heeds what the provider says of its limits.

    Mount it on a session. `adapter` sends the requests; by default it is an `HTTPAdapter`. `key`
    and `cost` are functions of the prepared request, and `settle` of the response. A request that
    has no room within `timeout` raises `LimitExceeded`.
    """

    def __init__(
        self,
        limits: Limits[PreparedRequest],
        *,
        adapter: BaseAdapter | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__()
        self._policy = Policy(limits, options)
        self._adapter = HTTPAdapter() if adapter is None else adapter

    def send(self, request: PreparedRequest, *args: Any, **kwargs: Any) -> Response:
        """Send a request, as the session asks."""
        call = self._policy.begin(request, urlsplit(request.url or "").hostname or "")
        if call is None:
            return self._adapter.send(request, *args, **kwargs)
        can_resend = isinstance(request.body, str | bytes | None)
        try:
            while True:
                call.wait()
                response = self._adapter.send(request, *args, **kwargs)
                status, headers = response.status_code, response.headers
                if not call.respond(status, headers.items(), can_resend).run():
                    break
                response.close()
            # An authentication that answers a challenge sends its second request through this.
            response.connection = self  # type: ignore[assignment]
            needs_body = call.needs_body(status, headers.get("content-type", ""))
            if kwargs.get("stream") and not needs_body:
                return _until_closed(response, call) if call.holds_slots else response
            response.content  # noqa: B018 (This reads the body.)
            if needs_body:
                call.settle(response)
        except BaseException:
            call.release()
            raise
        call.release()
        return response

    def close(self) -> None:
        """Close the adapter that sends the requests."""
        self._adapter.close()


def _until_closed(response: Response, call: Call) -> Response:
    """Keep the slots until the body is read to its end or closed, which frees its connection."""
    raw: Any = response.raw
    free_connection = getattr(raw, "release_conn", lambda: None)

    def release() -> None:
        try:
            free_connection()
        finally:
            call.release()

    raw.release_conn = release
    return response
