//! The answer to a request for a slot, apart from the slot itself.

use sluicegate_core::Reason;

use crate::limiter::Lease;

/// A lease's fields.
#[derive(Clone, Copy, Debug)]
pub struct Grant {
    /// See [`Lease::allowed`].
    pub allowed: bool,
    /// See [`Lease::reason`].
    pub reason: Reason,
    /// See [`Lease::limit`].
    pub limit: u64,
    /// See [`Lease::remaining`].
    pub remaining: u64,
    /// See [`Lease::degraded`].
    pub degraded: bool,
    /// The key's live leases after the call, if anything counted them.
    pub count: Option<u64>,
}

impl From<&Lease> for Grant {
    fn from(lease: &Lease) -> Self {
        Self {
            allowed: lease.allowed(),
            reason: lease.reason(),
            limit: lease.limit(),
            remaining: lease.remaining(),
            degraded: lease.degraded(),
            count: lease.count(),
        }
    }
}
