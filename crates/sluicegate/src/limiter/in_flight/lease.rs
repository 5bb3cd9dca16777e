//! The answer to a request for a slot.

use std::fmt;
use std::sync::Arc;

use sluicegate_core::Reason;

use super::hold::Hold;
use super::{InFlightLimiter, renewal};
use crate::model::Error;
use crate::model::identity::Name;
use crate::runtime::task::{self, Via, finish};
use crate::store::Leased;

/// Whether work may go ahead, and the slot that it holds. The library renews it until it is released.
///
/// Dropping it releases it: in the background, if it came from
/// [`acquire_async`](InFlightLimiter::acquire_async). In a forked child it holds nothing.
#[must_use = "a lease is released when it is dropped"]
pub struct Lease {
    hold: Option<Arc<Hold>>,
    name: Arc<Name>,
    reason: Reason,
    limit: u64,
    /// The key's live leases after the call, if anything counted them.
    count: Option<u64>,
    shadow: bool,
    degraded: bool,
    /// How it was asked for, and so how it is released when it is dropped.
    via: Via,
}

impl Lease {
    /// One try. With a refusal comes the wait until the first of the key's leases runs out.
    pub(super) async fn take(
        limiter: &InFlightLimiter,
        key: &Arc<[u8]>,
        via: Via,
    ) -> Result<(Self, u64), Error> {
        limiter.store.follow_overrides(via).await;
        let mut lease = Self::refused(limiter, key, Reason::TooLarge, via);
        if lease.limit == 0 {
            return Ok((lease, 0));
        }
        let (mut hold, leased) = Hold::acquire(limiter, key, lease.limit, via).await?;
        let wait;
        (lease.reason, lease.count, lease.degraded, wait) = match leased {
            Leased::Uncounted(reason) => (reason, None, true, 0),
            Leased::Counted { tally, degraded } => (
                if tally.is_done { Reason::Ok } else { Reason::Limited },
                Some(tally.count),
                degraded,
                tally.wait,
            ),
        };
        if lease.reason == Reason::Ok {
            *hold.in_use.get_mut() = limiter.metrics().map(|metrics| metrics.slot_in_use());
            renewal::keep_renewing(lease.hold.insert(Arc::new(hold)));
        }
        Ok((lease, wait))
    }

    pub(super) fn refused(limiter: &InFlightLimiter, key: &[u8], reason: Reason, via: Via) -> Self {
        let limit = limiter.limit_for(key);
        let count = (reason == Reason::Limited).then_some(limit);
        Self {
            hold: None,
            name: limiter.name.clone(),
            reason,
            limit,
            count,
            shadow: limiter.shadow,
            degraded: false,
            via,
        }
    }

    /// Whether the work may go ahead: the reason is [`Reason::Ok`], or the limiter is in shadow mode.
    pub fn allowed(&self) -> bool {
        self.shadow || self.reason == Reason::Ok
    }

    /// Why: `Ok`, `Limited`, `TooLarge` for a limit of 0, or `StoreError`.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The name of the limiter that answered.
    pub fn limiter(&self) -> &str {
        self.name.plain()
    }

    /// The key's limit: the limiter's, or that of an override.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// The key's free slots after the call; 0 from a failure policy that doesn't count.
    pub fn remaining(&self) -> u64 {
        self.count.map_or(0, |count| self.limit.saturating_sub(count))
    }

    /// Whether the store failed, so that the answer came from the [failure policy](crate::OnError).
    pub fn degraded(&self) -> bool {
        self.degraded
    }

    /// Starts the lease time afresh. False for a lease that was refused or released, or has run out.
    ///
    /// If the store fails, `on_error=local` renews it in the local copy. Under `allow` and `deny` this says whether the
    /// last renewal still holds, and under `raise` it is an error.
    pub fn renew(&self) -> Result<bool, Error> {
        finish(self.renew_via(Via::Thread))
    }

    /// [`renew`](Self::renew), without blocking on the network.
    pub async fn renew_async(&self) -> Result<bool, Error> {
        self.renew_via(Via::Waker).await
    }

    /// Frees the slot. Doing so twice, late, or for a refused lease does nothing.
    ///
    /// It can't fail: if the store does, the library goes on trying until the lease runs out.
    pub fn release(&self) {
        finish(self.release_via(Via::Thread));
    }

    /// [`release`](Self::release), without blocking on the network. It goes on if the future is dropped.
    pub async fn release_async(&self) {
        if let Some(hold) = self.let_go() {
            task::to_its_end(hold.release(Via::Waker)).await;
        }
    }

    pub(crate) fn count(&self) -> Option<u64> {
        self.count
    }

    /// Whether it is live, as far as this process knows.
    pub(crate) fn is_held(&self) -> bool {
        self.hold.as_ref().is_some_and(|hold| hold.is_live())
    }

    /// Gives the key's live leases afterwards, if the store counted them. The future must be run to its end.
    pub(crate) async fn release_via(&self, via: Via) -> Option<u64> {
        self.let_go()?.release(via).await
    }

    pub(crate) fn release_in_background(&self) {
        if let Some(hold) = self.let_go() {
            drop(task::start(hold.release(Via::Waker), drop));
        }
    }

    pub(crate) async fn renew_via(&self, via: Via) -> Result<bool, Error> {
        let Some(hold) = &self.hold else { return Ok(false) };
        hold.renew(via).await.or_else(|error| if hold.raises() { Err(error) } else { Ok(hold.is_live()) })
    }

    /// The hold, for the one caller that is to release it.
    fn let_go(&self) -> Option<Arc<Hold>> {
        self.hold.as_ref().filter(|hold| hold.let_go()).cloned()
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        match self.via {
            Via::Thread => self.release(),
            Via::Waker => self.release_in_background(),
        }
    }
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lease")
            .field("allowed", &self.allowed())
            .field("reason", &self.reason)
            .field("limit", &self.limit)
            .field("remaining", &self.remaining())
            .field("degraded", &self.degraded)
            .finish()
    }
}
