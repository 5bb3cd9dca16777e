"""What crosses from one process to another."""

import copy
import pickle

import pytest

from sluicegate import ConfigError, InFlightLimiter, Limiter, LimitExceeded, StoreError


def round_trip(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("kind", [ConfigError, StoreError])
def test_an_error_keeps_its_class_and_message(kind):
    error = round_trip(kind("the cause"))
    assert (type(error), str(error)) == (kind, "the cause")


@pytest.mark.parametrize("cost", [1, 2])
def test_a_refusal_keeps_its_decision_and_headers(store, cost):
    limiter = Limiter("api", "1/minute; 5/day", store)
    limiter.consume("a")
    error = LimitExceeded(limiter.consume("a", cost))
    restored = round_trip(round_trip(error))
    assert (str(restored), restored.decision) == (str(error), error.decision)
    assert not restored.decision
    assert restored.decision.limiter == "api"
    for style in ["ietf", "legacy", "both"]:
        assert restored.decision.headers(style) == error.decision.headers(style)


def test_a_refused_lease_keeps_its_limiters_name(call):
    lease = call(InFlightLimiter("slots", 0, store="memory://"), "acquire", "a")
    with pytest.raises(LimitExceeded) as refused:
        lease.__enter__()
    assert lease.limiter == round_trip(refused.value).decision.limiter == "slots"
    assert copy.copy(refused.value.decision).limiter == "slots"


def test_an_earlier_releases_decision_loads_without_a_name():
    restore, (fields, headers) = Limiter("api", "5/s").consume("a").__reduce__()
    del fields["limiter"]
    decision = restore(fields, headers)
    assert (decision.limiter, decision.remaining) == ("", 4)


def test_reports_are_plain_values(store):
    limiter = Limiter("api", "1/minute", store)
    limiter.consume("a")
    reports = [limiter.rules, limiter.usage("a"), store.inspect("api", "a"), store.stats()]
    assert round_trip(reports) == reports


def test_a_limiter_keeps_its_settings_and_its_counts():
    limiter = Limiter("api", "1/hour", shadow=True, on_error="deny")
    limiter.consume("a")
    restored = round_trip(limiter)
    decision = restored.consume("a")
    assert (type(restored), decision.allowed, decision.reason) == (Limiter, True, "limited")


def test_a_memory_store_is_not_pickled():
    with pytest.raises(TypeError, match="count apart"):
        pickle.dumps(Limiter("api", "1/hour", "memory://"))


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy])
def test_a_copy_counts_with_its_original(store, clone):
    limiter = Limiter("api", "1/hour", store)
    assert clone(limiter).consume("a")
    assert not limiter.consume("a")
