//! What keeping the local copy adds to a decision on the Redis that `SERVER_URL` names.

use std::time::{Instant, SystemTime};

use futures_executor::block_on;
use futures_util::future::join_all;
use sluicegate::{Limiter, Store, operator};

const TARGET: f64 = 0.02;
const WARM_UPS: usize = 20;
const ROUNDS: usize = 1000;
const CALLS_IN_A_ROUND: usize = 64;

fn main() {
    println!("| on Redis | rule | with no copy | with it | added, target 2% | its quartiles |");
    println!("|---|---|---|---|---|---|");
    for (title, is_async) in [("one call at a time", false), ("64 calls in flight", true)] {
        // Each key of the log ends with 65 of its 100 entries.
        for (rules, keys) in [("100/day fixed_window", 10_000), ("100/minute", 1000)] {
            let ([without, with], mut added) = compare(rules, keys, is_async);
            added.sort_by(f64::total_cmp);
            let [low, median, high] = [1, 2, 3].map(|quarter| added[added.len() * quarter / 4] * 100.0);
            let verdict = if median > TARGET * 100.0 { ", missed" } else { "" };
            let times = format!("{without:.1} µs | {with:.1} µs");
            println!("| {title} | `{rules}` | {times} | {median:.1}%{verdict} | {low:.1}% to {high:.1}% |");
        }
    }
}

/// The median microseconds of a call without the copy and with it, and the share that it added in each round.
fn compare(rules: &str, keys: usize, is_async: bool) -> ([f64; 2], Vec<f64>) {
    let run = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros();
    let url = |side| format!("{}?prefix={run:x}{side}:", std::env::var("SERVER_URL").expect("a Redis's URL"));
    let stores = [operator::open_without_copy(&url(0)), Store::open(&url(1))];
    let limiters = stores.map(|store| Limiter::new("bench", rules, &store.unwrap()).unwrap());
    let keys: Vec<String> = (0..keys).map(|key| format!("user:{key:011}")).collect();
    for limiter in &limiters {
        keys.chunks(CALLS_IN_A_ROUND).for_each(|keys| _ = time(limiter, keys, true));
    }

    let (mut next_keys, mut times) = (keys.iter().cycle().cloned(), [Vec::new(), Vec::new()]);
    for round in 0..WARM_UPS + ROUNDS {
        let keys: Vec<String> = next_keys.by_ref().take(CALLS_IN_A_ROUND).collect();
        for side in [round % 2, 1 - round % 2] {
            let micros = time(&limiters[side], &keys, is_async);
            times[side].extend((round >= WARM_UPS).then_some(micros));
        }
    }
    let added = times[0].iter().zip(&times[1]).map(|(without, with)| with / without - 1.0).collect();
    let median = |mut times: Vec<f64>| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1;
    (times.map(median), added)
}

fn time(limiter: &Limiter, keys: &[String], is_async: bool) -> f64 {
    let start = Instant::now();
    let decisions: Vec<_> = match is_async {
        true => block_on(join_all(keys.iter().map(|key| limiter.consume_async(key, 1)))),
        false => keys.iter().map(|key| limiter.consume(key, 1)).collect(),
    };
    let micros = start.elapsed().as_secs_f64() * 1e6 / keys.len() as f64;
    assert!(decisions.into_iter().all(|it| it.is_ok_and(|it| it.allowed() && !it.degraded())));
    micros
}
