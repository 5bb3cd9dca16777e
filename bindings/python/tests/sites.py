"""One small application on each adapter, behind uvicorn's own handling of a request."""

from contextlib import contextmanager

from a2wsgi import WSGIMiddleware
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpResponse
from django.urls import path
from django_project import project
from fastapi import Depends, FastAPI, Request, Response
from flask import Flask, request
from flask_cors import CORS
from rest_framework.views import APIView
from starlette.middleware.cors import CORSMiddleware
from starlette.testclient import TestClient
from uvicorn import Config
from werkzeug import wrappers

from sluicegate import asgi, django, fastapi, flask, rest_framework, wsgi

# Each takes a function of the request that gives a status, and the adapter's arguments.
# The usual CORS middleware, which plain WSGI lacks, has a list of exposed headers.
SITES = {}
EXPOSED = ["X-Total"]
DJANGO_CORS = {
    "MIDDLEWARE": ["corsheaders.middleware.CorsMiddleware"],
    "CORS_ALLOW_ALL_ORIGINS": True,
    "CORS_EXPOSE_HEADERS": EXPOSED,
}


def site(make):
    SITES[make.__name__.removeprefix("on_")] = contextmanager(make)


def client(app, peer="203.0.113.7", **options):
    """The options are uvicorn's."""
    config = Config(app, interface="asgi3", log_config=None, ws="none", **options)
    config.load()
    return TestClient(config.loaded_app, client=(peer, 4711), raise_server_exceptions=False)


def with_cors(app):
    return CORSMiddleware(app, allow_origins=["*"], expose_headers=EXPOSED)


@site
def on_asgi(handle, limits, **options):
    async def app(scope, receive, send):
        await Response(status_code=handle(scope))(scope, receive, send)

    yield with_cors(asgi.RateLimitMiddleware(app, limits, **options))


@site
def on_fastapi(handle, limits, **options):
    app = FastAPI(dependencies=[Depends(fastapi.RateLimit(limits, **options))])
    fastapi.install(app)

    # This hides the server's `receive` and `send`, and starts another task.
    @app.middleware("http")
    async def pass_on(request, call_next):
        return await call_next(request)

    @app.get("/")
    def page(request: Request):
        return Response(status_code=handle(request))

    yield with_cors(app)


@site
def on_wsgi(handle, limits, **options):
    def app(environ, start_response):
        return wrappers.Response(status=handle(environ))(environ, start_response)

    yield WSGIMiddleware(wsgi.RateLimitMiddleware(app, limits, **options))


@site
def on_flask(handle, limits, **options):
    app = Flask(__name__)
    flask.limit_all(app, limits, **options)
    CORS(app, expose_headers=EXPOSED)
    app.get("/")(lambda: ("", handle(request)))
    yield WSGIMiddleware(app)


@site
def on_django(handle, limits, **options):
    setting = {"LIMITS": limits} | {name.upper(): it for name, it in options.items()}
    page = path("", lambda request: HttpResponse(status=handle(request)))
    with project(page, SLUICEGATE=setting, **DJANGO_CORS):
        yield ASGIHandler()


@site
def on_django_view(handle, limits, **options):
    view = django.rate_limit(limits, **options)(lambda it: HttpResponse(status=handle(it)))
    with project(path("", view), **DJANGO_CORS):
        yield ASGIHandler()


@site
def on_rest_framework(handle, limits, **options):
    class Throttle(rest_framework.RateLimitThrottle, limits=limits, **options): ...

    class Page(APIView):
        throttle_classes = (Throttle,)

        def get(self, request):
            return HttpResponse(status=handle(request))

    with project(path("", Page.as_view()), **DJANGO_CORS):
        yield ASGIHandler()
