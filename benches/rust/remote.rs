//! A sync decision on Redis, beside a bare `INCR` on one connection.

use sluicegate::{Limiter, Store};
use sluicegate_servers::Server;

use crate::keys;
use crate::timing::{Contender, compare, over};

const KEYS: usize = 10_000;
const CALLS: usize = 2_000;
const ROUNDS: usize = 41;
const TARGET: f64 = 1.5;
const RULES: [&str; 4] =
    ["100/hour fixed_window", "100/hour token_bucket", "100/hour sliding_window", "100/hour"];

pub fn report() {
    let redis = Server::redis("");
    let store = Store::open(&format!("{}?on_error=raise&timeout=10s", redis.url())).unwrap();
    let keys = keys(KEYS);
    let (mut connection, round) = (redis.connect().unwrap(), &keys[..CALLS]);
    // Each round takes the next keys.
    let cycle = || keys.iter().cycle();

    let mut turn = cycle();
    let mut contenders: Vec<Contender> =
        vec![over(round, move |_| redis::cmd("INCR").arg(turn.next()).query::<u64>(&mut connection).is_ok())];
    for rules in RULES {
        let (limiter, mut turn) = (Limiter::new(rules, rules, &store).unwrap(), cycle());
        contenders.push(over(round, move |_| limiter.consume(turn.next().unwrap(), 1).unwrap().allowed()));
    }
    let timings = compare(&mut contenders, ROUNDS, CALLS, CALLS);

    println!("| a sync call to Redis | time | to `INCR`, target {TARGET}× |");
    println!("|---|---|---|");
    println!("| `INCR` | {:.1} µs | |", timings[0].nanos / 1000.0);
    for (rules, timing) in RULES.iter().zip(&timings[1..]) {
        let verdict = if timing.ratio > TARGET { ", missed" } else { "" };
        println!("| `{rules}` | {:.1} µs | {:.2}×{verdict} |", timing.nanos / 1000.0, timing.ratio);
    }
}
