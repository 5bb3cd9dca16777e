//! Caps on the work that goes on at once.

mod acquirer;
mod hold;
mod lease;
mod renewal;

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use sluicegate_core::Reason;
use sluicegate_core::bounds::{MAX_LEASES, MILLISECOND, SECOND};

pub use self::acquirer::Acquirer;
pub use self::lease::Lease;
use crate::limiter::wait::Wait;
use crate::model::identity::{Id, Name};
use crate::model::{Error, OnError, argument};
use crate::runtime::counters::LimiterMetrics;
use crate::runtime::task::Via;
use crate::store::Store;
use crate::store::overrides::{Limit, OverrideScope, Subject};

const DEFAULT_LEASE: u64 = 30 * SECOND;

/// Caps how much work goes on at once for each key. Those of one name on one store count together, in any
/// language, and apart from any [`Limiter`](crate::Limiter). Clones are cheap.
///
/// ```
/// # use std::time::Duration;
/// # use sluicegate::{InFlightLimiter, Store};
/// let downloads = InFlightLimiter::new("downloads", 1, &Store::open("memory://")?)?;
///
/// let lease = downloads.acquire("/big.iso", Duration::ZERO)?;
/// assert!(lease.allowed());
/// assert!(!downloads.acquire("/big.iso", Duration::ZERO)?.allowed());
/// drop(lease);
/// assert!(downloads.acquire("/big.iso", Duration::ZERO)?.allowed());
/// # Ok::<(), sluicegate::Error>(())
/// ```
#[derive(Clone)]
pub struct InFlightLimiter {
    name: Arc<Name>,
    store: Store,
    limit: u64,
    /// In microseconds.
    lease: u64,
    max_hold: Option<Duration>,
    shadow: bool,
    on_error: OnError,
    priority: i32,
    subject: Subject,
}

impl InFlightLimiter {
    /// Allows each key `limit` leases at once: from 0 to 10,000, or to 256 on Memcached.
    ///
    /// The name is 1 to 128 printable ASCII characters.
    pub fn new(name: &str, limit: u64, store: &Store) -> Result<Self, Error> {
        let name = Arc::new(Name::new(name)?.of_leases());
        if limit > MAX_LEASES {
            return Err(bad_limit(limit));
        }
        store.check_leases(limit)?;
        let (store, on_error) = (store.clone(), store.on_error());
        Ok(Self {
            name,
            store,
            limit,
            lease: DEFAULT_LEASE,
            max_hold: None,
            shadow: false,
            on_error,
            priority: 0,
            subject: Subject::Key,
        })
    }

    /// Sets the lease time, from 1 ms to 366 days; 30 seconds by default. The library renews a lease by
    /// itself, so this is only how long a dead or paused process keeps its slot.
    pub fn with_lease(self, time: Duration) -> Result<Self, Error> {
        Ok(Self { lease: span("the lease time", time)?, ..self })
    }

    /// Stops renewing a lease this long after it was taken, from 1 ms to 366 days. Work that hangs then
    /// loses its slot within one more lease time.
    pub fn with_max_hold(self, max_hold: Duration) -> Result<Self, Error> {
        Ok(Self { max_hold: Some(Duration::from_micros(span("max_hold", max_hold)?)), ..self })
    }

    /// In shadow mode a limiter counts as usual but allows every call, without waiting. Its leases'
    /// [`reason`](Lease::reason) tells what would have happened.
    ///
    /// A call over the limit takes no slot.
    #[must_use]
    pub fn with_shadow(self, shadow: bool) -> Self {
        Self { shadow, ..self }
    }

    /// Sets this limiter's failure policy, in place of the store's.
    #[must_use]
    pub fn with_on_error(self, on_error: OnError) -> Self {
        Self { on_error, ..self }
    }

    /// Sets the priority of this limiter's waits. Within a process a higher one goes first. The default is 0.
    #[must_use]
    pub fn with_priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }

    /// Sets what its overrides are looked up by.
    pub(crate) fn with_subject(self, subject: Subject) -> Self {
        Self { subject, ..self }
    }

    pub(crate) fn override_scope(&self) -> OverrideScope<'_> {
        OverrideScope(&self.store, &self.name)
    }

    /// The limit that a key is under, as far as this process knows. The key is in its stored form.
    fn limit_for(&self, key: &[u8]) -> u64 {
        self.store.with_override(Id { name: &self.name, key }, &self.subject, |limit| match limit {
            Some(&Limit::InFlight(limit)) => limit.min(self.store.max_leases()),
            _ => self.limit,
        })
    }

    fn metrics(&self) -> Option<LimiterMetrics<'_>> {
        Some(self.store.metrics()?.of_in_flight_limiter(&self.name, self.shadow))
    }

    /// Adds an answer to the metrics.
    pub(crate) fn count(&self, key: &[u8], reason: Reason, degraded: bool) {
        if let Some(metrics) = self.metrics() {
            metrics.note_decision(key, reason, degraded, self.store.time_of_overrides());
        }
    }

    pub(crate) fn on_error(&self) -> OnError {
        self.on_error
    }

    pub(crate) fn is_shadow(&self) -> bool {
        self.shadow
    }

    /// The name.
    pub fn name(&self) -> &str {
        self.name.plain()
    }

    /// How many leases a key may have at once, unless an override says otherwise.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// The store.
    pub fn store(&self) -> &Store {
        &self.store
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.name, &other.name) && self.shadow == other.shadow
    }

    /// Takes one of the key's slots, waiting in turn up to `timeout` for one. Under a manual clock it moves the clock
    /// instead of sleeping.
    pub fn acquire(&self, key: impl AsRef<[u8]>, timeout: Duration) -> Result<Lease, Error> {
        Acquirer::new(self, key.as_ref(), timeout)?.finish()
    }

    /// [`acquire`](Self::acquire), without blocking. Dropping the future gives back a slot that was on its way.
    pub async fn acquire_async(&self, key: impl AsRef<[u8]>, timeout: Duration) -> Result<Lease, Error> {
        Ok(Acquirer::new(self, key.as_ref(), timeout)?.finish_async().await?.1)
    }
}

impl fmt::Debug for InFlightLimiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InFlightLimiter")
            .field("name", &self.name())
            .field("limit", &self.limit)
            .field("store", &self.store)
            .field("lease", &Duration::from_micros(self.lease))
            .field("max_hold", &self.max_hold)
            .field("shadow", &self.shadow)
            .field("on_error", &self.on_error)
            .finish()
    }
}

/// `acquire` with no time-out, and not counted in the metrics.
pub(crate) async fn try_acquire(limiter: &InFlightLimiter, key: &[u8], via: Via) -> Result<Lease, Error> {
    let key = Id::new(&limiter.name, key, &mut None)?.key.into();
    Ok(Lease::take(limiter, &key, via).await?.0)
}

/// The error for an in-flight limit that is not a whole number in range.
pub fn bad_limit(limit: impl Display) -> Error {
    Error::config(format!("an in-flight limit must be a whole number from 0 to {MAX_LEASES}, not {limit}"))
}

fn span(what: &str, duration: Duration) -> Result<u64, Error> {
    match argument::duration(what, duration)? {
        micros @ MILLISECOND.. => Ok(micros),
        _ => Err(Error::config(format!("{what} must be at least 1 ms, not {duration:?}"))),
    }
}
