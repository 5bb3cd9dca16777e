//! The cases in `tests/conformance`.

use std::time::Duration;

use serde_json::{Value, json};
use sluicegate::{Decision, ErrorKind, Limiter, Rule, Store, consume_all};

use crate::stores::on_each_store;

fn cases(text: &str) -> Vec<Value> {
    let cases: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(!cases.is_empty());
    cases
}

fn micros(duration: Duration) -> u64 {
    duration.as_micros() as u64
}

#[test]
fn every_decision_is_as_listed() {
    let cases = cases(include_str!("../../../../tests/conformance/decisions.jsonl"));
    on_each_store(|store| {
        let (mut scenario, mut name) = (&cases[0], String::new());
        for (line, step) in (1..).zip(&cases) {
            if step.get("scenario").is_some() {
                (scenario, name) = (step, format!("scenario-{line}"));
                continue;
            }
            let answer = run(store, &name, scenario, step).map(|decision| fields(&decision));
            for (field, expected) in step["expect"].as_object().into_iter().flatten() {
                assert_eq!(answer.as_ref().unwrap().get(field), Some(expected), "{field} on line {line}");
            }
        }
    });
}

fn run(store: &Store, name: &str, scenario: &Value, step: &Value) -> Option<Decision> {
    let start = scenario["start"].as_u64().unwrap();
    let parts = |item: &Value| {
        let rules = item.get("rules").unwrap_or(&scenario["rules"]).as_str().unwrap();
        let key = item["key"].as_str().unwrap_or("a").to_owned();
        (Limiter::new(name, rules, store).unwrap(), key, item["cost"].as_u64().unwrap_or(1))
    };
    let duration = |field: &str| Duration::from_micros(step[field].as_u64().unwrap());
    let time = |field: &str| step[field].as_i64().map(|offset| start.checked_add_signed(offset).unwrap());
    store.set_time(time("t").unwrap()).unwrap();
    let (limiter, key, cost) = parts(step);
    match step["op"].as_str().unwrap() {
        "consume" => limiter.consume(key, cost).map(Some),
        "peek" => limiter.peek(key, cost).map(Some),
        "reserve" => limiter.reserve(key, cost, duration("max_wait")).map(Some),
        "charge" => limiter.charge(key, cost).map(Some),
        "refund" => limiter.refund(key, cost, time("at")).map(|()| None),
        "block" => limiter.block(key, duration("duration")).map(|()| None),
        "reset" => limiter.reset(key).map(|()| None),
        "consume_all" => {
            let items: Vec<_> = step["items"].as_array().unwrap().iter().map(parts).collect();
            let items: Vec<_> = items.iter().map(|(limiter, key, cost)| (limiter, key, *cost)).collect();
            consume_all(&items).map(Some)
        }
        other => panic!("{other} is not an operation"),
    }
    .unwrap()
}

fn fields(decision: &Decision) -> Value {
    json!({
        "reason": decision.reason().as_str(),
        "rule": decision.rule(),
        "limit": decision.limit(),
        "remaining": decision.remaining(),
        "retry_after": decision.retry_after().map(micros),
        "reset_after": micros(decision.reset_after()),
        "delay": micros(decision.delay()),
        "index": decision.index(),
    })
}

#[test]
fn every_rule_text_is_read_as_listed() {
    let store = Store::open("memory://").unwrap();
    for case in cases(include_str!("../../../../tests/conformance/rules.jsonl")) {
        match (Limiter::new("rules", case["text"].as_str().unwrap(), &store), case["error_quotes"].as_str()) {
            (Ok(limiter), None) => {
                let expected = case["rules"].as_array().unwrap().iter().cloned().map(without_zeros);
                let actual = limiter.rules().into_iter().map(describe).map(without_zeros);
                assert_eq!(actual.collect::<Vec<_>>(), expected.collect::<Vec<_>>(), "{case}");
            }
            (Err(error), Some(quoted)) => {
                assert_eq!(error.kind(), ErrorKind::Config);
                assert!(error.to_string().contains(quoted), "{case}: {error}");
            }
            (result, _) => panic!("{case}: {result:?}"),
        }
    }
}

fn describe(rule: Rule) -> Value {
    json!({
        "count": rule.count,
        "period": micros(rule.period),
        "algorithm": rule.algorithm.as_str(),
        "burst": rule.burst,
        "queue": rule.queue,
        "refill": rule.stepped.then_some("step"),
        "align": rule.align,
        "block": micros(rule.block),
    })
}

fn without_zeros(mut rule: Value) -> Value {
    rule.as_object_mut().unwrap().retain(|_, value| !value.is_null() && *value != 0);
    rule
}
