"""The table's application, on Django REST framework, with no middleware of ours."""

import table
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path

settings.configure(
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["127.0.0.1"],
    MIDDLEWARE=["corsheaders.middleware.CorsMiddleware"],
    REST_FRAMEWORK={"DEFAULT_AUTHENTICATION_CLASSES": [], "UNAUTHENTICATED_USER": None},
    **table.DJANGO_CORS,
)
app = get_wsgi_application()

# REST framework reads the settings as it is imported.
from rest_framework.exceptions import APIException  # noqa: E402
from rest_framework.request import Request  # noqa: E402
from rest_framework.views import APIView  # noqa: E402

from sluicegate.rest_framework import RateLimitThrottle  # noqa: E402


def header(request: Request, name: str) -> str | None:
    return request.headers.get(name)


def respond(text: str, status: int) -> HttpResponse:
    return HttpResponse(text, status=status)


class Handle(APIView):
    def get(self, request: Request, **parameters: str) -> object:
        handler = table.Handler(header, request, request.rate_limit)
        handler.work()
        if handler.status >= 400:
            error = APIException()
            error.status_code = handler.status
            raise error
        if handler.stream_port:
            return StreamingHttpResponse(handler.chunks())
        return respond(handler.body, handler.status)


def view(route: dict) -> object:
    adapters = table.adapters(route, header, respond)
    throttles = [type("Throttle", (RateLimitThrottle,), {}, **it) for it in adapters]
    return Handle.as_view(throttle_classes=throttles)


urlpatterns = [path(table.with_angles(route)[1:], view(route)) for route in table.ROUTES]
