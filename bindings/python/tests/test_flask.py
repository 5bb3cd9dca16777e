"""What is particular to Flask."""

import functools
import io
import sys
from concurrent.futures import ThreadPoolExecutor
from wsgiref.util import FileWrapper

import pytest
from flask import Blueprint, Flask, Response, copy_current_request_context, g, send_file
from flask.views import MethodView
from werkzeug.test import create_environ

from sluicegate import InFlightLimiter, Limiter
from sluicegate.flask import limit_all, rate_limit


@pytest.fixture
def app():
    return Flask(__name__)


@pytest.fixture
def api():
    return Limiter("api", "2/minute", "memory://?clock=manual")


def test_an_application_s_limit_covers_blueprints_and_unknown_paths(app, api):
    shop = Blueprint("shop", __name__, url_prefix="/shop")
    shop.get("/<int:id>")(lambda id: "served")
    app.register_blueprint(shop)
    limit_all(app, api, per_route=True)
    statuses = [app.test_client().get(path).status_code for path in ("/shop/1", "/a", "/b", "/c")]
    assert statuses == [200, 404, 404, 429]
    assert set(api.keys()) == {"/shop/<int:id>|127.0.0.1", "|127.0.0.1"}


def test_the_tightest_headers_and_the_inner_decision_win(app, api):
    limit_all(app, Limiter("outer", "9/minute"))

    class Page(MethodView):
        decorators = (rate_limit(InFlightLimiter("slots", 1)), rate_limit(api))

        def get(self):
            return str(g.rate_limit.remaining)

    app.add_url_rule("/", view_func=Page.as_view("page"))
    with app.test_client().get("/") as response:
        assert response.text == "1"
        assert response.headers.getlist("RateLimit") == ['"api";r=1;t=60']


def test_views_and_functions_may_be_async(app, api):
    async def key(request):
        return request.args["user"]

    @app.get("/")
    @rate_limit(api, key=key)
    async def page():
        return "served"

    assert app.test_client().get("/?user=ada").text == "served"
    assert list(api.keys()) == ["ada"]


def test_the_status_is_the_one_that_the_hooks_leave(app, api):
    app.get("/")(rate_limit(api, count="failed")(lambda: "served"))
    app.after_request(lambda response: app.make_response(("no", 403)))
    assert "RateLimit" in app.test_client().get("/").headers
    assert api.usage("127.0.0.1")[0].used == 1


@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_a_file_holds_its_slot_until_the_server_closes_it(app, method):
    slots = InFlightLimiter("slots", 1)
    view = rate_limit(slots, key=lambda _: "a")(lambda: send_file(io.BytesIO(b"x"), "text/plain"))
    app.get("/")(view)
    environ = create_environ(method=method) | {"wsgi.file_wrapper": FileWrapper}
    body = app(environ, lambda *_: None)
    assert isinstance(body, FileWrapper) is (method == "GET")
    assert not slots.acquire("a")
    body.close()
    assert slots.acquire("a")


def test_an_exception_that_propagates_is_a_failure_and_frees_the_slot(app, api):
    slots = InFlightLimiter("slots", 1)
    app.testing = True
    app.get("/")(rate_limit([api, slots], count="successful")(lambda: 1 / 0))
    with pytest.raises(ZeroDivisionError):
        app.test_client().get("/")
    assert api.usage("127.0.0.1")[0].used == 0
    assert slots.acquire("127.0.0.1")


@pytest.mark.parametrize("is_limited_in_copy", [False, True])
@pytest.mark.parametrize("is_threaded", [False, True])
def test_a_copy_of_the_context_does_not_end_the_request(app, api, is_threaded, is_limited_in_copy):
    slots = InFlightLimiter("slots", 1)
    limit = rate_limit([api, slots], key=lambda _: "a", count="failed")

    def task():
        pass

    def view():
        work = copy_current_request_context(limit(task) if is_limited_in_copy else task)
        with ThreadPoolExecutor() as pool:
            pool.submit(work).result() if is_threaded else work()
        return "free" if slots.acquire("a") else "held"

    app.get("/")(view if is_limited_in_copy else limit(view))
    with app.test_client().get("/") as response:
        assert (response.text, response.headers["RateLimit"]) == ("held", '"api";r=1;t=60')
    assert api.usage("a")[0].used == 0
    assert slots.acquire("a")


def test_a_response_that_is_used_again_has_each_request_s_headers(app, api):
    served, refused = Response("ok"), Response("no", 429)
    app.get("/")(rate_limit(api, on_refused=lambda *_: refused)(lambda: served))
    get = app.test_client().get
    for left in (1, 0):
        assert get("/").headers.getlist("RateLimit") == [f'"api";r={left};t=60']
    assert get("/").headers["Retry-After"] == "60"
    api.store.advance(10)
    assert get("/").headers["Retry-After"] == "50"
    assert "Retry-After" not in refused.headers


