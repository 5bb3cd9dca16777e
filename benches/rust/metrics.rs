//! What counting the metrics adds to a local decision.

use std::hint::black_box;
use std::time::Instant;

use sluicegate::{Limiter, Store, operator};

const TARGET: f64 = 0.05;
const CALLS: usize = 10_000;
const ROUNDS: usize = 101;
/// Where a table lies in memory changes its speed by a few per cent, so several pairs of them are timed.
const PAIRS: usize = 9;

fn main() {
    println!("| store | rule | keys | calls | without metrics | with them | added, target 5% |");
    println!("|---|---|---|---|---|---|---|");
    let folder = tempfile::TempDir::new().unwrap();
    let cases = [
        ("memory", "token_bucket", 1, true),
        ("memory", "token_bucket", CALLS, true),
        ("memory", "token_bucket", CALLS, false),
        ("shared", "token_bucket", CALLS, true),
        ("shared", "sliding_log", CALLS, true),
        ("shared", "token_bucket", CALLS, false),
    ];
    for (case, (kind, algorithm, count, is_admitted)) in cases.into_iter().enumerate() {
        let keys = Vec::from_iter((0..CALLS).map(|call| format!("user:{:011}", call * 7919 % count)));
        let rules = format!("{}/day {algorithm}", if is_admitted { 1_000_000_000 } else { 1 });
        let mut rounds = Vec::new();
        for pair in 0..PAIRS {
            let url = |side| match kind {
                "memory" => "memory://".to_owned(),
                _ => format!("shared://{}/{case}-{pair}-{side}", folder.path().display()),
            };
            let stores = [operator::open_without_metrics(&url(0)), Store::open(&url(1))];
            let limiters = stores.map(|store| Limiter::new("bench", &rules, &store.unwrap()).unwrap());
            // A bucket that has drained has no record, and a hit that comes next would have to make one.
            for (limiter, key) in
                limiters.iter().flat_map(|it| keys[..count].iter().map(move |key| (it, key)))
            {
                assert!(limiter.consume(key, if is_admitted { 10_000_000 } else { 1 }).unwrap().allowed());
            }
            rounds.extend(
                (0..ROUNDS).map(|_| limiters.each_ref().map(|it| nanoseconds(it, &keys, is_admitted))),
            );
        }
        rounds.sort_by(|[a, b], [c, d]| (b / a).total_cmp(&(d / c)));
        let [without, with] = rounds[rounds.len() / 2];
        let (added, calls) = (with / without - 1.0, if is_admitted { "admitted" } else { "refused" });
        let verdict = if added > TARGET { ", missed" } else { "" };
        println!(
            "| `{kind}://` | `{algorithm}` | {count} | {calls} | {without:.0} ns | {with:.0} ns | {:.1}%{verdict} |",
            added * 100.0
        );
    }
}

/// The first pass brings the limiter's own data back into the processor's caches.
fn nanoseconds(limiter: &Limiter, keys: &[String], is_admitted: bool) -> f64 {
    let pass = || {
        let start = Instant::now();
        assert!(
            keys.iter()
                .all(|key| black_box(limiter.consume(key, 1)).is_ok_and(|it| it.allowed() == is_admitted))
        );
        start.elapsed().as_secs_f64() * 1e9 / keys.len() as f64
    };
    pass();
    pass()
}
