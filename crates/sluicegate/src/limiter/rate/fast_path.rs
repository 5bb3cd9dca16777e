//! A `consume` on a local store, past the layers. Whatever this can't decide is left to [`Limiter::decide_in_full`].

use sluicegate_core::{FastCall, FastPathRules, Mode, run_fast};

use super::Limiter;
use crate::model::identity::Id;
use crate::model::{Decision, Error, Spec};
use crate::store::overrides::{Limit, Subject};
use crate::store::{FastPath, Hit};

struct Consume<'a, B> {
    limiter: &'a Limiter,
    backend: &'a B,
    /// Of the limiter, or of the key's override.
    spec: &'a Spec,
    key: &'a [u8],
    cost: u64,
}

impl Limiter {
    #[inline(always)]
    pub(super) fn consume_locally(
        &self,
        backend: &impl FastPath,
        key: &[u8],
        cost: u64,
    ) -> Result<Decision, Error> {
        if backend.documents_changed() == 0 {
            self.consume_under(&self.spec, backend, key, cost)
        } else {
            self.consume_with_overrides(backend, key, cost)
        }
    }

    /// For a store that has had overrides.
    #[inline(never)]
    fn consume_with_overrides(
        &self,
        backend: &impl FastPath,
        key: &[u8],
        cost: u64,
    ) -> Result<Decision, Error> {
        match Id::if_short(&self.spec.name, key) {
            Some(id)
                if self.adaptation.is_none()
                    && self.store.has_read_overrides(backend.documents_changed()) =>
            {
                self.store.with_override(id, &Subject::Key, |limit| {
                    let spec = if let Some(Limit::Rate(spec)) = limit { spec } else { &self.spec };
                    self.consume_under(spec, backend, key, cost)
                })
            }
            _ => self.decide_in_full(Mode::Consume, key, cost),
        }
    }

    #[inline(always)]
    fn consume_under(
        &self,
        spec: &Spec,
        backend: &impl FastPath,
        key: &[u8],
        cost: u64,
    ) -> Result<Decision, Error> {
        run_fast(&spec.rules, Consume { limiter: self, backend, spec, key, cost })
    }

    /// One small function for each store and algorithm, in which the decision stays in registers until it is returned.
    #[inline(never)]
    fn consume_with(
        &self,
        spec: &Spec,
        backend: &impl FastPath,
        rules: impl FastPathRules,
        key: &[u8],
        cost: u64,
    ) -> Result<Decision, Error> {
        if let Some(id) = Id::if_short(&spec.name, key)
            && let Some(outcome) = backend.consume(Hit { id, rules, cost })
        {
            let decision = self.decision(spec, outcome, false);
            self.store.note_success();
            self.count(key, outcome.reason, false, outcome.at);
            return Ok(decision);
        }
        self.decide_in_full(Mode::Consume, key, cost)
    }
}

impl<B: FastPath> FastCall for Consume<'_, B> {
    type Output = Result<Decision, Error>;

    #[inline(always)]
    fn run(self, rules: impl FastPathRules) -> Self::Output {
        self.limiter.consume_with(self.spec, self.backend, rules, self.key, self.cost)
    }
}
