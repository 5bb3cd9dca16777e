//! How long single calls take while a table grows to ten million keys, and while it reclaims them.

use std::hint::black_box;
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use governor::clock::FakeRelativeClock;
use governor::{Quota, RateLimiter};
use sluicegate::{Limiter, Store};
use tempfile::TempDir;

const KEYS: u64 = 10_000_000;
const LONGEST: Duration = Duration::from_millis(5);
const LATER: Duration = Duration::from_secs(3 * 3600);

fn main() {
    println!("| ten million keys | while | median | p99 | p99.99 | worst, target 5 ms |");
    println!("|---|---|---|---|---|---|");
    let folder = TempDir::new_in("/dev/shm").unwrap();
    ours("`memory://`", "memory://");
    ours("`shared://`", &format!("shared://{}/limits", folder.path().display()));

    let clock = FakeRelativeClock::default();
    let governor = RateLimiter::dashmap_with_clock(Quota::per_hour(NonZeroU32::MIN), clock.clone());
    report("governor", "growing", each_key(0, |key| governor.check_key(key).is_ok()), false);
    clock.advance(LATER);
    let start = Instant::now();
    governor.retain_recent();
    assert!(governor.is_empty());
    println!("| governor | reclaiming, in one call of `retain_recent` | | | | {} |", show(start.elapsed()));

    let idle = |_: &String| (0..500).all(|step| black_box(step) >= 0);
    report("a loop that does nothing", "the machine pauses", each_key(0, idle), false);
}

fn ours(title: &str, url: &str) {
    let store = Store::open(&format!("{url}?on_error=raise&clock=manual")).unwrap();
    let limiter = Limiter::new("bench", "1/hour token_bucket", &store).unwrap();
    let allows = |key: &String| limiter.consume(key, 1).unwrap().allowed();
    report(title, "growing", each_key(0, allows), true);
    assert_eq!(store.stats().records, Some(KEYS));

    // Expired records are reclaimed by the calls that need room.
    store.advance(LATER).unwrap();
    report(title, "reclaiming, for as many new keys", each_key(KEYS, allows), true);
    assert_eq!(store.stats().records, Some(KEYS), "some expired records are left");
}

/// The time of each call, in order of length.
fn each_key(first: u64, allows: impl Fn(&String) -> bool) -> Vec<Duration> {
    let mut times = vec![Duration::MAX; KEYS as usize];
    for (number, time) in (first..).zip(&mut times) {
        let key = format!("user:{number:011}");
        let start = Instant::now();
        let allowed = allows(&key);
        *time = start.elapsed();
        assert!(allowed);
    }
    times.sort_unstable();
    times
}

fn report(title: &str, phase: &str, times: Vec<Duration>, has_target: bool) {
    let cells = [0.5, 0.99, 0.9999, 1.0].map(|share| times[((times.len() - 1) as f64 * share) as usize]);
    let verdict = if has_target && cells[3] > LONGEST { ", missed" } else { "" };
    println!("| {title} | {phase} | {}{verdict} |", cells.map(show).join(" | "));
}

fn show(time: Duration) -> String {
    match time.as_nanos() as f64 {
        nanos @ ..1e3 => format!("{nanos} ns"),
        nanos @ ..1e6 => format!("{:.1} µs", nanos / 1e3),
        nanos => format!("{:.1} ms", nanos / 1e6),
    }
}
