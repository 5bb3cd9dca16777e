//! In-flight limits.

mod conformance;
mod counting;
mod lifetime;

use std::time::Duration;

use sluicegate::{InFlightLimiter, Lease, Store};

pub const NOW: Duration = Duration::ZERO;
/// Long enough that a busy machine renews in time, and short enough to wait for.
pub const BRIEF: Duration = Duration::from_millis(1500);
/// A lease time that no test outlasts.
pub const LASTING: Duration = Duration::from_secs(3600);

pub fn slots(store: &Store, limit: u64, lease: Duration) -> InFlightLimiter {
    InFlightLimiter::new("downloads", limit, store).unwrap().with_lease(lease).unwrap()
}

pub fn granted(limiter: &InFlightLimiter, key: impl AsRef<[u8]>) -> Lease {
    let lease = limiter.acquire(key, NOW).unwrap();
    assert!(lease.allowed() && !lease.degraded(), "{lease:?}");
    lease
}

/// Whether the store itself has a free slot for the key. This takes it for a moment.
pub fn is_free(limiter: &InFlightLimiter, key: impl AsRef<[u8]>) -> bool {
    limiter.acquire(key, NOW).is_ok_and(|lease| lease.allowed() && !lease.degraded())
}
