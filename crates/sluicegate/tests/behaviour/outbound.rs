//! What every HTTP client's adapter does with a request and its response.

use std::time::Duration;

use futures_executor::block_on;
use sluicegate::host::gate::{AnyLimiter, Part};
use sluicegate::host::outbound::{OutboundCall, OutboundPolicy};
use sluicegate::{InFlightLimiter, Limiter, Reason, Store};
use sluicegate_servers::eventually;

use crate::stores::{Fresh, on_each_store};

const HOST: &str = "api.example";
const SECOND: Duration = Duration::from_secs(1);

fn part(limiter: &(impl Clone + Into<AnyLimiter>), cost: u64) -> Part {
    Part { limiter: limiter.clone().into(), key: None, cost, per_route: false }
}

fn wait(call: OutboundCall) -> OutboundCall {
    let (call, decision) = block_on(call.wait_async()).unwrap();
    assert!(decision.allowed(), "{decision:?}");
    call
}

/// A request that may be sent now.
fn sent(parts: Vec<Part>) -> OutboundCall {
    wait(OutboundCall::new(OutboundPolicy::default(), "API.example", parts).unwrap())
}

fn now(store: &Store) -> Duration {
    Duration::from_micros(Limiter::new("clock", "1/s", store).unwrap().peek("", 0).unwrap().at())
}

/// How far the clock moves before another worker's request may be sent.
fn next_wait(store: &Store, parts: Vec<Part>) -> Duration {
    let before = now(store);
    sent(parts);
    now(store) - before
}

fn used(limiter: &Limiter) -> u64 {
    limiter.usage(HOST).unwrap()[0].used
}

#[test]
fn a_refusal_pauses_every_worker_for_as_long_as_the_provider_says_up_to_the_cap() {
    on_each_store(|store| {
        let api = Limiter::new("api", "1000/s", store).unwrap();
        for (status, headers, is_retried, seconds) in [
            (429, "Retry-After: 7", true, 7),
            (503, "Retry-After: 7", true, 7),
            (429, "Retry-After: 86400", true, 60),
            (429, "x-ratelimit-remaining-tokens: 0\nx-ratelimit-reset-tokens: 9s", true, 9),
            (429, "Retry-After: whenever", true, 1),
            (503, "", false, 0),
            (500, "Retry-After: 7", false, 0),
            (403, "X-RateLimit-Remaining: 0\nX-RateLimit-Reset: 30", false, 30),
            (200, "X-RateLimit-Remaining: -1\nX-RateLimit-Reset: 30", false, 0),
        ] {
            assert_eq!(
                block_on(sent(vec![part(&api, 1)]).respond(status, headers, true)),
                is_retried,
                "{headers}"
            );
            assert_eq!(next_wait(store, vec![part(&api, 1)]), seconds * SECOND, "{status} {headers}");
        }
    });
}

#[test]
fn a_pause_never_shortens_a_longer_one() {
    on_each_store(|store| {
        let api = Limiter::new("api", "1000/s", store).unwrap();
        let calls = [30, 5].map(|seconds| (sent(vec![part(&api, 1)]), format!("Retry-After: {seconds}")));
        calls
            .into_iter()
            .for_each(|(mut call, headers)| assert!(!block_on(call.respond(429, &headers, false))));
        assert_eq!(next_wait(store, vec![part(&api, 1)]), 30 * SECOND);
    });
}

#[test]
fn retries_are_bounded_and_back_off_and_use_no_tokens() {
    on_each_store(|store| {
        let [requests, tokens] =
            ["requests", "tokens"].map(|name| Limiter::new(name, "1000/hour", store).unwrap());
        let (mut call, start) = (sent(vec![part(&requests, 1), part(&tokens, 400)]), now(store));
        while block_on(call.respond(429, "", true)) {
            call = wait(call);
        }
        assert_eq!((used(&requests), used(&tokens), now(store) - start), (3, 0, 3 * SECOND));
    });
}

#[test]
fn a_pause_holds_under_a_limit_that_has_no_rules_and_spares_one_that_all_hosts_share() {
    on_each_store(|store| {
        let (slots, all) =
            (InFlightLimiter::new("slots", 5, store).unwrap(), Limiter::new("all", "100/s", store).unwrap());
        let unlimited = Limiter::new("free", "unlimited", store).unwrap();
        let shared = || Part { key: Some("".into()), ..part(&all, 1) };
        for parts in [vec![part(&slots, 1)], vec![part(&unlimited, 1)], vec![shared(), part(&slots, 1)]] {
            block_on(sent(parts.clone()).respond(429, "Retry-After: 7", false));
            assert_eq!(next_wait(store, vec![shared()]), Duration::ZERO);
            assert_eq!(next_wait(store, parts), 7 * SECOND);
        }
    });
}

