"""What every framework's adapter makes of its options."""

import asyncio
import subprocess
import sys
from functools import partial

import pytest
from werkzeug.test import Client
from werkzeug.wrappers import Response

from sluicegate import (
    ConfigError,
    Limit,
    Limiter,
    asgi,
    django,
    fastapi,
    flask,
    rest_framework,
    wsgi,
)

API = Limiter("api", "1/minute", "memory://")
ADAPTERS = {
    "asgi": partial(asgi.RateLimitMiddleware, None),
    "wsgi": partial(wsgi.RateLimitMiddleware, None),
    "fastapi": fastapi.RateLimit,
    "flask": flask.rate_limit,
    "django": django.rate_limit,
    "rest_framework": lambda limits, **options: type(
        "Throttle", (rest_framework.RateLimitThrottle,), {}, limits=limits, **options
    ),
}
BAD = [
    ("5/minute", {}, "must be a Limiter.* not '5/minute'"),
    ([], {}, "1 to 16 limits, not 0"),
    ([API] * 17, {}, "1 to 16 limits, not 17"),
    ([API, Limiter("api", "1/minute", API.store)], {}, 'same key under the name "api"'),
    ([API, Limiter("other", "1/s", "memory://")], {}, "store"),
    (API, {"key": "ip"}, "key must be a function of the request, not 'ip'"),
    (API, {"cost": -1}, "-1"),
    (Limit(API, cost=10**13), {}, "10000000000000"),
    (API, {"per_route": "yes"}, "per_route must be True or False, not 'yes'"),
    (API, {"skip": True}, "skip must be a function"),
    (API, {"on_refused": 429}, "on_refused must be a function"),
    (API, {"count": "some"}, '"some"'),
    (API, {"headers": "draft"}, '"draft"'),
    (API, {"trusted_proxies": ["nginx"]}, '"nginx"'),
    (API, {"message": 5}, "message must be a str"),
    (API, {"keys": len}, "'keys' is not an option: write one of key, cost"),
]


def client(limits, **options):
    return Client(wsgi.RateLimitMiddleware(Response("ok"), limits, **options))


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_bad_options_fail_when_the_adapter_is_made(adapter):
    for limits, options, message in BAD:
        with pytest.raises(ConfigError, match=message):
            ADAPTERS[adapter](limits, **options)


@pytest.mark.parametrize("adapter", ["asgi", "wsgi"])
def test_per_route_is_refused_where_no_route_is_known(adapter):
    with pytest.raises(ConfigError, match="per_route needs route="):
        ADAPTERS[adapter](Limit(API, per_route=True))


@pytest.mark.parametrize(("key", "stored"), [(0, "0"), ("", ""), (None, "203.0.113.7")])
def test_only_none_means_the_client(store, key, stored):
    api = Limiter("api", "1/minute", store)
    client(api, key=lambda _: key).get(environ_base={"REMOTE_ADDR": "203.0.113.7"})
    assert list(api.keys()) == [stored]


def test_a_limit_overrides_the_defaults_at_the_top(store):
    first, second = (Limiter(name, "9/minute", store) for name in "ab")
    own = Limit(second, key=lambda _: "own", cost=3, per_route=False)
    client([first, own], key=lambda _: "top", cost=2, per_route=True, route=lambda _: "/x").get()
    assert first.usage("/x|top")[0].used == 2
    assert second.usage("own")[0].used == 3


@pytest.mark.parametrize("options", [{}, {"key": lambda _: None}], ids=["own key", "top key"])
def test_one_limiter_may_be_for_each_address_and_for_each_user(store, options):
    api = Limiter("api", "2/minute", store)
    limits = [api, Limit(api, key=options.get("key", lambda _: None))]
    for make in ADAPTERS.values():
        make(limits, **options)
    assert [client(limits, **options).get().status_code for _ in range(3)] == [200, 200, 429]


def test_a_function_that_fails_or_gives_nonsense_lets_nothing_by():
    with pytest.raises(RuntimeError, match="StopIteration"):
        client(API, key=lambda _: next(iter(()))).get()
    with pytest.raises(ConfigError, match="a chosen limiter must be"):
        client(lambda _: "pro").get()
    with pytest.raises(ConfigError, match="returned a coroutine"):
        client(API, skip=lambda _: asyncio.sleep(0)).get()
    with pytest.raises(ConfigError, match="WSGI can't await"):
        client(API, skip=asyncio.sleep)


def test_plain_middleware_imports_no_framework(run_python):
    source = """
        import sys, sluicegate.asgi, sluicegate.wsgi
        print({"django", "fastapi", "flask", "starlette", "typing_extensions"} & set(sys.modules))
    """
    assert run_python(source).stdout == "set()\n"


def test_type_checkers_know_each_framework_s_request(tmp_path):
    program = tmp_path / "program.py"
    program.write_text("""
from sluicegate import Limit, Limiter
from sluicegate.flask import rate_limit

api = Limiter("api", "1/s")
rate_limit([api, Limit(api, key=lambda request: request.path)], count="failed")
rate_limit(api, key=lambda request: request.nothing)  # type: ignore[attr-defined]
rate_limit(api, count="some")  # type: ignore[arg-type]

@rate_limit(api, on_refused=lambda request, refusal: (refusal.reason, 418))
def view(number: int) -> str:
    return view("1")  # type: ignore[arg-type]
""")
    command = [sys.executable, "-m", "mypy", "--strict", program]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
