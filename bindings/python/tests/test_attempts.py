"""The ways in which an attempt ends in Python."""

import asyncio
import copy
import time

import pytest

from sluicegate import Limiter, attempt_all_async


@pytest.fixture
def logins(store):
    return Limiter("login", "1/minute block=1h block_max=1d", store)


def test_leaving_the_scope_is_a_failure_unless_it_has_succeeded(logins):
    with logins.attempt("a") as attempt:
        assert attempt
        assert not logins.attempt("a")
        attempt.succeed()
    with logins.attempt("a") as attempt:
        assert attempt.decision.remaining == 0
    attempt.succeed()
    with logins.attempt("a") as refused:
        refused.succeed()
    assert repr(refused) == "Attempt(allowed=False, reason='blocked')"
    assert logins.usage("a")[0].used == 1
    assert logins.store.inspect("login", "a").last_block == 3600


def test_an_exception_is_a_failure(logins):
    with pytest.raises(KeyError), logins.attempt("a") as attempt:
        raise KeyError
    assert logins.peek("a").reason == "blocked"
    with pytest.raises(TypeError, match="an attempt"):
        copy.copy(attempt)


def test_collection_is_a_failure(call, logins):
    assert call(logins, "attempt", "a").allowed
    # A remote store hears of it in the background.
    deadline = time.monotonic() + 30
    while call(logins, "peek", "a").reason != "blocked":
        assert time.monotonic() < deadline


def test_a_cancellation_is_a_failure(logins):
    async def main():
        async with attempt_all_async([(logins, "a"), (logins, "b")]) as attempt:
            await attempt.succeed_async()
        async with logins.attempt_async("a") as attempt:
            assert attempt.allowed
            asyncio.current_task().cancel()
            await asyncio.sleep(60)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert [logins.peek(key).reason for key in "ab"] == ["blocked", "ok"]


def test_closing_a_coroutine_is_a_failure():
    logins = Limiter("login", "1/minute block=1h")

    async def log_in(attempt):
        async with attempt:
            await asyncio.sleep(0)

    coroutine = log_in(attempt := logins.attempt("a"))
    coroutine.send(None)
    coroutine.close()
    attempt.succeed()
    assert logins.peek("a").reason == "blocked"


def test_ending_is_no_error_when_the_store_has_failed(call, frail):
    logins = Limiter("login", "5/minute block=1h", frail.url(), on_error="raise")
    first, second = (call(logins, "attempt", "a") for _ in range(2))
    frail.tell("kill")
    assert [call(first, "succeed"), call(second, "fail")] == [None, None]
