"""What is particular to Django."""

import asyncio
import gc
import io
import threading
from wsgiref.util import FileWrapper

import pytest
from asgi_calls import Call, until
from django.conf.urls.i18n import i18n_patterns
from django.core.exceptions import ImproperlyConfigured, PermissionDenied
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.wsgi import WSGIHandler
from django.http import FileResponse, Http404, HttpResponse, StreamingHttpResponse
from django.test import AsyncClient, Client, RequestFactory, override_settings
from django.urls import include, path
from django.utils import translation
from django.utils.asyncio import async_unsafe
from django.utils.decorators import method_decorator
from django.views import View
from django.views.static import serve
from django_project import MIDDLEWARE, project
from werkzeug.test import create_environ

from sluicegate import ConfigError, InFlightLimiter, Limiter
from sluicegate.django import RateLimitMiddleware, rate_limit


@pytest.fixture
def api():
    return Limiter("api", "2/minute", "memory://?clock=manual")


@pytest.fixture
def slots():
    """With no collector, which would free a forgotten slot sooner or later."""
    gc.disable()
    yield InFlightLimiter("slots", 1)
    gc.enable()


@pytest.fixture(params=["wsgi", "asgi"])
def get(request):
    if request.param == "wsgi":
        return lambda path: Client().get(path)
    return lambda path: asyncio.run(AsyncClient().get(path))


@async_unsafe
def key(request):
    """Like a query, it raises on an event loop."""
    return "a"


def left(request, **parameters):
    return HttpResponse(str(request.rate_limit.remaining))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        (None, "needs a setting"),
        ({"KEY": key}, "needs a setting"),
        ({"LIMITS": "nowhere.api"}, "nowhere"),
        ({"LIMITS": key, "COUNT": "some"}, '"some"'),
        ({"LIMITS": key, "RATE": 5}, "'rate' is not an option"),
    ],
)
def test_bad_settings_fail_at_the_start(setting, message):
    with override_settings(SLUICEGATE=setting), pytest.raises(ImproperlyConfigured, match=message):
        RateLimitMiddleware(left)


def test_middleware_finds_templates_and_imports_functions(get, api):
    setting = {"LIMITS": api, "KEY": f"{__name__}.key", "PER_ROUTE": True}
    patterns = i18n_patterns(path("shop/", include([path("<int:id>", left)])))
    locales = ["django.middleware.locale.LocaleMiddleware"]
    with project(*patterns, SLUICEGATE=setting, MIDDLEWARE=locales):
        paths = ["/en/shop/1", "/de/shop/2", "/fr/shop/3", "/en/nothing"]
        assert [get(path).status_code for path in paths] == [200, 200, 429, 404]
    assert set(api.keys()) == {"/shop/<int:id>|a", "|a"}


@pytest.mark.parametrize("is_first", [False, True])
@pytest.mark.parametrize("english", ["/en/Monday", "/Monday"])
def test_a_route_is_one_in_every_language(get, api, english, is_first):
    route = translation.gettext_lazy("Monday")
    patterns = i18n_patterns(path(route, left), prefix_default_language=english != "/Monday")
    order = ["django.middleware.locale.LocaleMiddleware", MIDDLEWARE][:: -1 if is_first else 1]
    setting = {"LIMITS": api, "KEY": key, "PER_ROUTE": True}
    with (
        project(*patterns, SLUICEGATE=setting, LANGUAGE_CODE="en"),
        override_settings(MIDDLEWARE=order),
        translation.override("fr"),
    ):
        paths = ["/de/Montag", english, "/de/Montag"]
        assert [get(path).status_code for path in paths] == [200, 200, 429]
    assert list(api.keys()) == ["/Monday|a"]


def test_a_response_that_is_used_again_has_each_request_s_headers(get, api):
    served, refused = HttpResponse("ok"), HttpResponse("no", status=429)
    with project(path("", rate_limit(api, on_refused=lambda *_: refused)(lambda _: served))):
        assert [get("/")["RateLimit"] for _ in range(2)] == ['"api";r=1;t=60', '"api";r=0;t=60']
        assert get("/")["Retry-After"] == "60"
        api.store.advance(10)
        assert get("/")["Retry-After"] == "50"
    assert "Retry-After" not in refused


def test_a_decorator_s_headers_and_decision_win(get, api):
    outer = {"LIMITS": Limiter("outer", "9/minute")}
    with project(path("", rate_limit(api)(left)), SLUICEGATE=outer):
        response = get("/")
    assert (response.content, response["RateLimit"]) == (b"1", '"api";r=1;t=60')


