"""The table's application, on nothing but WSGI. It starts its responses late."""

import table

from sluicegate.wsgi import RateLimitMiddleware


def header(environ: dict, name: str) -> str | None:
    return environ.get(f"HTTP_{name.upper().replace('-', '_')}")


def respond(text: str, status: int):
    def response(environ, start_response) -> list[bytes]:
        start_response(f"{status} Status", [])
        return [text.encode()]

    return response


def handle(environ, start_response):
    handler = table.Handler(header, environ, environ["sluicegate.rate_limit"])
    handler.work()
    start_response(f"{handler.status} Status", [])
    yield from handler.chunks()


def route(environ: dict) -> str | None:
    return table.template(environ["PATH_INFO"])


def with_cors(app):
    """WSGI has no usual middleware for it."""

    def allowing(environ, start_response):
        def start(status, headers, exc_info=None):
            return start_response(
                status, [*headers, ("Access-Control-Allow-Origin", "*")], exc_info
            )

        return app(environ, start)

    return allowing


def limited(row: dict) -> object:
    app = handle
    for settings in table.adapters(row, header, respond):
        app = RateLimitMiddleware(app, route=route, **settings)
    return with_cors(app) if row.get("cors") else app


LIMITED = {row["path"]: limited(row) for row in table.ROUTES}


def app(environ, start_response):
    return LIMITED.get(route(environ), respond("", 404))(environ, start_response)
