"""What decisions, limiters and stores say about themselves."""

import pytest

import sluicegate
from sluicegate import Decision, Limiter, Record, Rule, Section, Stats, Store, Usage, consume_all


def test_a_decision_shows_every_field(store):
    assert repr(Limiter("api", "5/minute", store).consume("a", 2)) == (
        "Decision(allowed=True, reason='ok', rule=0, limit=5, remaining=3, retry_after=0.0, "
        "reset_after=60.0, delay=0.0, cost=2, at=1800000000000000, degraded=False, index=0, "
        "limiter='api')"
    )


def test_a_decision_is_an_immutable_value(store):
    limiter = Limiter("api", "1/minute", store)
    allowed, refused, again = (limiter.consume("a") for _ in range(3))
    assert refused == again != allowed != "ok"
    assert len({allowed, refused, again}) == 2
    with pytest.raises(AttributeError):
        refused.allowed = True
    with pytest.raises(TypeError):
        Decision()


def test_a_decision_names_the_limiter_that_decided(store, call):
    wide, narrow = Limiter("wide", "9/minute", store), Limiter("narrow", "1/minute", store)
    items = [(wide, "a"), (narrow, "a")]
    assert call(narrow, "consume", "a").limiter == "narrow"
    assert call(wide, "wait", "a").limiter == "wide"
    assert call(sluicegate, "consume_all", items).limiter == "narrow"
    assert call(sluicegate, "wait_all", items, 0).limiter == "narrow"
    assert call(sluicegate, "attempt_all", items).decision.limiter == "narrow"


def test_a_shadow_limiter_allows_what_it_would_refuse(store):
    limiter = Limiter("api", "1/minute", store, shadow=True)
    decisions = [limiter.consume("a") for _ in range(2)]
    assert limiter.shadow
    assert all(decisions)
    assert [decision.reason for decision in decisions] == ["ok", "limited"]


def test_a_limiter_describes_itself(store):
    limiter = Limiter("api", "2/s  queue=10 block=1m", store)
    assert (limiter.name, limiter.store, limiter.shadow) == ("api", store, False)
    assert repr(limiter) == f"<Limiter 'api' '2/s  queue=10 block=1m' on {store.url}>"
    assert limiter.rules == (
        Rule(
            text="2/s queue=10 block=1m",
            algorithm="leaky_bucket",
            count=2,
            period=1,
            limit=11,
            burst=1,
            queue=10,
            stepped=False,
            align=None,
            anchor=None,
            block=60,
            block_max=0,
        ),
    )


def test_usage_lists_each_rule(call, store):
    limiter = Limiter("api", "5/s; 100/hour", store)
    limiter.consume("a", 2)
    assert call(limiter, "usage", "a") == [
        Usage(rule="5/s", limit=5, used=2, remaining=3, reset_after=1),
        Usage(rule="100/hour", limit=100, used=2, remaining=98, reset_after=3600),
    ]


def test_keys_come_back_in_a_form_that_names_them_again(store):
    limiter = Limiter("api", "5/s", store)
    limiter.consume(7)
    limiter.block(b"\xff", 60)
    assert set(limiter.keys()) == {"7", b"\xff"}
    assert list(limiter.keys(blocked=True)) == [b"\xff"]


def test_a_store_lists_a_record(store):
    limiter = Limiter("api", "5/s", store)
    assert store.inspect("api", "a") is None
    at = limiter.consume("a", 2).at
    limiter.block("a", 60)
    section = Section(
        algorithm="sliding_log",
        aligned=False,
        stepped=False,
        period=1,
        used=2,
        limit=5,
        expires_at=at + 1_000_000,
    )
    assert store.inspect("api", "a") == Record(
        blocked_until=at + 60_000_000, sections=(section,), last_block=0, overridden_by=None
    )


def test_a_remote_store_has_no_table_to_report(redis):
    assert Store(redis.url()).stats() == Stats(degraded=0, records=None, bytes_used=None, size=None)


@pytest.mark.parametrize("url", ["memory", "shared"], indirect=True)
def test_a_store_reports_its_health(store):
    Limiter("api", "5/s", store).consume("a")
    stats = store.stats()
    assert store.ping() is None
    assert stats == Stats(degraded=0, records=1, bytes_used=stats.bytes_used, size=1 << 20)
    assert 0 < stats.bytes_used < stats.size


def test_the_default_store_comes_from_the_environment(default_file):
    first, second = Limiter("api", "1/hour"), Limiter("api", "1/hour", Store())
    assert first.store.url == f"shared://{default_file}"
    assert consume_all([(first, "a"), (second, "b")])
    assert not second.consume("a")


def test_a_store_is_pinged_and_inspected_with_or_without_awaiting(call, store):
    Limiter("api", "5/day", store).consume("a", 2)
    assert call(store, "ping") is None
    assert call(store, "inspect", "api", "a").sections[0].used == 2
    assert call(store, "inspect", "api", "b") is None
