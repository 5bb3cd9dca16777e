//! What follows an override, besides a decision's numbers.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use futures_executor::block_on;
use sluicegate::host::gate::{Addresses, AnyLimiter, Gate, Part, RequestInfo};
use sluicegate::{HeaderStyle, InFlightLimiter, Limiter, NewOverride, Reason, Target, host};

use super::{api, set};
use crate::stores::{on_all_real_clocks, on_each_store, open};

const MINUTE: Duration = Duration::from_secs(60);

#[test]
fn a_decision_keeps_its_headers_after_its_override_has_changed() {
    on_each_store(|store| {
        let api = api(store);
        let decisions = ["5/day", "9/s; 2/day", "unlimited"].map(|limit| {
            set(&api, "a", limit);
            api.consume("a", 1).unwrap()
        });
        let headers = |decision, policy| {
            host::restore_decision(&api, *host::outcome(decision), policy, false).headers(HeaderStyle::Both)
        };
        assert!(api.remove_override(&Target::key("a")).unwrap());
        for decision in &decisions {
            assert_eq!(headers(decision, host::policy(decision)), decision.headers(HeaderStyle::Both));
        }
        let forgotten = 1;
        assert_eq!(headers(&decisions[0], forgotten), []);
    });
}

#[test]
fn headers_usage_and_inspect_follow_an_override() {
    on_each_store(|store| {
        let api = api(store);
        assert!(api.consume("a", 4).unwrap().allowed());
        for (limit, policy, used) in [
            ("50/hour", r#""api";q=50;w=3600"#, vec![(50, 5)]),
            ("7/minute", r#""api";q=7;w=60"#, vec![(7, 1)]),
            ("2/s; 60/hour", r#""api-0";q=2;w=1, "api-1";q=60;w=3600"#, vec![(2, 1), (60, 6)]),
        ] {
            set(&api, "a", limit);
            let decision = api.consume("a", 1).unwrap();
            assert_eq!(decision.headers(HeaderStyle::Ietf)[0].1, policy);
            let restored =
                host::restore_decision(&api, *host::outcome(&decision), host::policy(&decision), false);
            assert_eq!(restored.headers(HeaderStyle::Both), decision.headers(HeaderStyle::Both));
            assert_eq!(Vec::from_iter(api.usage("a").unwrap().iter().map(|it| (it.limit, it.used))), used);
            assert_eq!(store.inspect("api", "a").unwrap().unwrap().overridden_by.unwrap().limit, limit);
        }
        let labelled = host::with_label(api.clone(), "plan").unwrap();
        assert!(
            labelled.consume("a", 1).unwrap().headers(HeaderStyle::Ietf)[0].1.starts_with(r#""plan-0";q=2"#)
        );
        api.refund("a", 2, None).unwrap();
        assert_eq!(api.usage("a").unwrap()[0].used, 0);

        set(&api, "a", "unlimited");
        assert_eq!(
            (api.consume("a", 1).unwrap().headers(HeaderStyle::Both), api.usage("a").unwrap()),
            (vec![], vec![])
        );
        api.block("a", MINUTE).unwrap();
        assert_eq!(
            api.consume("a", 1).unwrap().headers(HeaderStyle::Both),
            [("Retry-After", "60".to_owned())]
        );
    });
}

#[test]
fn an_override_reaches_a_key_that_a_route_wraps_and_no_key_can_pass_for_one() {
    let store = open("memory://?clock=manual");
    let (api, slots) = (api(&store), InFlightLimiter::new("api", 1, &store).unwrap());
    let admit = |limiter: AnyLimiter, route: &str, key: Option<&str>| {
        let parts = vec![Part { limiter, key: key.map(Into::into), cost: 1, per_route: !route.is_empty() }];
        let addresses = Addresses { peer: "10.0.0.1".into(), ..Addresses::default() };
        let request = RequestInfo { parts, addresses, route: route.into(), applied: None };
        block_on(Arc::<Gate>::default().admit_async(request)).unwrap()
    };
    set(&api, "acme", "20/minute");
    set(&api, "/export|acme", "30/minute");
    api.set_override(NewOverride::new(Target::network("10.0.0.0/8"), "40/minute")).unwrap();
    api.set_override(NewOverride::new(Target::prefix("trial:"), "50/minute")).unwrap();
    for (route, key, policy) in [
        ("/users", Some("acme"), "q=20;w=60"),
        ("/export", Some("acme"), "q=30;w=60"),
        ("/users", None, "q=40;w=60"),
        ("/users", Some("trial:7"), "q=50;w=60"),
        ("/users", Some("x|acme"), "q=10;w=3600"),
        ("", Some("/users|acme"), "q=10;w=3600"),
        ("trial:", Some("b"), "q=10;w=3600"),
    ] {
        assert_eq!(
            admit(api.clone().into(), route, key).headers[0].1,
            format!("\"api\";{policy}"),
            "{route} {key:?}"
        );
    }
    set(&api, "denied", "0/minute");
    let refusal = admit(api.clone().into(), "/users", Some("denied")).refusal.unwrap();
    assert!(refusal.body.contains("The limit allows no requests."), "{}", refusal.body);
    slots.set_override(NewOverride::new(Target::key("acme"), 0)).unwrap();
    assert_eq!(admit(slots.into(), "/users", Some("acme")).refusal.unwrap().reason, Reason::TooLarge);
    assert_eq!(
        host::with_override_key(api.clone(), Some(b"acme")).unwrap().consume("f00d", 1).unwrap().limit(),
        20
    );
    assert_eq!(host::with_override_key(api, None).unwrap().consume("acme", 1).unwrap().limit(), 10);
}

#[test]
fn a_refund_goes_to_the_rules_that_counted_the_call() {
    on_each_store(|store| {
        let api = api(store);
        let used = |key| api.usage(key).unwrap()[0].used;
        for key in ["unlimited", "50/day", "50/hour"] {
            assert!(api.consume(key, 1).unwrap().allowed());
            let (decision, attempt) = (api.consume(key, 4).unwrap(), api.attempt(key).unwrap());
            store.advance(Duration::from_secs(1)).unwrap();
            set(&api, key, key);
            api.refund(key, 4, Some(decision.at())).unwrap();
            attempt.succeed();
            assert!(api.remove_override(&Target::key(key)).unwrap());
            assert_eq!(used(key), 1, "{key}");
        }

        assert!(api.consume("a", 1).unwrap().allowed());
        set(&api, "a", "unlimited");
        let (decision, attempt) = (api.consume("a", 1).unwrap(), api.attempt("a").unwrap());
        api.refund("a", 1, Some(decision.at())).unwrap();
        assert!(api.remove_override(&Target::key("a")).unwrap());
        attempt.succeed();
        assert_eq!(used("a"), 1, "what was never counted is not given back");
    });
}

#[test]
fn an_in_flight_limit_is_overridden_apart_from_the_rate_limit_of_its_name() {
    on_each_store(|store| {
        let slots = InFlightLimiter::new("api", 1, store).unwrap();
        set(&api(store), "a", "0/s");
        slots.set_override(NewOverride::new(Target::key("a"), 3)).unwrap();
        let leases = [(); 4].map(|()| slots.acquire("a", Duration::ZERO).unwrap());
        assert_eq!(
            leases.each_ref().map(|it| (it.allowed(), it.limit())),
            [(true, 3), (true, 3), (true, 3), (false, 3)]
        );
        slots.set_override(NewOverride::new(Target::key("a"), "unlimited")).unwrap();
        assert!(slots.acquire("a", Duration::ZERO).unwrap().allowed());
        assert_eq!(slots.acquire("b", Duration::ZERO).unwrap().limit(), 1);
    });
}

#[test]
fn waiters_follow_an_override_that_is_set_while_they_wait() {
    on_all_real_clocks(|store| {
        for (rules, limit, reason) in [
            ("1/20s", "100/20s", Reason::Ok),
            ("1/20s leaky_bucket", "unlimited", Reason::Ok),
            ("1/20s", "0/s", Reason::TooLarge),
        ] {
            let (limiter, start) = (Limiter::new(limit, rules, store).unwrap(), Instant::now());
            assert!(limiter.consume("a", 1).unwrap().allowed());
            thread::scope(|scope| {
                let waits =
                    [(); 8].map(|()| scope.spawn(|| limiter.wait("a", 1, 10 * MINUTE).unwrap().reason()));
                thread::sleep(Duration::from_millis(50));
                set(&limiter, "a", limit);
                assert_eq!(waits.map(|wait| wait.join().unwrap()), [reason; 8]);
            });
            assert!(start.elapsed() < Duration::from_secs(10), "{rules} to {limit}");
        }
        let slots = InFlightLimiter::new("slots", 1, store).unwrap();
        let _held = slots.acquire("a", Duration::ZERO).unwrap();
        thread::scope(|scope| {
            let wait = scope.spawn(|| slots.acquire("a", MINUTE).unwrap().limit());
            thread::sleep(Duration::from_millis(50));
            slots.set_override(NewOverride::new(Target::All, 2)).unwrap();
            assert_eq!(wait.join().unwrap(), 2);
        });
    });
}

#[test]
fn a_wait_that_only_an_override_allows_gets_its_turn_and_an_unlimited_one_waits_out_a_block() {
    on_each_store(|store| {
        let api = api(store);
        let start = api.peek("a", 1).unwrap().at();
        set(&api, "a", "50/minute");
        assert!((0..2).all(|_| api.wait("a", 50, 2 * MINUTE).unwrap().allowed()));
        set(&api, "a", "unlimited");
        api.block("a", MINUTE).unwrap();
        assert_eq!(api.wait("a", 1, MINUTE / 2).unwrap().reason(), Reason::Blocked);
        assert_eq!(api.wait("a", 1, MINUTE).unwrap().at() - start, 120_000_000);
    });
}
