//! The cases in `tests/conformance/leases.jsonl`.

use std::collections::HashMap;
use std::time::Duration;

use futures_executor::block_on;
use serde_json::{Value, json};
use sluicegate::{InFlightLimiter, Lease, Store};

use crate::conformance::cases;
use crate::stores::{EXACT, SECURE, SENTINELS, on_each_of, on_each_store};

#[test]
fn every_lease_is_as_listed() {
    on_each_store(|store| check(store, false));
    on_each_of(&[SECURE.url(), SENTINELS.url()], EXACT, |store| check(store, false));
}

#[test]
fn every_async_lease_is_as_listed() {
    on_each_store(|store| check(store, true));
}

fn check(store: &Store, is_async: bool) {
    let cases = cases(include_str!("../../../../../tests/conformance/leases.jsonl"));
    let (mut scenario, mut name, mut leases) = (&cases[0], String::new(), HashMap::new());
    for (line, case) in (1..).zip(&cases) {
        if case.get("scenario").is_some() {
            (scenario, name) = (case, format!("scenario-{line}"));
            continue;
        }
        store.set_time(scenario["start"].as_u64().unwrap() + case["t"].as_u64().unwrap()).unwrap();
        let id = case["id"].as_str().unwrap();
        let answer = match case["op"].as_str().unwrap() {
            "acquire" => {
                let lease = acquire(store, &name, scenario, case, is_async);
                fields(leases.entry(id).insert_entry(lease).get())
            }
            "renew" if is_async => json!({"live": block_on(leases[id].renew_async()).unwrap()}),
            "renew" => json!({"live": leases[id].renew().unwrap()}),
            "release" => {
                if is_async {
                    block_on(leases[id].release_async())
                } else {
                    leases[id].release()
                }
                Value::Null
            }
            other => panic!("{other} is not an operation"),
        };
        for (field, expected) in case["expect"].as_object().into_iter().flatten() {
            assert_eq!(answer.get(field), Some(expected), "{field} on line {line}");
        }
    }
}

fn acquire(store: &Store, name: &str, scenario: &Value, case: &Value, is_async: bool) -> Lease {
    let setting = |field: &str| case.get(field).unwrap_or(&scenario[field]).as_u64().unwrap_or(0);
    let limiter = InFlightLimiter::new(name, setting("limit"), store).unwrap();
    let limiter = limiter.with_lease(Duration::from_micros(setting("lease"))).unwrap();
    let limiter = limiter.with_shadow(case["shadow"] == true);
    let (key, timeout) = (case["key"].as_str().unwrap_or("a"), Duration::from_micros(setting("timeout")));
    if is_async { block_on(limiter.acquire_async(key, timeout)) } else { limiter.acquire(key, timeout) }
        .unwrap()
}

fn fields(lease: &Lease) -> Value {
    json!({
        "allowed": lease.allowed(),
        "reason": lease.reason().as_str(),
        "limit": lease.limit(),
        "remaining": lease.remaining(),
    })
}
