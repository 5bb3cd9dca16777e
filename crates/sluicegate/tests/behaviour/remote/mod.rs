//! Redis and Memcached, on real servers.

mod cached_refusals;
mod connecting;
mod differential;
mod failover;
mod futures;
mod hosted;
mod leases;
mod outages;
mod parts;
mod prefetch;
mod races;
mod records;
mod replies;
mod urls;

use std::time::{Duration, Instant};

use sluicegate::{Limiter, Store};
use sluicegate_servers::eventually;

/// What a busy machine may add to any time that a store promises.
const SLACK: Duration = Duration::from_secs(2);
/// The default time-out, which tests of outages keep.
const TIMEOUT: Duration = Duration::from_millis(250);
const QUICK: &str = "timeout=250ms";

fn limiter(store: &Store, rules: &str) -> Limiter {
    Limiter::new("api", rules, store).unwrap()
}

fn in_time<T>(call: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = call();
    assert!(start.elapsed() < TIMEOUT + SLACK, "a call took {:?}", start.elapsed());
    result
}

/// Waits for a store that has just returned, and gives what the key has left there.
fn recovery(limiter: &Limiter, key: &str) -> u64 {
    let (start, mut last) = (Instant::now(), None);
    eventually("the store is used again", || {
        last = in_time(|| limiter.peek(key, 1)).ok().filter(|decision| !decision.degraded());
        last.is_some()
    });
    assert!(start.elapsed() < Duration::from_secs(2) + SLACK, "recovery took {:?}", start.elapsed());
    last.unwrap().remaining()
}
