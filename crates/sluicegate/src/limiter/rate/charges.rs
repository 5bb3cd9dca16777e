//! Cost that is counted before it is known whether the work should count, as for a login. Attempts and the gate share this.
//!
//! Counting first keeps parallel guesses from slipping through. It is done by a reservation, which starts no block, so that
//! parallel successes can't lock a key out. A block starts when a failure is settled and has left nothing.

use std::sync::Arc;

use sluicegate_core::edit::Taken;
use sluicegate_core::{Mode, Rule};

use super::Limiter;
use super::group::{GroupDecision, Request};
use crate::os::fork;
use crate::os::sync::{Mutex, MutexGuard};
use crate::runtime::task::{self, Via};

/// How a call is counted that may yet be refunded.
pub(crate) const PROVISIONAL: Mode = Mode::Reserve(0);

#[derive(Debug)]
pub(crate) struct Charge {
    /// Its position among the caller's limits.
    pub(crate) part: usize,
    pub(crate) limiter: Limiter,
    pub(crate) key: Vec<u8>,
    pub(crate) cost: u64,
    pub(crate) at: u64,
    /// Those that counted it. An override may have replaced them by the time it is settled.
    rules: Arc<[Rule]>,
}

impl Charge {
    /// For a call that has just been counted.
    pub(crate) fn new(part: usize, (limiter, key, cost): Request, at: u64) -> Self {
        let rules = limiter.spec_for(key).rules.clone();
        Self { part, limiter: limiter.clone(), key: key.to_vec(), cost, at, rules }
    }
}

/// What becomes of charges.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Settlement {
    /// They stay as they are.
    Keep,
    /// They stay, and start a block where they have used up a rule that has one.
    KeepAndBlock,
    Refund,
    /// A refund for work that never began.
    Withdraw,
}

/// They are settled once. A forked child neither settles its parent's nor touches the lock.
#[derive(Debug)]
pub(crate) struct Charges {
    unsettled: Mutex<Vec<Charge>>,
    generation: u64,
}

impl Default for Charges {
    fn default() -> Self {
        Self { unsettled: Mutex::default(), generation: fork::generation() }
    }
}

impl Charges {
    /// Adds what a decision on `requests` has taken, if it allows the call. `part` gives a request's position.
    pub(crate) fn add_taken(
        &self,
        requests: &[Request],
        decided: &GroupDecision,
        part: impl Fn(usize) -> usize,
    ) {
        for &index in decided.taken.iter().filter(|_| decided.decision.allowed) {
            self.add(Charge::new(part(index), requests[index], decided.decision.at()));
        }
    }

    pub(crate) fn add(&self, charge: Charge) {
        self.unsettled.lock().push(charge);
    }

    /// `None` in a forked child.
    pub(crate) fn own(&self) -> Option<MutexGuard<'_, Vec<Charge>>> {
        (self.generation == fork::generation()).then(|| self.unsettled.lock())
    }

    pub(crate) fn is_unsettled(&self) -> bool {
        self.own().is_some_and(|charges| !charges.is_empty())
    }

    /// Only the first call does anything. The future must be run to its end.
    pub(crate) fn settle(&self, settlement: Settlement, via: Via) -> impl Future<Output = ()> + Send + use<> {
        let charges = self.own().map(|mut own| std::mem::take(&mut *own)).unwrap_or_default();
        async move {
            for Charge { limiter, key, cost, at, rules, .. } in charges {
                let give_back = |taken| limiter.give_back_to(&rules, &key, cost, taken, via);
                // There is nobody to tell of a failure but the log, and a lost refund only makes the limit stricter.
                let _ = match settlement {
                    Settlement::Withdraw => give_back(Taken::Unserved(at)).await,
                    Settlement::Refund => give_back(Taken::At(at)).await,
                    Settlement::KeepAndBlock if limiter.spec_for(&key).can_block() => {
                        limiter.decide_via(Mode::Charge, &key, 0, via).await.map(drop)
                    }
                    _ => Ok(()),
                };
            }
        }
    }

    /// At once on a local store, else in the background.
    pub(crate) fn settle_in_background(&self, settlement: Settlement) {
        if self.is_unsettled() {
            drop(task::start(self.settle(settlement, Via::Waker), drop));
        }
    }
}
