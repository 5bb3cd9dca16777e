//! What a resource can hold, and how each kind is released.

use std::sync::Arc;
use std::time::Instant;

use crate::http::Permit;
use crate::limiter::{Acquirer, Keys, Lease, Waiter};
use crate::runtime::task::Via;

#[derive(Default)]
pub(super) enum Content {
    #[default]
    Empty,
    /// An operation has taken the wait or the listing out, and will put it back.
    Busy,
    /// The wait was cancelled at this time, while its caller was still stepping it.
    Cancelled(Instant),
    Wait {
        waiter: Waiter,
        /// Whether a step has given the decision.
        is_over: bool,
    },
    Acquirer(Acquirer),
    Listing(Keys),
    Lease(Arc<Lease>),
    Permit(Arc<Permit>),
}

impl Content {
    /// Whether releasing it may change the store.
    pub(super) fn needs_release(&self) -> bool {
        matches!(self, Self::Wait { .. } | Self::Lease(_) | Self::Permit(_))
    }

    /// What is left to release if the caller has received all that it was sent. A wait that is over then keeps its cost.
    pub(super) fn unless_delivered(self) -> Self {
        match self {
            Self::Wait { mut waiter, is_over: true } => {
                waiter.keep();
                Self::Empty
            }
            other => other,
        }
    }

    /// Gives the number of live leases that a lease's key has afterwards, if the store counted them.
    pub(super) async fn release(self, via: Via) -> Option<u64> {
        match self {
            Self::Lease(lease) => return lease.release_via(via).await,
            Self::Permit(permit) => permit.release_via(via).await,
            Self::Wait { mut waiter, .. } => waiter.refunds(via).await,
            _ => {}
        }
        None
    }
}
