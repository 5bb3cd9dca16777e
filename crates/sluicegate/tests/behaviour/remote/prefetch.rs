//! `prefetch=`.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, UNIX_EPOCH};

use sluicegate::{Limiter, Reason, Store, consume_all, operator};
use sluicegate_servers::{Server, eventually};

use super::cached_refusals::scripts_run;
use crate::child::Child;
use crate::stores::{REDIS, memcached_url, new_prefix, open};

const ROOMY: &str = "100000000/week";

fn url(server: &str, prefetch: &str) -> String {
    format!("{server}?prefix={}&on_error=raise&timeout=30s&prefetch={prefetch}", new_prefix())
}

fn limiter(url: &str, rules: &str) -> Limiter {
    Limiter::new("api", rules, &open(url)).unwrap()
}

/// What the server itself has.
fn used(url: &str, rules: &str) -> u64 {
    Limiter::new("api", rules, &operator::open_without_copy(url).unwrap()).unwrap().usage("a").unwrap()[0]
        .used
}

fn admit(limiter: &Limiter, calls: u64) {
    assert!((0..calls).all(|_| limiter.consume("a", 1).unwrap().allowed()));
}

#[test]
fn a_busy_key_seldom_reaches_the_server_and_every_call_was_counted_there_just_before() {
    let redis = Server::redis("");
    for algorithm in ["sliding_log", "fixed_window", "sliding_window", "refill=step"] {
        let (url, rules) = (url(&redis.url(), "20ms"), format!("{ROOMY} {algorithm}"));
        let (api, before) = (limiter(&url, &rules), scripts_run(&redis));
        for calls in 1..=10_000 {
            let (start, decision) =
                (UNIX_EPOCH.elapsed().unwrap().as_micros() as u64, api.consume("a", 2).unwrap());
            assert!(
                decision.allowed() && decision.cost() == 2 && start < decision.at() + 20_000,
                "{decision:?}"
            );
            assert!(
                decision.remaining() <= 100_000_000 - 2 * calls
                    && (calls % 1000 > 0 || used(&url, &rules) >= 2 * calls)
            );
        }
        assert!(scripts_run(&redis) - before < 2500, "{}", scripts_run(&redis) - before);
        eventually("the rest is given back", || used(&url, &rules) == 20_000);
    }
}

#[test]
fn a_key_that_is_quiet_or_near_its_limit_or_can_be_blocked_is_exact_after_each_call() {
    for (rules, calls) in [
        (ROOMY, 3),
        ("60/week", 60),
        ("100000/week block=1h", 60),
        ("100000/week leaky_bucket queue=100", 20),
    ] {
        let url = url(&REDIS.url(), "1s");
        let api = limiter(&url, rules);
        for calls in 1..=calls {
            admit(&api, 1);
            assert_eq!(used(&url, rules), calls, "{rules}");
        }
    }
}

#[test]
fn a_block_a_reset_a_refund_and_other_rules_hold_at_once() {
    let url = url(&REDIS.url(), "500ms");
    let (api, plain) = (limiter(&url, ROOMY), limiter(url.split("&prefetch").next().unwrap(), ROOMY));
    admit(&api, 100);
    api.refund("a", 1, Some(api.consume("a", 1).unwrap().at())).unwrap();
    assert!(!limiter(&url, "50/week").consume("a", 1).unwrap().allowed());
    plain.block("a", Duration::from_secs(60)).unwrap();
    assert_eq!(api.consume("a", 1).unwrap().reason(), Reason::Blocked);
    eventually("the rest is given back", || used(&url, ROOMY) == 100);

    plain.block("a", Duration::ZERO).unwrap();
    admit(&api, 100);
    plain.reset("a").unwrap();
    admit(&api, 7);
    eventually("only the later calls count", || used(&url, ROOMY) == 7);
}

#[test]
fn nothing_is_given_back_to_a_record_that_another_machine_has_reset() {
    for (server, algorithm) in
        [(REDIS.url(), "sliding_log"), (REDIS.url(), "refill=step"), (memcached_url(), "sliding_window")]
    {
        let (url, rules) = (url(&server, "1s"), format!("{ROOMY} {algorithm}"));
        let elsewhere = Limiter::new("api", &rules, &operator::open_without_copy(&url).unwrap()).unwrap();
        let work = || {
            admit(&limiter(&url, &rules), 100);
            elsewhere.reset("a").unwrap();
            assert!(elsewhere.consume("a", 5000).unwrap().allowed());
            // SAFETY: takes only a number.
            unsafe { libc::exit(0) }
        };
        assert_eq!(Child::fork(work).exit_status(), 0);
        assert_eq!(used(&url, &rules), 5000, "{algorithm}");
    }
}

