//! A decision as a struct.

use std::ffi::{CStr, c_char};

use sluicegate::host::{self, Outcome};
use sluicegate::{Decision, Limiter, Reason};

use crate::status::Failure;
use crate::structs::{Destination, versioned};

/// The call fits every rule.
pub const SLUICEGATE_REASON_OK: u32 = 0;
/// A rule refuses it for now.
pub const SLUICEGATE_REASON_LIMITED: u32 = 1;
/// The key is blocked.
pub const SLUICEGATE_REASON_BLOCKED: u32 = 2;
/// No wait helps: the cost is more than a rule can ever admit.
pub const SLUICEGATE_REASON_TOO_LARGE: u32 = 3;
/// The store failed, and the failure policy refuses.
pub const SLUICEGATE_REASON_STORE_ERROR: u32 = 4;

const REASONS: [(u32, Reason, &CStr); 5] = [
    (SLUICEGATE_REASON_OK, Reason::Ok, c"ok"),
    (SLUICEGATE_REASON_LIMITED, Reason::Limited, c"limited"),
    (SLUICEGATE_REASON_BLOCKED, Reason::Blocked, c"blocked"),
    (SLUICEGATE_REASON_TOO_LARGE, Reason::TooLarge, c"too_large"),
    (SLUICEGATE_REASON_STORE_ERROR, Reason::StoreError, c"store_error"),
];

/// Whether a call may go ahead, and what is left of the limit.
#[repr(C)]
pub struct sluicegate_decision {
    /// Set this to `sizeof(sluicegate_decision)`.
    pub size: u32,
    /// 1 if the call may go ahead: the reason is OK, or the limiter is in shadow mode. Else 0.
    pub allowed: u32,
    /// A `SLUICEGATE_REASON_`. Later versions may add more.
    pub reason: u32,
    /// 1 if the store failed, so that the answer came from the failure policy. Else 0.
    pub degraded: u32,
    /// The deciding rule's position, from 0.
    pub rule: u32,
    /// The deciding item's position, in a call over several; else 0.
    pub index: u32,
    /// The deciding rule's capacity.
    pub limit: i64,
    /// What that rule has left after the call.
    pub remaining: i64,
    /// The least wait after which the same call is allowed: 0 if it was, and -1 if no wait helps.
    pub retry_after: i64,
    /// The least wait until that rule is unused, or a refusing block ends if later.
    pub reset_after: i64,
    /// How long to hold an allowed call. A wait has already slept it.
    pub delay: i64,
    /// What was taken: 0 for a refusal or a peek.
    pub cost: i64,
    /// The store's time, for a refund.
    pub at: i64,
    /// The least wait until the deciding rule has more left, which the RateLimit header says; 0 if it is unused.
    pub more_after: i64,
    /// 0 under the limiter's own rules. Under an override's, a number from which the headers are made.
    pub policy: i64,
}
versioned!(sluicegate_decision, 80);

/// A reason's name in every language, such as "too_large", or "unknown". Never freed.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_reason_name(reason: u32) -> *const c_char {
    REASONS.iter().find(|known| known.0 == reason).map_or(c"unknown", |known| known.2).as_ptr()
}

#[inline(always)]
pub(crate) fn reason_number(reason: Reason) -> u32 {
    REASONS.iter().find(|known| known.1 == reason).map_or(u32::MAX, |known| known.0)
}

impl Destination<sluicegate_decision> {
    #[inline(always)]
    pub(crate) fn fill(self, decision: &Decision) {
        let outcome = host::outcome(decision);
        self.write(sluicegate_decision {
            size: 0,
            allowed: decision.allowed().into(),
            reason: reason_number(outcome.reason),
            degraded: decision.degraded().into(),
            rule: outcome.rule.into(),
            index: decision.index() as u32,
            limit: outcome.limit as i64,
            remaining: outcome.remaining as i64,
            retry_after: if outcome.reason == Reason::TooLarge { -1 } else { outcome.retry_after as i64 },
            reset_after: outcome.reset_after as i64,
            delay: outcome.delay as i64,
            cost: outcome.cost as i64,
            at: outcome.at as i64,
            more_after: outcome.more_after as i64,
            policy: host::policy(decision).into(),
        });
    }
}

impl sluicegate_decision {
    /// The decision of `limiter` that this was filled from.
    pub(crate) fn restore(&self, limiter: &Limiter) -> Result<Decision, Failure> {
        let foreign = || Failure::config("the decision is not one that this limiter made");
        let number = |number: i64| u64::try_from(number).map_err(|_| foreign());
        let outcome = Outcome {
            reason: REASONS.iter().find(|known| known.0 == self.reason).ok_or_else(foreign)?.1,
            rule: self.rule.try_into().map_err(|_| foreign())?,
            limit: number(self.limit)?,
            remaining: number(self.remaining)?,
            retry_after: self.retry_after.max(0) as u64,
            reset_after: number(self.reset_after)?,
            // A struct of the first size lacks this.
            more_after: number(if self.more_after == 0 { self.reset_after } else { self.more_after })?,
            delay: number(self.delay)?,
            cost: number(self.cost)?,
            at: number(self.at)?,
        };
        Ok(host::restore_decision(
            limiter,
            outcome,
            self.policy.try_into().map_err(|_| foreign())?,
            self.degraded != 0,
        ))
    }
}
