"""What is particular to Django REST framework."""

import subprocess
import sys

import pytest
from django.test import Client
from django.urls import include, path
from django_project import project, users
from rest_framework import viewsets
from rest_framework.authentication import TokenAuthentication
from rest_framework.authtoken.models import Token
from rest_framework.exceptions import PermissionDenied
from rest_framework.response import Response
from rest_framework.routers import DefaultRouter
from rest_framework.views import APIView, exception_handler

from sluicegate import ConfigError, Limiter
from sluicegate.rest_framework import RateLimitThrottle


@pytest.fixture
def api():
    return Limiter("api", "1/minute", "memory://?clock=manual")


class Page(APIView):
    authentication_classes = (TokenAuthentication,)

    def get(self, request):
        return Response(request.rate_limit.remaining)


def page(*throttles):
    return path("", Page.as_view(throttle_classes=throttles))


def test_each_token_s_user_has_a_limit_and_others_share_their_address_s(api):
    class PerUser(RateLimitThrottle, limits=api): ...

    tokens = [Token.objects.get_or_create(user=user)[0] for user in users()]
    with project(page(PerUser)):
        for headers in [{}, *({"Authorization": f"Token {token.key}"} for token in tokens)]:
            assert [Client().get("/", headers=headers).status_code for _ in range(2)] == [200, 429]
    assert set(api.keys()) == {"127.0.0.1", *(f"user:{user.pk}" for user in users())}


def test_a_subclass_inherits_keywords_and_a_refusal_stops_later_throttles(api):
    later = Limiter("later", "9/minute", api.store)

    class First(RateLimitThrottle, limits=api, key=lambda request: "a"): ...

    class Second(First, limits=later, cost=2): ...

    with project(page(First, Second)):
        served, refused = Client().get("/"), Client().get("/")
    assert served["RateLimit-Policy"] == '"api";q=1;w=60, "later";q=9;w=60'
    assert (served.json(), refused.status_code, later.usage("a")[0].used) == (7, 429, 2)


def test_the_middleware_and_a_throttle_count_a_limit_once(api):
    class Throttle(RateLimitThrottle, limits=api): ...

    with project(page(Throttle), SLUICEGATE={"LIMITS": api}):
        response = Client().get("/")
    assert (response.json(), response["RateLimit"]) == (0, '"api";r=0;t=60')


def enveloping(error, context):
    response = exception_handler(error, context)
    response.data = {"error": error.get_codes()}
    return response


def forbid(request, refusal):
    raise PermissionDenied(refusal.reason)


@pytest.mark.parametrize(
    ("on_refused", "status", "body"),
    [
        (None, 429, {"error": "throttled"}),
        (forbid, 403, {"error": "permission_denied"}),
        (lambda request, refusal: Response([refusal.reason], 418), 418, ["limited"]),
    ],
)
def test_a_project_keeps_its_own_format_for_errors(api, on_refused, status, body):
    class Throttle(RateLimitThrottle, limits=api, on_refused=on_refused): ...

    api.consume("127.0.0.1")
    with project(page(Throttle), REST_FRAMEWORK={"EXCEPTION_HANDLER": enveloping}):
        response = Client().get("/")
    assert (response.status_code, response.json(), response["Retry-After"]) == (status, body, "60")


@pytest.mark.parametrize("use_regex_path", [False, True])
def test_a_format_suffix_is_not_another_route(api, use_regex_path):
    class PerRoute(RateLimitThrottle, limits=api, per_route=True): ...

    class Items(viewsets.ViewSet):
        throttle_classes = (PerRoute,)
        list = retrieve = lambda self, request, **parameters: Response()

    router = DefaultRouter(use_regex_path=use_regex_path)
    router.register("items", Items, "item")
    with project(path("", include(router.urls))):
        paths = ["/items/", "/items.json", "/items/1/", "/items/2.json"]
        assert [Client().get(path).status_code for path in paths] == [200, 429, 200, 429]


def test_a_throttle_that_would_not_limit_as_written_is_an_error(api):
    with pytest.raises(ConfigError, match="Empty has no limits"):
        type("Empty", (RateLimitThrottle,), {})
    with pytest.raises(ConfigError, match=r"Mixed\.count would be ignored"):
        type("Mixed", (RateLimitThrottle,), {"count": "failed"}, limits=api)
    with project(page(RateLimitThrottle)), pytest.raises(ConfigError, match="list a subclass"):
        Client().get("/")


def test_type_checkers_know_a_throttle_s_keywords(tmp_path):
    program = tmp_path / "program.py"
    program.write_text("""
from sluicegate import Limiter
from sluicegate.rest_framework import RateLimitThrottle

api = Limiter("api", "1/s")

class Good(RateLimitThrottle, limits=api, key=lambda request: request.query_params["a"]): ...
class Bad(RateLimitThrottle, limits=api, count="some"): ...  # type: ignore[arg-type]
""")
    command = [sys.executable, "-m", "mypy", "--strict", program]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
