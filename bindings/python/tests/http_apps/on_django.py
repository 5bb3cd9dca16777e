"""The table's application, on Django, limited by decorators or by middleware."""

import functools

import table
from asgiref.sync import iscoroutinefunction, markcoroutinefunction
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.urls import path
from django.utils.decorators import sync_and_async_middleware

from sluicegate.django import RateLimitMiddleware, rate_limit

urlpatterns = []


def header(request: HttpRequest, name: str) -> str | None:
    return request.headers.get(name)


def adapters(route: dict) -> list[dict]:
    return table.adapters(route, header, lambda text, status: HttpResponse(text, status=status))


def response(handler: table.Handler, chunks: object) -> object:
    if handler.stream_port:
        return StreamingHttpResponse(chunks)
    return HttpResponse(handler.body, status=handler.status)


def sync_view(request: HttpRequest, **parameters: str) -> object:
    handler = table.Handler(header, request, request.rate_limit)
    handler.work()
    return response(handler, handler.chunks())


async def async_view(request: HttpRequest, **parameters: str) -> object:
    handler = table.Handler(header, request, request.rate_limit)
    await handler.work_async()
    is_asgi = hasattr(request, "scope")
    return response(handler, handler.chunks_async() if is_asgi else handler.chunks())


@sync_and_async_middleware
def middleware_by_route(get_response):
    """A project has one setting, and the table has one for each route."""
    limited = {}
    for route in table.ROUTES:
        inner = get_response
        for options in adapters(route):
            settings.SLUICEGATE = {name.upper(): it for name, it in options.items()}
            inner = limited[route["path"]] = RateLimitMiddleware(inner)

    def middleware(request: HttpRequest) -> object:
        return limited.get(table.template(request.path), get_response)(request)

    return markcoroutinefunction(middleware) if iscoroutinefunction(get_response) else middleware


@functools.cache
def __getattr__(name: str) -> object:
    """Make the application that a name such as `asgi_decorator_sync` describes."""
    if not name.startswith(("asgi_", "wsgi_")):
        raise AttributeError(name)
    interface, adapter, kind = name.split("_")
    view = {"sync": sync_view, "async": async_view}[kind]
    middleware = {"decorator": [], "middleware": [f"{__name__}.middleware_by_route"]}[adapter]
    settings.configure(
        ROOT_URLCONF=__name__,
        MIDDLEWARE=["corsheaders.middleware.CorsMiddleware", *middleware],
        ALLOWED_HOSTS=["127.0.0.1"],
        **table.DJANGO_CORS,
    )
    for route in table.ROUTES:
        limited = view
        for options in [] if middleware else adapters(route):
            limited = rate_limit(**options)(limited)
        urlpatterns.append(path(table.with_angles(route)[1:], limited))
    return get_asgi_application() if interface == "asgi" else get_wsgi_application()
