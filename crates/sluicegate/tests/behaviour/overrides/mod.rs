//! Overrides. The conformance cases have which one wins, and what becomes of usage.

mod changing;
mod following;
mod golden;
mod spreading;

use sluicegate::{Limiter, NewOverride, Store, Target};

fn api(store: &Store) -> Limiter {
    Limiter::new("api", "10/hour", store).unwrap()
}

fn set(limiter: &Limiter, key: &str, limit: &str) {
    limiter.set_override(NewOverride::new(Target::key(key), limit)).unwrap();
}

fn limit_of(limiter: &Limiter, key: &str) -> u64 {
    limiter.peek(key, 1).unwrap().limit()
}
