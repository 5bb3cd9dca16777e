"""`Limiter.limit`."""

import asyncio
import inspect
from datetime import timedelta

import pytest

from sluicegate import ConfigError, Limiter, LimitExceeded


@pytest.fixture(params=["sync", "async"])
def limited(request):
    """Puts a decorator on a sync or an async function, and returns a plain way to call that."""

    def echo(*args, **kwargs):
        return args, kwargs

    async def echo_async(*args, **kwargs):
        return args, kwargs

    def decorate(decorator):
        if request.param == "sync":
            return decorator(echo)
        return lambda *args, **kwargs: asyncio.run(decorator(echo_async)(*args, **kwargs))

    return decorate


def test_a_refused_call_raises_with_its_decision(limited, store):
    function = limited(Limiter("api", "1/minute", store).limit())
    assert function(1, self=2, key=3) == ((1,), {"self": 2, "key": 3})
    with pytest.raises(LimitExceeded, match=r"\(limited\): retry after 60\.0 seconds") as caught:
        function()
    assert caught.value.decision.retry_after == 60


def test_the_key_and_the_cost_may_come_from_the_arguments(limited, store):
    limiter = Limiter("api", "10/minute", store)
    function = limited(limiter.limit(key=lambda user, size: user, cost=lambda user, size: size))
    function("ada", size=3)
    function(42, 4)
    assert [limiter.usage(key)[0].used for key in ["ada", "42"]] == [3, 4]
    with pytest.raises(LimitExceeded, match="no wait helps"):
        function("ada", 11)
    with pytest.raises(ConfigError, match="not None"):
        function(None, 1)


@pytest.mark.parametrize(
    ("rules", "wait"),
    [
        ("1/minute", True),
        ("1/minute", 60),
        ("1/minute", timedelta(minutes=1)),
        ("1/minute queue=1", True),
        ("1/minute queue=1", False),
    ],
)
def test_a_call_is_held_until_its_turn(limited, store, rules, wait):
    limiter = Limiter("api", rules, store)
    start = limiter.consume("a").at
    limited(limiter.limit(key="a", wait=wait))()
    assert limiter.peek("a").at == start + 60_000_000


def test_a_wait_that_is_too_short_raises(limited, store):
    function = limited(Limiter("api", "1/minute", store).limit(wait=59))
    function()
    with pytest.raises(LimitExceeded):
        function()


def test_a_refusal_starts_a_block_and_a_failure_keeps_its_cost(store):
    parse = Limiter("api", "1/minute block=1h", store).limit()(lambda text: int(text))
    with pytest.raises(ValueError, match="invalid literal"):
        parse("x")
    with pytest.raises(LimitExceeded, match="blocked"):
        parse("1")


def test_a_function_keeps_its_name_signature_and_kind(store):
    async def fetch(page: int = 1):
        """Fetch a page."""

    class Fetcher:
        async def __call__(self):
            pass

    decorate = Limiter("api", "1/minute", store).limit()
    assert (decorate(fetch).__name__, decorate(fetch).__doc__) == ("fetch", "Fetch a page.")
    assert inspect.signature(decorate(fetch)) == inspect.signature(fetch)
    assert inspect.iscoroutinefunction(decorate(fetch))
    assert inspect.iscoroutinefunction(decorate(Fetcher()))
    assert not inspect.iscoroutinefunction(decorate(print))


def test_a_method_is_keyed_by_its_instance(store):
    limiter = Limiter("api", "1/minute", store)

    class Account(str):
        @limiter.limit(key=lambda self: self)
        def greet(self):
            return f"hello {self}"

    assert [Account(name).greet() for name in ["ada", "bob"]] == ["hello ada", "hello bob"]
    with pytest.raises(LimitExceeded):
        Account("ada").greet()


@pytest.mark.parametrize(
    ("name", "value"),
    [("key", None), ("cost", -1), ("cost", 10**13), *(("wait", it) for it in (-1, None, "1s"))],
)
def test_a_bad_constant_fails_where_it_is_written(store, name, value):
    with pytest.raises(ConfigError, match=name):
        Limiter("api", "1/minute", store).limit(**{name: value})


def test_decorating_does_not_ask_the_store(store):
    limiter = Limiter("api", "unlimited", store)
    limiter.block("", 60)
    limiter.limit(wait=True)
    assert limiter.peek("").retry_after == 60


async def stream():
    yield


@pytest.mark.parametrize(
    ("target", "cause"),
    [(staticmethod(print), "above"), (dict, "a function"), (stream, "async generator")],
)
def test_what_a_wrapper_would_break_is_refused(store, target, cause):
    with pytest.raises(ConfigError, match=cause):
        Limiter("api", "1/minute", store).limit()(target)
