"""The table's application, on Flask."""

import table
from flask import Flask, Request, abort, g, request
from flask_cors import CORS

from sluicegate.flask import rate_limit


def header(request: Request, name: str) -> str | None:
    return request.headers.get(name)


def handle(**parameters: str) -> object:
    handler = table.Handler(header, request, g.rate_limit)
    handler.work()
    if handler.status >= 400:
        abort(handler.status)
    return handler.chunks() if handler.stream_port else (handler.body, handler.status)


app = Flask(__name__)
CORS(app, resources="/cors")
for route in table.ROUTES:
    view = handle
    for settings in table.adapters(route, header, lambda text, status: (text, status)):
        view = rate_limit(**settings)(view)
    app.add_url_rule(table.with_angles(route), route["path"], view, methods=["GET", "OPTIONS"])
