//! The fast path of a decision. It copies no key and allocates nothing, so it bypasses [`Operation`](super::Operation).

use sluicegate_core::{Mode, Outcome};

use crate::limiter::Limiter;
use crate::model::{Decision, Error, HeaderStyle};
use crate::store::overrides::Subject;

/// `consume`, `peek`, `reserve` or `charge`. A reservation's mode must come from [`reserve_mode`](super::reserve_mode).
#[inline]
pub fn decide(limiter: &Limiter, mode: Mode, key: &[u8], cost: u64) -> Result<Decision, Error> {
    limiter.decide(mode, key, cost)
}

/// A decision's numbers, with durations in microseconds.
#[inline]
pub fn outcome(decision: &Decision) -> &Outcome {
    &decision.outcome
}

/// Rebuilds a decision from its limiter and its numbers, so that a bridge can ask for its headers later.
pub fn restore_decision(limiter: &Limiter, outcome: Outcome, policy: u32, degraded: bool) -> Decision {
    Decision {
        quotas: limiter.quotas_of_policy(policy),
        policy,
        ..limiter.decision(&limiter.spec, outcome, degraded)
    }
}

/// Stands for the rules of the override that a decision was made under; 0 for the limiter's own.
#[inline]
pub fn policy(decision: &Decision) -> u32 {
    decision.policy
}

/// The same limiter, whose overrides are looked up by `key`. That is for an adapter which counts under keys that it has
/// made from the user's. With `None`, no override applies.
pub fn with_override_key(limiter: Limiter, key: Option<&[u8]>) -> Result<Limiter, Error> {
    let subject = key.map_or(Ok(Subject::Nobody), |key| Subject::wrapped(&limiter.spec.name, key))?;
    Ok(limiter.with_subject(subject))
}

/// The same limiter, whose keys are hashes and are listed with `alias`: a client's address or id, perhaps after a `|`.
pub fn with_alias(limiter: Limiter, alias: &[u8]) -> Limiter {
    limiter.with_alias(alias)
}

/// The same decision, as that of the item at `index`.
pub fn with_index(decision: Decision, index: usize) -> Decision {
    Decision { index: index as u8, ..decision }
}

/// The same limiter, whose headers call it `label`. That is for a name that means nothing to a client.
pub fn with_label(limiter: Limiter, label: &str) -> Result<Limiter, Error> {
    limiter.with_label(label)
}

/// [`Decision::headers`], handed to `emit` one by one.
pub fn each_header(decision: &Decision, style: HeaderStyle, emit: impl FnMut(&'static str, &str)) {
    decision.quotas.headers(decision, style, emit);
}