#[test]
fn a_cost_is_settled_up_or_down_and_starts_no_block() {
    on_each_store(|store| {
        let tokens = Limiter::new("tokens", "1000/minute block=1h", store).unwrap();
        for (actual, expected) in [(Some(30), 30), (None, 130), (Some(900), 1030)] {
            block_on(sent(vec![part(&tokens, 100)]).settle(&[actual])).unwrap();
            assert_eq!(used(&tokens), expected);
        }
        assert_eq!(tokens.peek(HOST, 1).unwrap().reason(), Reason::Limited);
    });
}

#[test]
fn the_room_is_lowered_once_to_what_the_provider_has_left() {
    on_each_store(|store| {
        let [requests, tokens] =
            ["requests", "tokens"].map(|name| Limiter::new(name, "1000/minute", store).unwrap());
        let calls = [(); 3].map(|()| sent(vec![part(&requests, 1), part(&tokens, 100)]));
        let headers = "x-ratelimit-remaining-requests: 5000\nx-ratelimit-remaining-tokens: 250";
        calls.into_iter().for_each(|mut call| assert!(!block_on(call.respond(200, headers, true))));
        assert_eq!([used(&requests), used(&tokens)], [3, 750]);
    });
}

#[test]
fn what_is_held_back_is_free_again_at_the_providers_reset_or_after_the_longest_pause() {
    let fresh = Fresh::memory("");
    let mut limiters = Vec::new();
    for rules in ["1000/day", "1000/day token_bucket"] {
        for (headers, max_pause) in [
            (r#"RateLimit: "burst";r=5;t=2"#, 60),
            (r#"RateLimit: "daily";r=5;t=80000"#, 2),
            ("X-RateLimit-Remaining: 5", 2),
        ] {
            let api = Limiter::new(&format!("api-{}", limiters.len()), rules, &fresh.store).unwrap();
            let policy = OutboundPolicy::default().with_max_pause(max_pause * SECOND).unwrap();
            block_on(
                wait(OutboundCall::new(policy, HOST, vec![part(&api, 1)]).unwrap())
                    .respond(200, headers, true),
            );
            assert!(used(&api) > 500, "{rules}, {headers}");
            limiters.push(api);
        }
    }
    eventually("it is given back", || limiters.iter().all(|api| used(api) == 1));
}

#[test]
fn nothing_left_with_no_reset_is_a_pause_and_uses_up_no_quota() {
    on_each_store(|store| {
        let api = Limiter::new("api", "1000/day", store).unwrap();
        block_on(sent(vec![part(&api, 1)]).respond(200, "X-RateLimit-Remaining: 0", true));
        assert_eq!((next_wait(store, vec![part(&api, 1)]), used(&api)), (60 * SECOND, 2));
    });
}

/// The provider enforces the same rule, and sees the early requests as late as the margin allows.
#[test]
fn requests_that_arrive_late_by_the_margin_still_keep_to_the_rule() {
    for rules in ["20/s", "20/s fixed_window", "20/s token_bucket", "20/s burst=3", "20/s refill=step"] {
        let (ours, theirs) = (Fresh::memory("clock=manual"), Fresh::memory("clock=manual"));
        let [client, provider] =
            [&ours, &theirs].map(|fresh| Limiter::new("api", rules, &fresh.store).unwrap());
        let (start, mut rng) = (now(&ours.store), fastrand::Rng::with_seed(1));
        let send = |number| {
            sent(vec![part(&client, 1)]);
            now(&ours.store).as_micros() as u64 + if number < 20 { 50_000 } else { rng.u64(..50_000) }
        };
        let mut arrivals: Vec<_> = (0..400).map(send).collect();
        arrivals.sort_unstable();
        for time in arrivals {
            theirs.store.set_time(time).unwrap();
            assert!(provider.consume(HOST, 1).unwrap().allowed(), "{rules}");
        }
        assert!(now(&ours.store) - start < 21 * SECOND, "{rules}");
    }
}

#[test]
fn a_request_that_has_no_room_in_time_is_refused_and_holds_nothing() {
    on_each_store(|store| {
        let (slots, api) =
            (InFlightLimiter::new("slots", 1, store).unwrap(), Limiter::new("api", "1/hour", store).unwrap());
        let policy = OutboundPolicy::default().with_timeout(SECOND).unwrap();
        let refusal = || {
            let call = OutboundCall::new(policy, HOST, vec![part(&api, 1), part(&slots, 1)]).unwrap();
            let decision = block_on(call.wait_async()).unwrap().1;
            assert_eq!(decision.rule(), 0);
            (decision.reason(), decision.index())
        };
        let first = sent(vec![part(&api, 1), part(&slots, 1)]);
        assert_eq!(refusal(), (Reason::Limited, 1));
        drop(first);
        eventually("the slot is free", || slots.acquire(HOST, Duration::ZERO).unwrap().allowed());
        assert_eq!(refusal(), (Reason::Limited, 0));
        eventually("the slot is free again", || slots.acquire(HOST, Duration::ZERO).unwrap().allowed());
    });
}
