//! What an admitted request still holds: charges that its response may undo, and slots.

use std::str::FromStr;

use sluicegate_core::quote;

use super::delay::Queued;
use crate::limiter::Lease;
use crate::limiter::rate::charges::{Charge, Charges, Settlement};
use crate::model::Error;
use crate::os::sync::Mutex;
use crate::runtime::task::{self, Via};

/// Which responses count towards a rate limit. A request counts from its start, and is refunded if its
/// response turns out not to. One that gets no response always counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Count {
    /// Every one.
    #[default]
    All,
    /// Those with a status of 400 or more, but for 429: a request that another limit has refused was never tried.
    Failed,
    /// Those with a status below 400.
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
    pub(super) charges: Charges,
    leases: Vec<Lease>,
    queued: Mutex<Option<Box<Queued>>>,
}

impl Permit {
    pub(super) fn new(count: Count) -> Self {
        Self::with_charges(count, Charges::default())
    }

    /// One that settles charges which have been made already.
    pub(crate) fn with_charges(count: Count, charges: Charges) -> Self {
        Self { count, charges, leases: Vec::new(), queued: Mutex::default() }
    }

    pub(super) fn queue(&mut self, queued: Queued) {
        *self.queued.get_mut() = Some(queued.into());
    }

    /// If its delay has yet to be served, this also takes the charges that have a say in that.
    pub(super) fn take_queued(&self) -> Option<(Queued, Vec<Charge>)> {
        let (mut charges, queued) = (self.charges.own()?, self.queued.lock().take()?);
        let enforced: Vec<_> = charges.extract_if(.., |charge| !charge.limiter.shadow).collect();
        (!enforced.is_empty()).then_some((*queued, enforced))
    }

    pub(super) fn hold(&mut self, lease: Lease) {
        self.leases.push(lease);
    }

    pub(super) fn has_work(&self) -> bool {
        !self.leases.is_empty() || self.count != Count::All && self.charges.is_unsettled()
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

    /// Frees its slots, and settles it as unanswered unless it is settled.
    pub(crate) async fn release_via(&self, via: Via) {
        self.end(RequestOutcome::Unanswered, via).await;
    }

    /// Whether settling it with this outcome may call the store.
    pub(crate) fn may_refund(&self, outcome: RequestOutcome) -> bool {
        (self.count != Count::All || outcome == RequestOutcome::Unserved) && self.charges.is_unsettled()
    }

    pub(crate) fn settlement(
        &self,
        outcome: RequestOutcome,
        via: Via,
    ) -> impl Future<Output = ()> + Send + use<> {
        let settlement = match (outcome, self.count) {
            (RequestOutcome::Unserved, _) => Settlement::Withdraw,
            (_, Count::All) => Settlement::Keep,
            (RequestOutcome::Answered(..400 | 429), Count::Failed)
            | (RequestOutcome::Answered(400..), Count::Successful) => Settlement::Refund,
            _ => Settlement::KeepAndBlock,
        };
        self.charges.settle(settlement, via)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.leases.iter().for_each(Lease::release_in_background);
        if self.count != Count::All {
            self.charges.settle_in_background(Settlement::KeepAndBlock);
        }
    }
}
