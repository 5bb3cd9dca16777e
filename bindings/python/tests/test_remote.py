"""Each kind of remote store, and its password."""

import asyncio
import pickle
import traceback
from contextlib import closing

import pytest
from servers import Servers

import sluicegate
from sluicegate import Limiter, Store, StoreError


@pytest.fixture(scope="module")
def secure():
    with Servers("secure") as servers:
        yield servers


@pytest.fixture(scope="module", params=["secure", "cluster", "memcached"])
def servers(request, secure):
    if request.param == "secure":
        yield secure
        return
    with Servers(request.param) as servers:
        yield servers


def test_every_operation_works(call, servers):
    limiter = Limiter("api", "3/hour", servers.url(), on_error="raise")
    limiter.store.ping()
    assert [call(limiter, "consume", "a").allowed for _ in range(4)] == [True, True, True, False]
    assert call(limiter, "refund", "a") is None
    assert call(limiter, "peek", "a")
    assert call(sluicegate, "consume_all", [(limiter, "a"), (limiter, "b", 2)])
    assert call(limiter, "wait", "b").remaining == 0
    call(limiter, "charge", "b")
    assert call(limiter, "usage", "b")[0].used == 4
    call(limiter, "block", "c", 60)
    assert call(limiter, "reserve", "c").reason == "blocked"
    call(limiter, "reset", "c")
    assert limiter.store.inspect("api", "c") is None


def test_many_keys_are_listed(redis):
    limiter = Limiter("api", "1/hour", redis.url())

    async def main():
        await asyncio.gather(*map(limiter.consume_async, range(600)))

    asyncio.run(main())
    assert sorted(map(int, limiter.keys())) == list(range(600))


def test_memcached_lists_no_keys():
    with Servers("memcached") as servers, pytest.raises(StoreError, match="list"):
        list(Limiter("api", "1/hour", servers.url()).keys())


def test_nothing_shows_a_password(call, secure, caplog):
    url = secure.url().replace("limiter:", "limiter:opensesame")
    limiter = Limiter("api", "1/hour", url, on_error="raise")
    with pytest.raises(StoreError, match="password") as caught:
        call(limiter, "consume", "a")
    store = limiter.store
    decision = call(Limiter("api", "1/hour", store, on_error="deny"), "consume", "a")
    values = [limiter, store, store.url, store.stats(), limiter.keys(), limiter.limit(), decision]
    shown = [*map(repr, values), *traceback.format_exception(caught.value), *caplog.messages]
    assert caplog.messages
    assert not [text for text in shown if "opensesame" in text]


def test_a_pickle_holds_a_password_only_if_the_url_was_passed(secure, monkeypatch):
    url = secure.url()
    monkeypatch.setenv("SLUICEGATE_STORE", url)
    given, default = Limiter("api", "2/hour", url), Limiter("api", "2/hour", Store())
    assert url.encode() in pickle.dumps(given)
    assert b"rediss" not in pickle.dumps([default, given.peek("a")])
    copies = pickle.loads(pickle.dumps([given, default]))
    assert [limiter.consume("a").remaining for limiter in copies] == [1, 0]


def test_a_loop_that_cannot_watch_a_socket_gets_its_answers(redis):
    class LikeTheDefaultOnWindows(asyncio.SelectorEventLoop):
        def add_reader(self, *arguments):
            raise NotImplementedError

    async def main():
        limiter = Limiter("api", "50/day", redis.url())
        first = await limiter.consume_async("a")
        rest = await asyncio.gather(*(limiter.consume_async("a") for _ in range(60)))
        return sum(decision.allowed for decision in [first, *rest])

    with closing(LikeTheDefaultOnWindows()) as loop:
        assert loop.run_until_complete(asyncio.wait_for(main(), 30)) == 50
