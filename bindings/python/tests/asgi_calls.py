"""A request to an ASGI application, with the test as its server."""

import asyncio
import time


class Call:
    """Starts at once. The body follows with `upload`."""

    def __init__(self, app, path="/"):
        self.incoming, self.sent = asyncio.Queue(), []
        scope = {"type": "http", "method": "GET", "path": path, "headers": []}
        scope["client"] = ("203.0.113.7", 1)
        self.task = asyncio.create_task(app(scope, self.incoming.get, self.send))

    async def send(self, message):
        self.sent.append(message)

    def upload(self, body=b"", more_body=False):
        self.incoming.put_nowait({"type": "http.request", "body": body, "more_body": more_body})
        return self

    def hang_up(self):
        self.incoming.put_nowait({"type": "http.disconnect"})


async def until(holds):
    deadline = time.monotonic() + 20
    while not holds():
        assert time.monotonic() < deadline
        await asyncio.sleep(0.002)
