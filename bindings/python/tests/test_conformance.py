"""The cases in tests/conformance."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

import sluicegate
from sluicegate import ConfigError, InFlightLimiter, Limiter

FOLDER = Path(__file__).parents[3] / "tests" / "conformance"
DURATIONS = {"retry_after", "reset_after", "delay", "period", "block", "block_max"}


def read(name):
    cases = [json.loads(line) for line in (FOLDER / name).read_text("utf-8").splitlines()]
    assert cases
    return cases


def in_seconds(fields):
    return {
        name: value / 1e6 if name in DURATIONS and value is not None else value
        for name, value in fields.items()
    }


def target(step):
    return {step["kind"]: step["kind"] == "all" or step["pattern"]}


def end_attempt(call, attempt, ends):
    with attempt:
        if ends != "abandoned":
            call(attempt, {"succeeded": "succeed", "failed": "fail"}[ends])
    return attempt.decision


def run_step(call, store, name, scenario, step):
    def parts(item):
        limiter = Limiter(name, item.get("rules", scenario["rules"]), store)
        return limiter, item.get("key", "a"), item.get("cost", 1)

    store.set_time(scenario["start"] + step["t"])
    limiter, key, cost = parts(step)
    match step["op"]:
        case "consume" | "peek" | "charge" as operation:
            return call(limiter, operation, key, cost)
        case "reserve":
            return call(limiter, "reserve", key, cost, step["max_wait"] / 1e6)
        case "refund":
            at = None if step.get("at") is None else scenario["start"] + step["at"]
            return call(limiter, "refund", key, cost, at)
        case "block":
            return call(limiter, "block", key, step["duration"] / 1e6)
        case "reset":
            return call(limiter, "reset", key)
        case "consume_all":
            return call(sluicegate, "consume_all", map(parts, step["items"]))
        case "attempt" if "items" in step or cost != 1:
            attempt = call(sluicegate, "attempt_all", map(parts, step.get("items", [step])))
            return end_attempt(call, attempt, step["ends"])
        case "attempt":
            return end_attempt(call, call(limiter, "attempt", key), step["ends"])
        case "set_override":
            duration = step["duration"] / 1e6 if "duration" in step else None
            return call(limiter, "set_override", step["limit"], duration=duration, **target(step))
        case "remove_override":
            return call(limiter, "remove_override", **target(step))
        case other:
            pytest.fail(f"{other} is not an operation")


def test_every_decision_is_as_listed(call, store):
    for line, step in enumerate(read("decisions.jsonl"), 1):
        if "scenario" in step:
            scenario, name = step, f"scenario-{line}"
            continue
        decision = run_step(call, store, name, scenario, step)
        expected = in_seconds(step.get("expect", {}))
        assert {field: getattr(decision, field) for field in expected} == expected, f"line {line}"
        if "reason" in expected:
            assert bool(decision) is decision.allowed is (expected["reason"] == "ok")


def run_lease_step(call, store, leases, step):
    store.set_time(step["start"] + step["t"])
    match step["op"]:
        case "acquire":
            settings = step["name"], step["limit"], step["lease"] / 1e6, store
            limiter = InFlightLimiter(*settings, shadow=step["shadow"])
            lease = call(limiter, "acquire", step["key"], step["timeout"] / 1e6)
            leases[step["id"]] = lease
            assert bool(lease) is lease.allowed
            return lease
        case "renew":
            return SimpleNamespace(live=call(leases[step["id"]], "renew"))
        case "release":
            return call(leases[step["id"]], "release")
        case other:
            pytest.fail(f"{other} is not an operation")


@pytest.mark.parametrize("url", ["memory", "shared", "redis", "memcached"], indirect=True)
def test_every_lease_is_as_listed(call, store):
    for line, step in enumerate(read("leases.jsonl"), 1):
        if "scenario" in step:
            defaults = {"name": f"scenario-{line}", "key": "a", "timeout": 0, "shadow": False}
            scenario, leases = defaults | step, {}
            continue
        answer = run_lease_step(call, store, leases, scenario | step)
        expected = step.get("expect", {})
        assert {field: getattr(answer, field) for field in expected} == expected, f"line {line}"


def describe(rule):
    names = [
        "count",
        "period",
        "algorithm",
        "burst",
        "queue",
        "align",
        "anchor",
        "block",
        "block_max",
    ]
    return {name: getattr(rule, name) for name in names} | {"refill": rule.stepped and "step"}


def without_zeros(rule):
    return {name: value for name, value in rule.items() if value}


@pytest.mark.parametrize("case", read("rules.jsonl"), ids=lambda case: case["text"][:40])
def test_rule_text_is_read_as_listed(case):
    if "error_quotes" in case:
        with pytest.raises(ConfigError, match=re.escape(case["error_quotes"]) or "."):
            Limiter("rules", case["text"], "memory://")
    else:
        rules = Limiter("rules", case["text"], "memory://").rules
        expected = [without_zeros(in_seconds(rule)) for rule in case["rules"]]
        assert [without_zeros(describe(rule)) for rule in rules] == expected
