"""What is particular to the FastAPI dependency."""

from typing import Annotated

import pytest
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response, WebSocket
from fastapi.testclient import TestClient

from sluicegate import ConfigError, Decision, Limiter
from sluicegate.asgi import RateLimitMiddleware
from sluicegate.fastapi import RateLimit, install


@pytest.fixture
def api():
    return Limiter("api", "9/minute", "memory://?clock=manual")


def limited(limits, **options):
    return [Depends(RateLimit(limits, **{"key": lambda request: "a", **options}))]


def installed(**options):
    app = FastAPI(**options)
    install(app)
    return app


def test_every_kind_of_response_has_the_headers_and_is_counted_by_its_status(api):
    app = installed(dependencies=limited(api, count="failed"))
    app.add_exception_handler(KeyError, lambda *_: Response(status_code=303))

    @app.get("/{kind}")
    def answer(kind: int):
        if kind > 2:
            raise {3: HTTPException(403), 4: KeyError()}[kind]
        return {1: {"a": 1}, 2: Response("direct")}[kind]

    responses = [TestClient(app).get(f"/{kind}") for kind in (1, 2, 3, 4, "invalid")]
    assert [response.status_code for response in responses] == [200, 200, 403, 303, 422]
    assert all("RateLimit" in response.headers for response in responses)
    assert api.usage("a")[0].used == 2


def test_a_key_comes_from_an_earlier_dependency_and_the_decision_is_the_value(api):
    limit = RateLimit(api, key=lambda request: request.state.user)
    app = installed()

    def sign_in(request: Request):
        request.state.user = "ada"

    @app.get("/", dependencies=[Depends(sign_in)])
    def left(decision: Annotated[Decision, Depends(limit)]):
        return decision.remaining

    assert TestClient(app).get("/").json() == 8
    assert list(api.keys()) == ["ada"]
    assert "parameters" not in app.openapi()["paths"]["/"]["get"]


@pytest.mark.parametrize("is_mounted", [False, True])
def test_forgetting_to_install_is_an_error(api, is_mounted):
    app = FastAPI(dependencies=limited(api))
    app.get("/")(lambda: "served")
    outer = installed()
    outer.mount("/", app)
    with pytest.raises(ConfigError, match=r"install\(app\)"):
        TestClient(outer if is_mounted else app).get("/")
    with pytest.raises(ConfigError, match="before the application starts"):
        install(app)


@pytest.mark.parametrize("root_path", ["", "/root"])
def test_a_template_has_the_prefixes_of_routers_and_mounts(api, root_path):
    router = APIRouter(dependencies=limited(api, per_route=True))
    router.get("/items/{id}")(lambda: "served")
    app, inner = installed(), installed()
    app.include_router(router, prefix="/v1")
    app.include_router(router, prefix="/v2")
    inner.include_router(router, prefix="/v3")
    app.mount("/shops/{shop}", inner)
    for prefix in ("/v1", "/v2", "/shops/a/v3", "/shops/b/v3"):
        response = TestClient(app, root_path=root_path).get(f"{root_path}{prefix}/items/7")
        assert response.json() == "served"
    assert set(api.keys()) == {f"{it}/items/{{id}}|a" for it in ("/v1", "/v2", "/shops/{shop}/v3")}


def test_the_headers_describe_the_limit_with_the_least_left(api):
    app = FastAPI(dependencies=limited(Limiter("application", "3/s")))
    app.add_middleware(
        RateLimitMiddleware, limits=Limiter("middleware", "5/s"), key=lambda scope: "a"
    )
    install(app)
    app.get("/", dependencies=limited(api))(lambda: "served")
    assert TestClient(app).get("/").headers.get_list("RateLimit") == ['"application";r=2;t=1']


@pytest.mark.parametrize("is_above", [False, True])
def test_using_it_as_a_decorator_fails_at_once(api, is_above):
    def page():
        return "served"

    view = installed().get("/")(page) if is_above else page
    with pytest.raises(ConfigError, match=r"not limit page: .*dependencies=\[Depends\(RateLimit"):
        RateLimit(api)(view)


def test_websockets_pass_through():
    app = installed(dependencies=limited(Limiter("closed", "0/s")))

    @app.websocket("/")
    async def greet(socket: WebSocket):
        await socket.accept()
        await socket.send_text("hello")

    with TestClient(app).websocket_connect("/") as socket:
        assert socket.receive_text() == "hello"


def test_a_frontend_s_files_are_not_counted(tmp_path):
    (tmp_path / "index.html").write_text("")
    app = installed(dependencies=limited(Limiter("closed", "0/s")))
    app.frontend("/", directory=tmp_path)
    app.get("/api")(lambda: "served")
    assert [TestClient(app).get(path).status_code for path in ("/index.html", "/api")] == [200, 429]
