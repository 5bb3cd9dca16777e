//! Which rules a key is under: those of its override, or else the limiter's own.

use std::borrow::Cow;
use std::sync::Arc;

use sluicegate_core::bounds::MAX_RULES;
use sluicegate_core::{Rule, with_margin};

use super::Limiter;
use crate::model::identity::{Id, Name};
use crate::model::{Error, Quotas, Spec};
use crate::store::overrides::{Limit, Subject};

/// What an adapter has changed about a limiter. Each holds for an override's rules too.
#[derive(Clone, Default)]
pub(super) struct Adaptation {
    subject: Subject,
    /// What headers call it, in place of its name.
    label: Option<Box<str>>,
    /// The arguments of [`with_margin`].
    margin: Option<(Option<u64>, u64)>,
    /// See [`Rule::with_alias`].
    alias: Option<Box<[u8]>>,
}

impl Limiter {
    /// Sets what its overrides are looked up by.
    pub(crate) fn with_subject(self, subject: Subject) -> Self {
        self.adapted(|adaptation| adaptation.subject = subject)
    }

    /// Sets what headers call it, in place of its name.
    pub(crate) fn with_label(self, label: &str) -> Result<Self, Error> {
        let spec = Spec::new(self.spec.name.clone(), &Name::new(label)?.text, self.spec.rules.clone(), 0);
        Ok(Self { spec: spec.into(), ..self.adapted(|adaptation| adaptation.label = Some(label.into())) })
    }

    /// A limiter that counts with this one, and leaves a margin for a client's calls to arrive late.
    pub(crate) fn with_margin(self, margin: Option<u64>, cost: u64) -> Self {
        let limiter = self.adapted(|adaptation| adaptation.margin = Some((margin, cost)));
        Self { spec: limiter.adapt(&limiter.spec), ..limiter }
    }

    /// Sets what listings call the keys that it counts, which are hashes.
    pub(crate) fn with_alias(self, alias: &[u8]) -> Self {
        let limiter = self.adapted(|adaptation| adaptation.alias = Some(alias.into()));
        Self { spec: limiter.adapt(&limiter.spec), ..limiter }
    }

    /// The rules that a key is under, as far as this process knows.
    pub(crate) fn spec_for(&self, key: &[u8]) -> Cow<'_, Arc<Spec>> {
        let overridden = || self.override_for(Id::new(&self.spec.name, key, &mut None).ok()?);
        self.store.has_overrides().then(overridden).flatten().map_or(Cow::Borrowed(&self.spec), Cow::Owned)
    }

    /// The same, for a key that is in its stored form.
    #[inline]
    pub(super) fn spec_of(&self, id: Id) -> Cow<'_, Arc<Spec>> {
        self.override_for(id).map_or(Cow::Borrowed(&self.spec), Cow::Owned)
    }

    /// The rules that a refund goes to. A call from before the key's override was set was counted by the limiter's own
    /// rules, or by an override that this one has replaced.
    pub(super) fn rules_that_counted(&self, key: &[u8], at: Option<u64>) -> Arc<[Rule]> {
        let spec = self.spec_for(key);
        let set_at = || {
            Some(self.store.override_of(Id::new(&spec.name, key, &mut None).ok()?, self.subject())?.set_at)
        };
        if !spec.is_override() || at.is_none_or(|at| set_at().is_none_or(|set_at| set_at <= at)) {
            return spec.rules.clone();
        }
        let is_apart = |own: &&Rule| !spec.rules.iter().any(|rule| rule.shares_usage_with(own));
        let own = self.spec.rules.iter().filter(is_apart);
        spec.rules.iter().chain(own).take(MAX_RULES).cloned().collect()
    }

    /// What headers say of the rules that a decision's `policy` stands for. Of rules that are long forgotten, they say nothing.
    pub(crate) fn quotas_of_policy(&self, policy: u32) -> Quotas {
        if policy == 0 {
            return self.spec.quotas.clone();
        }
        let spec = self.store.spec_of_policy(policy);
        Quotas::new(self.name(), self.label(), spec.as_ref().map_or(&[], |spec| &spec.rules))
    }

    fn override_for(&self, id: Id) -> Option<Arc<Spec>> {
        self.store.with_override(id, self.subject(), |limit| {
            if let Limit::Rate(spec) = limit? { Some(self.adapt(spec)) } else { None }
        })
    }

    fn adapt(&self, spec: &Arc<Spec>) -> Arc<Spec> {
        let rules = match self.adaptation.as_deref() {
            Some(&Adaptation { margin: Some((margin, cost)), .. }) => {
                with_margin(&spec.rules, margin, cost).into()
            }
            Some(Adaptation { alias: Some(alias), .. }) => {
                spec.rules.iter().map(|rule| rule.with_alias(alias)).collect()
            }
            Some(Adaptation { label: Some(_), .. }) => spec.rules.clone(),
            _ => return spec.clone(),
        };
        Spec::new(spec.name.clone(), self.label(), rules, spec.policy).into()
    }

    #[inline]
    fn subject(&self) -> &Subject {
        self.adaptation.as_ref().map_or(&Subject::Key, |adaptation| &adaptation.subject)
    }

    fn label(&self) -> &str {
        self.adaptation.as_ref().and_then(|adaptation| adaptation.label.as_deref()).unwrap_or(self.name())
    }

    fn adapted(mut self, change: impl FnOnce(&mut Adaptation)) -> Self {
        change(Arc::make_mut(self.adaptation.get_or_insert_default()));
        self
    }
}
