//! What a store remembers of the limit that each key was last counted against.

use std::time::Duration;

use sluicegate::{Error, InFlightLimiter, Limiter, NewOverride, Store, Target, host, operator};
use sluicegate_servers::{Server, eventually};

use crate::child::Child;
use crate::stores::{Fresh, on_each_store, open};

fn limits(store: &Store, key: &str) -> Vec<Option<u64>> {
    let mut sections = store.inspect("api", key).unwrap().unwrap().sections;
    sections.sort_by_key(|section| section.period);
    sections.iter().map(|section| section.limit).collect()
}

#[test]
fn plans_that_share_a_name_each_leave_their_own_limit_and_a_refusal_does_too() {
    on_each_store(|store| {
        for algorithm in
            ["sliding_log", "fixed_window", "sliding_window", "token_bucket", "token_bucket refill=step"]
        {
            let plan = |count| Limiter::new("api", &format!("{count}/minute {algorithm}"), store).unwrap();
            let (small, large, key) = (plan(20), plan(1000), algorithm);
            assert!(small.consume(key, 20).unwrap().allowed());
            assert_eq!(limits(store, key), [Some(20)]);
            assert!(large.consume(key, 11).unwrap().allowed());
            assert!(!small.peek(key, 1).unwrap().allowed());
            small.refund(key, 1, None).unwrap();
            assert_eq!(limits(store, key), [Some(1000)], "{algorithm}");

            let refusal = small.consume(key, 1).unwrap();
            let entry = operator::entry(store, "api", key.as_bytes(), false).unwrap();
            assert!(entry.is_limited() && limits(store, key) == [Some(20)], "{entry:?}");
            // A bucket's rate is that of the plan which last added to it.
            if !algorithm.starts_with("token_bucket") {
                assert_eq!(entry.room_after(), refusal.retry_after(), "{algorithm}");
            }
        }
    });
}

#[test]
fn a_key_has_only_the_limits_that_it_was_last_counted_against_or_its_overrides() {
    on_each_store(|store| {
        let hit =
            |rules| assert!(Limiter::new("api", rules, store).unwrap().consume("a", 1).unwrap().allowed());
        hit("5/second; 1/day fixed_window");
        assert_eq!(limits(store, "a"), [Some(5), Some(1)]);
        hit("5/second");
        assert!(!operator::entry(store, "api", b"a", false).unwrap().is_limited());
        hit("10/hour burst=30");
        assert_eq!(limits(store, "a"), [None, Some(30), None]);
        let api = Limiter::new("api", "5/second", store).unwrap();
        api.set_override(NewOverride::new(Target::key("a"), "7/second")).unwrap();
        assert_eq!(limits(store, "a"), [Some(7), None, None]);
    });
}

#[test]
fn an_alias_is_kept_beside_a_hashed_key() {
    on_each_store(|store| {
        let api = Limiter::new("api", "2/minute", store).unwrap();
        assert!(api.consume("f00d", 1).unwrap().allowed());
        for alias in ["login|203.0.113.7", "login|42", &"x".repeat(500)] {
            drop(host::with_alias(api.clone(), alias.as_bytes()).consume("f00d", 1).unwrap());
            let entry = operator::entry(store, "api", b"f00d", false).unwrap();
            assert_eq!(entry.alias.as_deref(), Some(&alias.as_bytes()[..alias.len().min(128)]));
            assert_eq!(entry.counts[0].used, 2);
        }
        assert!(Limiter::new("api", "9/minute", store).unwrap().consume("f00d", 1).unwrap().allowed());
        let entry = operator::entry(store, "api", b"f00d", false).unwrap();
        assert!(entry.alias.is_some() && entry.counts[0].limit == Some(9), "{entry:?}");
    });
}

#[test]
fn slots_have_the_limit_that_they_were_last_asked_for_under() {
    on_each_store(|store| {
        let acquire =
            |limit| InFlightLimiter::new("jobs", limit, store).unwrap().acquire("a", Duration::ZERO).unwrap();
        let seen = || {
            operator::entry(store, "jobs", b"a", true).unwrap().counts.first().map(|it| (it.used, it.limit))
        };
        let leases = [acquire(5), acquire(5), acquire(5)];
        assert_eq!((seen(), leases[0].limiter()), (Some((3, Some(5))), "jobs"));
        assert!(!acquire(2).allowed());
        assert_eq!(seen(), Some((3, Some(2))));
        drop(leases);
        assert_eq!(seen(), None);
    });
}

#[test]
fn a_server_that_comes_back_empty_learns_the_limits_of_rates_and_invents_none_for_slots() {
    let mut redis = Server::redis("");
    let store = open(&format!("{}?timeout=30s&clock=manual", redis.url()));
    let lease = InFlightLimiter::new("jobs", 2, &store).unwrap().acquire("a", Duration::ZERO).unwrap();
    redis.kill();
    let api = Limiter::new("api", "5/minute; 90/day fixed_window", &store).unwrap();
    assert!(api.consume("a", 1).unwrap().degraded());
    redis.start();
    eventually("the server is back", || !api.peek("a", 1).unwrap().degraded());
    assert_eq!(limits(&store, "a"), [Some(5), Some(90)]);
    assert!(lease.renew().unwrap());
    let slots = operator::entry(&store, "jobs", b"a", true).unwrap().counts[0];
    assert_eq!((slots.used, slots.limit), (1, None));
}

#[test]
fn a_listing_leaves_out_the_slots_of_dead_processes() {
    let shared = Fresh::shared("on_error=raise");
    let slots = InFlightLimiter::new("jobs", 2, &shared.store).unwrap();
    let child = Child::fork(|| {
        std::mem::forget(["a", "b"].map(|key| slots.acquire(key, Duration::ZERO).unwrap()));
        0
    });
    assert_eq!(child.exit_status(), 0);
    let (_lease, mut listed) = (slots.acquire("a", Duration::ZERO).unwrap(), Vec::new());
    let note = |entry: operator::Entry| {
        listed.push((entry.key, entry.counts[0].used));
        Ok::<_, Error>(())
    };
    operator::each_entry(&shared.store, None, note).unwrap();
    assert_eq!(listed, [(b"a".to_vec(), 1)]);
}
