//! What an admitted request still holds: charges that its response may undo, and slots.

use std::str::FromStr;

use sluicegate_core::edit::Taken;
use sluicegate_core::{Mode, quote};

use super::delay::Queued;
use crate::limiter::{Lease, Limiter};
use crate::model::Error;
use crate::os::fork;
use crate::os::sync::{Mutex, MutexGuard};
use crate::runtime::task::{self, Via};

/// Which responses count towards a rate limit. A request counts from its start, and is refunded if its
/// response turns out not to. One that gets no response always counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Count {
    /// Every one.
    #[default]
    All,
    /// Those with a status of 400 or more.
    Failed,
    /// The others.
    Successful,
}

impl FromStr for Count {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.trim().to_ascii_lowercase().as_str() {
            "all" => Ok(Self::All),
            "failed" => Ok(Self::Failed),
            "successful" => Ok(Self::Successful),
            _ => Err(Error::config(format!(
                "{} is not a choice for count: write all, failed or successful",
                quote(text)
            ))),
        }
    }
}

#[derive(Debug)]
pub(super) struct Charge {
    /// Its position among the request's parts.
    pub(super) part: usize,
    pub(super) limiter: Limiter,
    pub(super) key: Vec<u8>,
    pub(super) cost: u64,
    pub(super) at: u64,
}

/// What became of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestOutcome {
    /// Its response has this status. An exception is a 500.
    Answered(u16),
    /// It was let in, and ended with no response.
    Unanswered,
    /// It ended during its delay, and so was never let in.
    Unserved,
}

/// Settle it when the response's status is known, and release it when the request is over. Dropping it
/// does what is left of that, in the background. None of this can fail.
#[derive(Debug)]
pub struct Permit {
    count: Count,
    /// Empty once it is settled.
    charges: Mutex<Vec<Charge>>,
    leases: Vec<Lease>,
    queued: Mutex<Option<Box<Queued>>>,
    /// Of the process that admitted it. A forked child neither refunds the request nor touches the lock.
    generation: u64,
}

impl Permit {
    pub(super) fn new(count: Count) -> Self {
        Self {
            count,
            charges: Mutex::default(),
            leases: Vec::new(),
            queued: Mutex::default(),
            generation: fork::generation(),
        }
    }

    pub(super) fn owe(&self, charge: Charge) {
        self.charges.lock().push(charge);
    }

    pub(super) fn queue(&mut self, queued: Queued) {
        *self.queued.get_mut() = Some(queued.into());
    }

    /// If its delay has yet to be served, this also takes the charges that have a say in that.
    pub(super) fn take_queued(&self) -> Option<(Queued, Vec<Charge>)> {
        let (mut charges, queued) = (self.own_charges()?, self.queued.lock().take()?);
        let enforced: Vec<_> = charges.extract_if(.., |charge| !charge.limiter.shadow).collect();
        (!enforced.is_empty()).then_some((*queued, enforced))
    }

    pub(super) fn hold(&mut self, lease: Lease) {
        self.leases.push(lease);
    }

    pub(super) fn has_work(&self) -> bool {
        !self.leases.is_empty() || self.count != Count::All && self.is_unsettled()
    }

    pub(super) async fn end(&self, outcome: RequestOutcome, via: Via) {
        for lease in &self.leases {
            lease.release_via(via).await;
        }
        self.settlement(outcome, via).await;
    }

    /// Refunds the request if it doesn't count. Only the first call does anything.
    ///
    /// Once polled, it goes on if it is dropped.
    pub fn settle_async(&self, outcome: RequestOutcome) -> impl Future<Output = ()> + Send + use<> {
        task::to_its_end(self.settlement(outcome, Via::Waker))
    }

    /// At once on a local store, else in the background.
    fn settle_in_background(&self, outcome: RequestOutcome) {
        if self.is_unsettled() {
            drop(task::start(self.settlement(outcome, Via::Waker), drop));
        }
    }

    /// Frees its slots, and settles it as unanswered unless it is settled.
    pub(crate) async fn release_via(&self, via: Via) {
        self.end(RequestOutcome::Unanswered, via).await;
    }

    /// Whether settling it with this outcome may call the store.
    pub(crate) fn may_refund(&self, outcome: RequestOutcome) -> bool {
        (self.count != Count::All || outcome == RequestOutcome::Unserved) && self.is_unsettled()
    }

    fn own_charges(&self) -> Option<MutexGuard<'_, Vec<Charge>>> {
        (self.generation == fork::generation()).then(|| self.charges.lock())
    }

    fn is_unsettled(&self) -> bool {
        self.own_charges().is_some_and(|charges| !charges.is_empty())
    }

    pub(crate) fn settlement(
        &self,
        outcome: RequestOutcome,
        via: Via,
    ) -> impl Future<Output = ()> + Send + use<> {
        let charges = self.own_charges().map(|mut own| std::mem::take(&mut *own)).unwrap_or_default();
        let count = self.count;
        async move {
            for Charge { limiter, key, cost, at, .. } in charges {
                let refund = |taken| limiter.give_back(&key, cost, taken, via);
                // There is nobody to tell of a failure but the log, and a lost refund only makes the limit stricter.
                let _ = match (outcome, count) {
                    (RequestOutcome::Unserved, _) => refund(Taken::Unserved(at)).await,
                    (RequestOutcome::Answered(..400), Count::Failed)
                    | (RequestOutcome::Answered(400..), Count::Successful) => refund(Taken::At(at)).await,
                    _ if count == Count::All || !limiter.can_block() => Ok(()),
                    // This starts the block, if that was the last try.
                    _ if via == Via::Thread => limiter.decide(Mode::Charge, &key, 0).map(drop),
                    _ => limiter.decide_async(Mode::Charge, &key, 0).await.map(drop),
                };
            }
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.leases.iter().for_each(Lease::release_in_background);
        if self.count != Count::All {
            self.settle_in_background(RequestOutcome::Unanswered);
        }
    }
}
