//! The cases in `tests/conformance`.

use std::time::Duration;

use futures_executor::block_on;
use serde_json::{Value, json};
use sluicegate::{
    Decision, Error, ErrorKind, Limiter, NewOverride, Rule, Store, Target, attempt_all, attempt_all_async,
    consume_all, consume_all_async,
};

use crate::stores::{EXACT, SECURE, SENTINELS, on_each_of, on_each_store};

pub fn cases(text: &str) -> Vec<Value> {
    let cases: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(!cases.is_empty());
    cases
}

fn micros(duration: Duration) -> u64 {
    duration.as_micros() as u64
}

#[test]
fn every_decision_is_as_listed() {
    on_each_store(|store| check_decisions(store, run));
    on_each_of(&[SECURE.url(), SENTINELS.url()], EXACT, |store| check_decisions(store, run));
}

#[test]
fn every_async_decision_is_as_listed() {
    on_each_store(|store| check_decisions(store, |step| block_on(run_async(step))));
}

fn check_decisions(store: &Store, run: impl Fn(&Step) -> Result<Option<Decision>, Error>) {
    let cases = cases(include_str!("../../../../tests/conformance/decisions.jsonl"));
    let (mut scenario, mut name) = (&cases[0], String::new());
    for (line, case) in (1..).zip(&cases) {
        if case.get("scenario").is_some() {
            (scenario, name) = (case, format!("scenario-{line}"));
            continue;
        }
        let answer = run(&Step::new(store, &name, scenario, case)).unwrap().map(|decision| fields(&decision));
        for (field, expected) in case["expect"].as_object().into_iter().flatten() {
            assert_eq!(answer.as_ref().unwrap().get(field), Some(expected), "{field} on line {line}");
        }
    }
}

struct Step<'a> {
    op: &'a str,
    items: Vec<(Limiter, &'a str, u64)>,
    /// A `max_wait`, or a block's length.
    duration: Duration,
    at: Option<u64>,
    case: &'a Value,
}

impl<'a> Step<'a> {
    /// Sets the clock too.
    fn new(store: &Store, name: &str, scenario: &Value, case: &'a Value) -> Self {
        let start = scenario["start"].as_u64().unwrap();
        let time = |field: &str| case[field].as_i64().map(|offset| start.checked_add_signed(offset).unwrap());
        store.set_time(time("t").unwrap()).unwrap();
        let item = |item: &'a Value| {
            let rules = item.get("rules").unwrap_or(&scenario["rules"]).as_str().unwrap();
            let key = item["key"].as_str().unwrap_or("a");
            (Limiter::new(name, rules, store).unwrap(), key, item["cost"].as_u64().unwrap_or(1))
        };
        let items = case["items"].as_array().map_or(std::slice::from_ref(case), Vec::as_slice);
        Self {
            op: case["op"].as_str().unwrap(),
            items: items.iter().map(item).collect(),
            duration: Duration::from_micros(
                case["max_wait"].as_u64().or(case["duration"].as_u64()).unwrap_or(0),
            ),
            at: time("at"),
            case,
        }
    }

    fn target(&self) -> Target {
        Target::from_parts(
            self.case["kind"].as_str().unwrap(),
            self.case["pattern"].as_str().unwrap().as_bytes(),
        )
        .unwrap()
    }

    fn new_override(&self) -> NewOverride {
        let new = NewOverride::new(self.target(), self.case["limit"].as_str().unwrap());
        if self.duration.is_zero() { new } else { new.lasting(self.duration) }
    }

    fn items(&self) -> Vec<(&Limiter, &str, u64)> {
        self.items.iter().map(|(limiter, key, cost)| (limiter, *key, *cost)).collect()
    }
}

fn run(step: &Step) -> Result<Option<Decision>, Error> {
    let (limiter, key, cost) = step.items()[0];
    match step.op {
        "consume" => limiter.consume(key, cost).map(Some),
        "peek" => limiter.peek(key, cost).map(Some),
        "reserve" => limiter.reserve(key, cost, step.duration).map(Some),
        "charge" => limiter.charge(key, cost).map(Some),
        "refund" => limiter.refund(key, cost, step.at).map(|()| None),
        "block" => limiter.block(key, step.duration).map(|()| None),
        "reset" => limiter.reset(key).map(|()| None),
        "consume_all" => consume_all(&step.items()).map(Some),
        "set_override" => limiter.set_override(step.new_override()).map(|()| None),
        "remove_override" => limiter.remove_override(&step.target()).map(|_| None),
        "attempt" => {
            let attempt = attempt_all(&step.items())?;
            let decision = attempt.decision().clone();
            match step.case["ends"].as_str().unwrap() {
                "succeeded" => attempt.succeed(),
                "failed" => attempt.fail(),
                _ => drop(attempt),
            }
            Ok(Some(decision))
        }
        other => panic!("{other} is not an operation"),
    }
}

async fn run_async(step: &Step<'_>) -> Result<Option<Decision>, Error> {
    let (limiter, key, cost) = step.items()[0];
    match step.op {
        "consume" => limiter.consume_async(key, cost).await.map(Some),
        "peek" => limiter.peek_async(key, cost).await.map(Some),
        "reserve" => limiter.reserve_async(key, cost, step.duration).await.map(Some),
        "charge" => limiter.charge_async(key, cost).await.map(Some),
        "refund" => limiter.refund_async(key, cost, step.at).await.map(|()| None),
        "block" => limiter.block_async(key, step.duration).await.map(|()| None),
        "reset" => limiter.reset_async(key).await.map(|()| None),
        "consume_all" => consume_all_async(&step.items()).await.map(Some),
        "set_override" => limiter.set_override_async(step.new_override()).await.map(|()| None),
        "remove_override" => limiter.remove_override_async(&step.target()).await.map(|_| None),
        // One that is dropped fails in the background, which a later step could overtake.
        "attempt" => {
            let attempt = attempt_all_async(&step.items()).await?;
            let decision = attempt.decision().clone();
            if step.case["ends"] == "succeeded" {
                attempt.succeed_async().await
            } else {
                attempt.fail_async().await
            }
            Ok(Some(decision))
        }
        other => panic!("{other} is not an operation"),
    }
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
        "anchor": rule.anchor,
        "block": micros(rule.block),
        "block_max": micros(rule.block_max),
    })
}

fn without_zeros(mut rule: Value) -> Value {
    rule.as_object_mut().unwrap().retain(|_, value| !value.is_null() && *value != 0);
    rule
}
