//! A name with its rules: a limiter's own, or those that an override gives some of its keys.

use std::sync::Arc;

use sluicegate_core::Rule;

use super::Quotas;
use super::identity::Name;

pub(crate) struct Spec {
    pub(crate) name: Name,
    /// None for `unlimited`.
    pub(crate) rules: Arc<[Rule]>,
    pub(crate) quotas: Quotas,
    /// For an override, a number that stands for what headers say of its rules. It is 0 for a limiter's own.
    pub(crate) policy: u32,
}

impl Spec {
    /// `label` is what headers call it.
    pub(crate) fn new(name: Name, label: &str, rules: Arc<[Rule]>, policy: u32) -> Self {
        Self { quotas: Quotas::new(&name.text, label, &rules), name, rules, policy }
    }

    pub(crate) fn of_override(name: Name, rules: Vec<Rule>) -> Self {
        let (label, policy) = (name.text.clone(), Quotas::number_for(&rules));
        Self::new(name, &label, rules.into(), policy)
    }

    pub(crate) fn is_override(&self) -> bool {
        self.policy != 0
    }

    pub(crate) fn can_block(&self) -> bool {
        self.rules.iter().any(|rule| rule.block > 0)
    }
}