def test_a_copy_that_fails_does_not_end_the_request(app):
    slots = InFlightLimiter("slots", 1)

    @app.get("/")
    @rate_limit(slots, key=lambda _: "a")
    def page():
        with pytest.raises(ZeroDivisionError):
            copy_current_request_context(lambda: 1 / 0)()
        return "free" if slots.acquire("a") else "held"

    with app.test_client().get("/") as response:
        assert response.text == "held"


def test_a_request_with_no_response_frees_its_slot_with_its_context(app):
    slots = InFlightLimiter("slots", 1)
    limit = rate_limit(slots, key=lambda _: "a")
    # The context and the traceback are kept, since collecting a request would free its slot too.
    context = app.test_request_context()
    with context:
        limit(lambda: None)()
        assert not slots.acquire("a")
    assert slots.acquire("a")

    app.get("/")(limit(lambda: sys.exit()))
    with pytest.raises(SystemExit) as _kept:
        app.test_client().get("/")
    assert slots.acquire("a")


def passing(view):
    return functools.wraps(view)(lambda: view())


@pytest.mark.parametrize("between", [lambda view: view, passing], ids=["next to it", "apart"])
@pytest.mark.parametrize("is_blueprint", [False, True])
def test_decorators_above_the_route_apply(app, api, is_blueprint, between):
    shop = Blueprint("shop", __name__)
    second, below = (Limiter(name, "9/minute", api.store) for name in ("second", "below"))

    @rate_limit(api)
    @rate_limit(second)
    @between
    @(shop if is_blueprint else app).get("/")
    @rate_limit(below)
    def page():
        return "served"

    app.register_blueprint(shop)
    assert [app.test_client().get("/").status_code for _ in range(3)] == [200, 200, 429]
    assert [it.usage("127.0.0.1")[0].used for it in (second, below)] == [2, 2]


@pytest.mark.parametrize("endpoint", [None, "upper"])
@pytest.mark.parametrize("is_blueprint", [False, True])
def test_decorators_between_two_routes_apply_to_both(app, api, is_blueprint, endpoint):
    shop = Blueprint("shop", __name__)
    routes, second = shop if is_blueprint else app, Limiter("second", "9/minute", api.store)

    @routes.get("/upper", endpoint=endpoint)
    @rate_limit(api)
    @rate_limit(second)
    @routes.get("/lower")
    def page():
        return "served"

    app.register_blueprint(shop)
    paths = ["/upper", "/lower"] * 2
    assert [app.test_client().get(path).status_code for path in paths] == [200, 200, 429, 429]
    assert second.usage("127.0.0.1")[0].used == 2


def test_two_views_still_may_not_share_an_endpoint(app, api):
    app.add_url_rule("/first", "page", lambda: "first")
    with pytest.raises(AssertionError, match="overwriting"):

        @app.get("/second")
        @rate_limit(api)
        def page():
            return "second"


def test_a_view_may_have_one_route_with_a_limit_and_one_without(app):
    def page():
        return "served"

    app.add_url_rule("/free", "free", page)
    app.add_url_rule("/closed", "closed", passing(rate_limit(Limiter("closed", "0/s"))(page)))
    assert [app.test_client().get(path).status_code for path in ("/free", "/closed")] == [200, 429]


def test_a_blueprint_and_its_application_count_a_limit_once(app, api):
    shop = Blueprint("shop", __name__)
    shop.get("/")(rate_limit(api)(lambda: str(g.rate_limit.remaining)))
    limit_all(shop, api)
    limit_all(app, api)
    app.register_blueprint(shop)
    assert [app.test_client().get("/").text for _ in range(2)] == ["1", "0"]


def test_static_files_are_not_counted(tmp_path):
    (tmp_path / "a.css").write_text("")
    files = {"static_folder": tmp_path, "static_url_path": "/static"}
    app = Flask(__name__, **files)
    shop, blog = Blueprint("shop", __name__, **files), Blueprint("blog", __name__)
    blog.get("/static/a.css", endpoint="static")(lambda: "a view of its own")
    app.register_blueprint(shop, url_prefix="/shop")
    app.register_blueprint(blog, url_prefix="/blog")
    limit_all(app, Limiter("closed", "0/s"))
    for prefix, status in [("", 200), ("/shop", 200), ("/blog", 429)]:
        with app.test_client().get(f"{prefix}/static/a.css") as response:
            assert response.status_code == status
