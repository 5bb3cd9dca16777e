"""Overrides as Python spells them. The conformance cases say what they mean."""

import pickle
from datetime import timedelta
from ipaddress import ip_network

import pytest

from sluicegate import ConfigError, InFlightLimiter, Limiter, Override

NOW = 1_800_000_000_000_000


def test_an_override_is_set_listed_and_removed(call, store):
    api = Limiter("api", "1/minute", store)
    call(api, "set_override", "5/minute", key=42, duration=timedelta(hours=1), note="launch")
    call(api, "set_override", "unlimited", network=ip_network("10.0.0.0/8"))
    first, second = call(api, "overrides")
    assert first == Override(
        kind="key",
        pattern="42",
        limit="5/minute",
        note="launch",
        set_at=NOW,
        expires_at=NOW + 3_600_000_000,
    )
    assert (second.pattern, second.note, second.expires_at) == ("10.0.0.0/8", "", None)
    assert api.consume("42").limit == 5
    assert store.inspect("api", 42).overridden_by == first
    assert [call(api, "remove_override", network="10.0.0.0/8") for _ in range(2)] == [True, False]


def test_an_in_flight_limit_is_a_number_or_unlimited(call, store):
    slots = InFlightLimiter("slots", 1, store=store)
    call(slots, "set_override", 8, key="")
    call(slots, "set_override", "unlimited", all=True)
    assert {it.limit for it in call(slots, "overrides")} == {"8", "unlimited"}
    assert slots.acquire("").limit == 8 < slots.acquire("a").limit
    assert call(slots, "remove_override", all=True)
    assert slots.acquire("a").limit == 1
    with pytest.raises(ConfigError, match="in-flight limit"):
        call(slots, "set_override", True, all=True)


@pytest.mark.parametrize(
    ("limit", "arguments", "cause"),
    [
        ("5/s", {}, "exactly one of .* given none"),
        ("5/s", {"key": "a", "all": True}, "given key and all"),
        ("5/s", {"all": "no"}, "True or False"),
        ("5/s", {"network": "10.0.0.0/99"}, "10.0.0.0/99"),
        ("5/s", {"key": "a", "duration": 0}, "duration|last"),
        ("5/fortnight", {"key": "a"}, "fortnight"),
        (5, {"key": "a"}, "rule text"),
    ],
)
def test_a_bad_override_is_refused(call, limit, arguments, cause):
    api = Limiter("api", "1/minute")
    with pytest.raises(ConfigError, match=cause):
        call(api, "set_override", limit, **arguments)
    assert api.overrides() == []


@pytest.mark.parametrize(
    ("limit", "policy", "limits"),
    [
        ("7/hour", '"api";q=7;w=3600', [7]),
        ("9/s; 7/hour", '"api-0";q=9;w=1, "api-1";q=7;w=3600', [9, 7]),
        ("0/minute", '"api";q=0;w=60', [0]),
        ("unlimited", None, []),
    ],
)
def test_headers_and_usage_follow_an_override(call, store, limit, policy, limits):
    api = Limiter("api", "1/minute", store)
    api.set_override(limit, prefix="a")
    decision = call(api, "consume", "a")
    assert [it.limit for it in call(api, "usage", "a")] == limits
    api.remove_override(prefix="a")
    assert decision.headers().get("RateLimit-Policy") == policy
    assert pickle.loads(pickle.dumps(decision)).headers() == decision.headers()
