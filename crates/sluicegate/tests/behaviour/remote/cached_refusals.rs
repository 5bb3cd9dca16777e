//! A flood of refusals, which the local copy answers.

use std::time::{Duration, Instant, UNIX_EPOCH};

use sluicegate::{Limiter, Reason, Store, consume_all, operator};
use sluicegate_servers::Server;

use crate::child::Child;
use crate::stores::{new_prefix, on_each_of, open, remote_urls};

const HOUR: Duration = Duration::from_secs(3600);

fn url_of(redis: &Server) -> String {
    format!("{}?prefix={}&timeout=30s&on_error=raise", redis.url(), new_prefix())
}

pub fn scripts_run(redis: &Server) -> u64 {
    let statistics: String = redis.query("INFO commandstats");
    let calls =
        statistics.lines().filter_map(|line| line.strip_prefix("cmdstat_eval")?.split([',', '=']).nth(1));
    calls.map(|calls| calls.parse::<u64>().unwrap()).sum()
}

fn limiter(store: &Store, rules: &str) -> Limiter {
    Limiter::new("api", rules, store).unwrap()
}

fn flood(limiter: &Limiter, calls: usize) {
    assert!((0..calls).all(|_| !limiter.consume("a", 1).unwrap().allowed()));
}

#[test]
fn few_of_a_floods_calls_reach_the_server_and_their_answers_are_the_servers() {
    let redis = Server::redis("");
    let store = open(&url_of(&redis));
    let (api, roomy) = (limiter(&store, "1/hour"), Limiter::new("roomy", "9/hour", &store).unwrap());
    let group = [(&roomy, "a", 1), (&api, "a", 1)];
    let first = consume_all(&group).unwrap();
    for _ in 0..5000 {
        for refusal in [api.consume("a", 1).unwrap(), consume_all(&group).unwrap()] {
            assert_eq!(
                (refusal.reason(), refusal.limiter(), refusal.degraded()),
                (Reason::Limited, "api", false)
            );
            assert_eq!(
                refusal.at() + refusal.retry_after().unwrap().as_micros() as u64,
                first.at() + 3_600_000_000
            );
        }
    }
    assert!(scripts_run(&redis) < 2000, "{}", scripts_run(&redis));
    assert_eq!(roomy.usage("a").unwrap()[0].used, 1);
}

#[test]
fn a_change_on_this_machine_is_seen_by_the_next_call() {
    on_each_of(&remote_urls(), "on_error=raise", |store| {
        let api = limiter(store, "1/hour");
        let mut admitted = api.consume("a", 1).unwrap();
        for round in 0..12 {
            flood(&api, 20);
            let change = || match round % 3 {
                0 => api.reset("a").unwrap(),
                1 => api.refund("a", 1, Some(admitted.at())).unwrap(),
                _ => operator::refund(store, "api", b"a", 1).unwrap(),
            };
            if round < 6 {
                change();
            } else {
                let in_child = || {
                    change();
                    0
                };
                assert_eq!(Child::fork(in_child).exit_status(), 0);
            }
            admitted = api.consume("a", 1).unwrap();
            assert!(admitted.allowed(), "round {round}");
        }
        flood(&api, 20);
        assert!(limiter(store, "2/hour").consume("a", 1).unwrap().allowed());
        flood(&api, 20);
        api.block("a", HOUR * 2).unwrap();
        assert_eq!(api.consume("a", 1).unwrap().reason(), Reason::Blocked);
    });
}

#[test]
fn no_call_that_begins_50_ms_after_a_change_elsewhere_is_refused() {
    let redis = Server::redis("");
    let url = url_of(&redis);
    let (api, elsewhere) =
        (limiter(&open(&url), "1/hour"), limiter(&operator::open_without_copy(&url).unwrap(), "1/hour"));
    assert!(api.consume("a", 1).unwrap().allowed());
    for _ in 0..5 {
        flood(&api, 20);
        elsewhere.reset("a").unwrap();
        let changed = Instant::now();
        while let (start, false) = (Instant::now(), api.consume("a", 1).unwrap().allowed()) {
            assert!(start - changed < Duration::from_millis(50));
        }
    }
}

#[test]
fn no_call_is_refused_past_the_instant_at_which_it_passes() {
    let redis = Server::redis("");
    let api = limiter(&open(&url_of(&redis)), "1/20ms");
    let mut free_at = 0;
    for _ in 0..10 {
        // The server has this machine's clock.
        free_at = loop {
            let (start, decision) =
                (UNIX_EPOCH.elapsed().unwrap().as_micros() as u64, api.consume("a", 1).unwrap());
            if decision.allowed() {
                break decision.at() + 20_000;
            }
            assert!(start < free_at, "{decision:?}");
        };
    }
}

#[test]
fn a_refusal_that_starts_a_block_and_a_shadow_limit_beside_one_reach_the_server() {
    let redis = Server::redis("");
    let url = url_of(&redis);
    let (store, witness) = (open(&url), operator::open_without_copy(&url).unwrap());
    let (api, trial) =
        (limiter(&store, "1/hour"), Limiter::new("trial", "99/hour", &store).unwrap().with_shadow(true));
    assert!(api.consume("a", 1).unwrap().allowed());
    flood(&api, 20);
    (0..20).for_each(|_| assert!(!consume_all(&[(&api, "a", 1), (&trial, "a", 1)]).unwrap().allowed()));
    assert_eq!(trial.usage("a").unwrap()[0].used, 20);
    flood(&limiter(&store, "1/hour block=2h"), 1);
    assert!(witness.inspect("api", "a").unwrap().unwrap().blocked_until.is_some());
}

#[test]
fn under_a_manual_clock_every_call_reaches_the_server() {
    let redis = Server::redis("");
    let api = limiter(&open(&format!("{}&clock=manual&prefetch=20ms", url_of(&redis))), "500/hour");
    assert_eq!((0..600).filter(|_| api.consume("a", 1).unwrap().allowed()).count(), 500);
    assert!(scripts_run(&redis) >= 600);
}
