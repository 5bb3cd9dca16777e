//! A decision on `memory://` and `shared://`, beside governor's keyed limiter.

use std::hint::black_box;
use std::num::NonZeroU32;

use governor::{Quota, RateLimiter};
use sluicegate::{Limiter, Store};
use tempfile::TempDir;

use crate::keys;
use crate::timing::{Contender, compare, over};

const CALLS: usize = 1_000_000;
const ROUNDS: usize = 5;

/// A store, an algorithm, and the most that it should take, as a multiple of governor's time.
const CASES: [(&str, &str, f64); 4] = [
    ("memory", "token_bucket", 0.8),
    ("memory", "sliding_log", 1.2),
    ("shared", "token_bucket", 2.0),
    ("shared", "sliding_log", 2.0),
];

pub fn report() {
    let cases = CASES.map(|(store, algorithm, target)| format!("`{store}://` {algorithm}, target {target}×"));
    println!("| keys | calls | governor | {} |", cases.join(" | "));
    println!("|{}", "---|".repeat(3 + CASES.len()));
    for count in [1, 10_000, 1_000_000] {
        row(count, true);
        row(count, false);
    }
}

fn row(count: usize, admitted: bool) {
    let keys = keys(count);
    // Copies, so that the keys are read in order and only the limiter misses the cache.
    let mut order: Vec<&String> = keys.iter().cycle().take(CALLS).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut order);
    let calls: Vec<String> = order.into_iter().cloned().collect();

    // Just enough for every round, or only for the first hit.
    let per_hour = if admitted { (ROUNDS + 1) * CALLS / count + 1 } else { 1 };
    let governor = RateLimiter::keyed(Quota::per_hour(NonZeroU32::new(per_hour as u32).unwrap()));
    let folder = TempDir::new_in("/dev/shm").unwrap();
    let limiters = CASES.map(|(store, algorithm, _)| {
        let path = if store == "shared" { folder.path().join(algorithm) } else { Default::default() };
        let size = if count > 10_000 { "&size=512MB" } else { "" };
        let store = Store::open(&format!("{store}://{}?on_error=raise{size}", path.display())).unwrap();
        Limiter::new("bench", &format!("{per_hour}/hour {algorithm}"), &store).unwrap()
    });
    for key in &keys {
        assert!(governor.check_key(key).is_ok());
        assert!(limiters.iter().all(|limiter| limiter.consume(key, 1).unwrap().allowed()));
    }

    let mut contenders: Vec<Contender> = vec![over(&calls, |key| black_box(governor.check_key(key)).is_ok())];
    for limiter in &limiters {
        contenders.push(over(&calls, |key| limiter.consume(key, 1).is_ok_and(|decision| decision.allowed())));
    }
    let timings = compare(&mut contenders, ROUNDS, CALLS, if admitted { CALLS } else { 0 });

    print!("| {count} | {} | {:.0} ns |", if admitted { "admitted" } else { "refused" }, timings[0].nanos);
    for (timing, (.., target)) in timings[1..].iter().zip(CASES) {
        let verdict = if timing.ratio > target { ", missed" } else { "" };
        print!(" {:.0} ns, {:.2}×{verdict} |", timing.nanos, timing.ratio);
    }
    println!();
}