#[test]
fn a_machines_own_stock_refuses_no_call_that_fits_and_is_not_spent_past_a_charge() {
    let calls: [fn(&Limiter, &Limiter) -> bool; 4] = [
        |api, _| api.consume("a", 9900).unwrap().allowed(),
        |api, _| consume_all(&[(api, "a", 9900), (api, "b", 1)]).unwrap().allowed(),
        |api, _| api.charge("a", 9900).is_ok(),
        |api, elsewhere| {
            elsewhere.consume("a", 5000).unwrap().allowed() && api.consume("a", 4900).unwrap().allowed()
        },
    ];
    for (index, call) in calls.into_iter().enumerate() {
        let (url, rules) = (url(&REDIS.url(), "1s"), "10000/week");
        let (api, elsewhere) = (limiter(&url, rules), operator::open_without_copy(&url).unwrap());
        admit(&api, 100);
        assert!(call(&api, &Limiter::new("api", rules, &elsewhere).unwrap()), "{index}");
        assert!(!api.consume("a", 1).unwrap().allowed() && used(&url, rules) == 10_000, "{index}");
    }
}

#[test]
fn the_rest_is_given_back_when_a_process_exits_or_by_the_next_call_after_it_is_killed() {
    for is_killed in [false, true] {
        let url = url(&REDIS.url(), "300ms");
        let work = || {
            admit(&limiter(&url, ROOMY), 100);
            // SAFETY: takes only a number.
            if is_killed { 0 } else { unsafe { libc::exit(0) } }
        };
        assert_eq!(Child::fork(work).exit_status(), 0);
        let (api, mut calls) = (limiter(&url, ROOMY), 100);
        if is_killed {
            std::thread::sleep(Duration::from_millis(700));
            admit(&api, 1);
            calls += 1;
        }
        eventually("the rest is given back", || used(&url, ROOMY) == calls);
    }
}

/// Each process has a host name of its own for the server, and so stands for a machine, or all share one.
#[test]
fn eight_processes_use_nearly_all_of_a_limit_and_never_more_and_none_is_starved() {
    const LIMIT: u64 = 200_000;
    let redis =
        Server::redis("bind 127.0.0.1 127.0.0.2 127.0.0.3 127.0.0.4 127.0.0.5 127.0.0.6 127.0.0.7 127.0.0.8");
    for (server, machines) in [(redis.url(), 8), (redis.url(), 1), (memcached_url(), 1)] {
        let (url, (mut own, theirs)) = (url(&server, "20ms"), UnixStream::pair().unwrap());
        let work = |process: u64| {
            let api = limiter(
                &url.replacen("127.0.0.1", &format!("127.0.0.{}", process % machines + 1), 1),
                &format!("{LIMIT}/week"),
            );
            admit(&api, 1);
            (&theirs).write_all(&[0]).and_then(|()| (&theirs).read_exact(&mut [0])).unwrap();
            let admitted = (1_u64..).find(|_| !api.consume("a", 1).unwrap().allowed()).unwrap();
            (&theirs).write_all(&admitted.to_le_bytes()).map_or(1, |()| 0)
        };
        let children = Vec::from_iter((0..8).map(|process| Child::fork(|| work(process))));
        own.read_exact(&mut [0; 8]).and_then(|()| own.write_all(&[0; 8])).unwrap();
        children.into_iter().for_each(|child| assert_eq!(child.exit_status(), 0));
        let mut shares = [0_u64; 8];
        own.read_exact(bytemuck::cast_slice_mut(&mut shares)).unwrap();
        assert!((LIMIT * 98 / 100..=LIMIT).contains(&shares.iter().sum()), "{shares:?}");
        assert!(shares.iter().all(|&share| share > 1), "{shares:?}");
    }
}

#[test]
fn the_option_is_for_servers_and_has_a_bound() {
    for (url, words) in [
        ("redis://127.0.0.1:1?prefetch=2s", "at most 1s"),
        ("redis://127.0.0.1:1?prefetch=20", "prefetch"),
        ("memory://?prefetch=20ms", "not an option of this store"),
    ] {
        assert!(Store::open(url).unwrap_err().to_string().contains(words), "{url}");
    }
}