@pytest.mark.parametrize(("error", "status"), [(Http404, 404), (PermissionDenied, 403)])
@pytest.mark.parametrize("options", [{}, {"SLUICEGATE": {}}], ids=["alone", "with middleware"])
def test_django_s_own_errors_keep_their_status(get, slots, error, status, options):
    @rate_limit([Limiter("api", "2/minute"), slots], count="failed")
    def view(request):
        raise error

    with project(path("", view), **options):
        responses = [get("/") for _ in range(3)]
    assert [response.status_code for response in responses] == [status, status, 429]
    assert ("RateLimit" in responses[0]) is bool(options)


@pytest.mark.parametrize("name", ["dispatch", "get"])
@pytest.mark.parametrize("is_async", [False, True])
def test_class_based_views(get, api, name, is_async):
    async def get_async(self, request):
        return left(request)

    @method_decorator(rate_limit(api, key=key), name=name)
    class Page(View):
        get = get_async if is_async else lambda self, request: left(request)

    with project(path("", Page.as_view())):
        assert [get("/").status_code for _ in range(3)] == [200, 200, 429]


def test_a_class_or_a_method_is_not_a_view(api):
    with pytest.raises(ConfigError, match=r"View.as_view\(\)"):
        rate_limit(api)(View)
    with pytest.raises(ConfigError, match="method_decorator"):
        rate_limit(api)(left)(View())


def test_a_file_holds_its_slot_until_the_server_closes_it(slots):
    view = rate_limit(slots, key=key)(lambda request: FileResponse(io.BytesIO(b"x")))
    with project(path("", view)):
        body = WSGIHandler()(create_environ() | {"wsgi.file_wrapper": FileWrapper}, lambda *_: None)
    assert isinstance(body, FileWrapper)
    assert not slots.acquire("a")
    body.close()
    assert slots.acquire("a")


def test_a_response_that_is_replaced_frees_its_slot(slots):
    view = rate_limit(slots, key=key)(lambda request: HttpResponse(headers={"ETag": '"1"'}))
    with project(path("", view), MIDDLEWARE=["django.middleware.http.ConditionalGetMiddleware"]):
        assert Client().get("/", headers={"If-None-Match": '"1"'}).status_code == 304
    assert slots.acquire("a")


def test_a_sync_view_that_outlives_its_client_holds_its_slot_until_it_ends(slots):
    began, may_end = threading.Event(), threading.Event()

    @rate_limit(slots, key=key)
    def view(request):
        began.set()
        may_end.wait(30)
        return HttpResponse()

    async def main():
        call = Call(ASGIHandler()).upload()
        await until(began.is_set)
        call.hang_up()
        await asyncio.sleep(0.05)
        assert not slots.acquire("a")
        may_end.set()
        await call.task
        await until(lambda: slots.acquire("a"))

    with project(path("", view)):
        asyncio.run(main())


def test_a_body_that_fails_frees_its_slot(slots):
    async def chunks():
        yield b"first"
        raise KeyError

    @rate_limit(slots, key=key)
    async def view(request):
        # Django leaves this file open too, which would be a warning.
        request._stream.close()
        return StreamingHttpResponse(chunks())

    async def main():
        with pytest.raises(KeyError):
            await Call(ASGIHandler()).upload().task
        await until(lambda: slots.acquire("a"))

    with project(path("", view)):
        asyncio.run(main())


def test_only_django_s_own_view_makes_a_static_file(get, tmp_path):
    (tmp_path / "a.css").write_text("")
    patterns = (
        path("static/report", left),
        path("static/<path>", serve, {"document_root": tmp_path}),
    )
    with project(*patterns, SLUICEGATE={"LIMITS": Limiter("closed", "0/s")}):
        responses = [get(f"/static/{name}") for name in ("a.css", "report", "no/route")]
    responses[0].close()
    assert [response.status_code for response in responses] == [200, 429, 429]


def never(request, response):
    return False


def test_count_may_be_an_import_path(get, api):
    with project(SLUICEGATE={"LIMITS": api, "COUNT": f"{__name__}.never"}):
        assert {get("/").status_code for _ in range(3)} == {404}


def test_a_request_that_is_used_again_counts_again(api):
    view, request = rate_limit(api)(rate_limit(api)(left)), RequestFactory().get("/")
    assert [view(request).status_code for _ in range(3)] == [200, 200, 429]
