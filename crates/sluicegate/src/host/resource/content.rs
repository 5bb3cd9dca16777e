//! What a resource can hold, and how each kind is released.

use std::sync::Arc;
use std::time::Instant;

use crate::http::{Delay, OutboundCall, Permit};
use crate::limiter::wait::{Signal, Wait};
use crate::limiter::{Acquirer, Keys, Lease, Waiter};
use crate::runtime::task::Via;

#[derive(Default)]
pub(super) enum Content {
    #[default]
    Empty,
    /// An operation has taken the content out, and will put it back. If it is a wait, the signal ends its pause.
    Busy(Option<Arc<Signal>>),
    /// The wait was cancelled at this time, while its caller was still stepping it.
    Cancelled(Instant),
    Wait {
        waiter: Box<Waiter>,
        /// Whether a step has given the decision.
        is_over: bool,
    },
    Acquirer(Box<Acquirer>),
    Listing(Keys),
    Lease(Arc<Lease>),
    Permit(Arc<Permit>),
    /// A permit whose delay is being served.
    Delay(Box<Delay>),
    Outbound(Box<OutboundCall>),
}

impl Content {
    /// Whether releasing it may change the store.
    pub(super) fn needs_release(&self) -> bool {
        matches!(
            self,
            Self::Wait { .. } | Self::Lease(_) | Self::Permit(_) | Self::Delay(_) | Self::Outbound(_)
        )
    }

    /// Whether its next step may use the network, if its store is remote.
    pub(super) fn steps_remotely(&self) -> bool {
        match self {
            Self::Wait { waiter, .. } => waiter.is_remote(),
            Self::Delay(delay) => delay.is_remote(),
            Self::Outbound(call) => call.is_remote(),
            Self::Empty => false,
            _ => true,
        }
    }

    /// What ends its pause, if it is a wait.
    pub(super) fn signal(&self) -> Option<Arc<Signal>> {
        match self {
            Self::Busy(signal) => signal.as_ref(),
            Self::Wait { waiter, .. } => Some(waiter.signal()),
            Self::Acquirer(acquirer) => Some(acquirer.signal()),
            Self::Delay(delay) => Some(delay.signal()),
            Self::Outbound(call) => Some(call.signal()),
            _ => None,
        }
        .cloned()
    }

    pub(super) async fn pause(&mut self, limit: Option<Instant>, via: Via) {
        match self {
            Self::Wait { waiter, .. } => waiter.pause(limit, via).await,
            Self::Acquirer(acquirer) => acquirer.pause(limit, via).await,
            Self::Delay(delay) => delay.pause(limit, via).await,
            Self::Outbound(call) => call.pause(limit, via).await,
            _ => {}
        }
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
            Self::Wait { mut waiter, .. } => Box::pin(waiter.refunds(via)).await,
            Self::Delay(delay) => Box::pin(delay.cancel(via)).await,
            Self::Outbound(call) => Box::pin(call.release(via)).await,
            Self::Busy(Some(signal)) => signal.set(),
            _ => {}
        }
        None
    }
}
