//! From a limiter's operations to calls on its store. The sync and async methods both come here.

use std::sync::Arc;
use std::time::Duration;

use sluicegate_core::edit::Taken;
use sluicegate_core::{Mode, Outcome, Reason, Rule, report};

use crate::limiter::Limiter;
use crate::model::identity::{Id, check_key_length};
use crate::model::{Decision, Error, OnError, Spec, Usage, argument};
use crate::os::Uncancellable;
use crate::runtime::counters::LimiterMetrics;
use crate::runtime::task::{Via, finish};
use crate::store::{Call, Decided, Edit, Engine, Item};

impl Limiter {
    #[inline(always)]
    pub(crate) fn decide(&self, mode: Mode, key: &[u8], cost: u64) -> Result<Decision, Error> {
        match (mode, self.store.engine()) {
            (Mode::Consume, Engine::Memory(memory)) => self.consume_locally(&**memory, key, cost),
            (Mode::Consume, Engine::Shared(shared)) => self.consume_locally(&**shared, key, cost),
            _ => self.decide_in_full(mode, key, cost),
        }
    }

    /// Unlike the short way, this may sleep or do I/O.
    #[inline(never)]
    pub(super) fn decide_in_full(&self, mode: Mode, key: &[u8], cost: u64) -> Result<Decision, Error> {
        let _uncancellable = Uncancellable::begin();
        finish(self.decide_via(mode, key, cost, Via::Thread))
    }

    pub(crate) async fn decide_async(&self, mode: Mode, key: &[u8], cost: u64) -> Result<Decision, Error> {
        if self.store.is_remote() {
            self.decide_via(mode, key, cost, Via::Waker).await
        } else {
            self.decide(mode, key, cost)
        }
    }

    /// A user's call, which the metrics count if it says whether some work may go ahead.
    #[inline(always)]
    pub(crate) async fn decide_via(
        &self,
        mode: Mode,
        key: &[u8],
        cost: u64,
        via: Via,
    ) -> Result<Decision, Error> {
        let decision = self.ask(mode, key, cost, via).await?;
        if matches!(mode, Mode::Consume | Mode::Reserve(_)) {
            self.count(key, decision.reason(), decision.degraded, decision.at());
        }
        Ok(decision)
    }

    /// Adds a decision to the metrics.
    #[inline(always)]
    pub(crate) fn count(&self, key: &[u8], reason: Reason, degraded: bool, at: u64) {
        if let Some(metrics) = self.metrics() {
            metrics.note_decision(key, reason, degraded, at);
        }
    }

    #[inline(always)]
    pub(super) fn metrics(&self) -> Option<LimiterMetrics<'_>> {
        Some(self.store.metrics().filter(|_| self.is_metered)?.of_rate_limiter(&self.spec.name, self.shadow))
    }

    /// A call that the metrics don't count.
    #[inline(always)]
    pub(crate) async fn ask(&self, mode: Mode, key: &[u8], cost: u64, via: Via) -> Result<Decision, Error> {
        let mut spare = None;
        let (id, cost) = (Id::new(&self.spec.name, key, &mut spare)?, argument::cost(cost)?);
        self.store.follow_overrides(via).await;
        let spec = self.spec_of(id);
        let decided = self
            .store
            .run(Call::Decide(mode, &[self.item(id, &spec, cost)]), self.on_error, via)
            .await?
            .decided();
        Ok(self.answer(&spec, mode, cost, &decided))
    }

    #[inline(always)]
    pub(super) fn item<'a>(&self, id: Id<'a>, spec: &'a Spec, cost: u64) -> Item<'a> {
        Item {
            id,
            rules: &spec.rules,
            cost: if spec.rules.is_empty() { 0 } else { cost },
            apart: self.shadow,
            is_itemised: false,
        }
    }

    /// Under `unlimited` the store takes nothing, and the decision has the cost all the same.
    #[inline(always)]
    pub(super) fn answer(&self, spec: &Spec, mode: Mode, cost: u64, decided: &Decided) -> Decision {
        let is_free = spec.rules.is_empty() && mode != Mode::Peek && decided.outcome.reason == Reason::Ok;
        let outcome = if is_free { Outcome { cost, ..decided.outcome } } else { decided.outcome };
        Decision { index: decided.index as u8, ..self.decision(spec, outcome, decided.degraded) }
    }

    #[inline(always)]
    pub(crate) fn decision(&self, spec: &Spec, outcome: Outcome, degraded: bool) -> Decision {
        Decision {
            allowed: self.shadow || outcome.reason == Reason::Ok,
            outcome: Outcome { delay: if self.shadow { 0 } else { outcome.delay }, ..outcome },
            quotas: spec.quotas.clone(),
            policy: spec.policy,
            index: 0,
            degraded,
        }
    }

    pub(crate) async fn refund_via(
        &self,
        key: &[u8],
        cost: u64,
        at: Option<u64>,
        via: Via,
    ) -> Result<(), Error> {
        let at = at.map(|at| argument::time("at", at)).transpose()?;
        self.give_back(key, argument::cost(cost)?, at.map_or(Taken::Lately, Taken::At), via).await
    }

    pub(crate) async fn give_back(&self, key: &[u8], cost: u64, taken: Taken, via: Via) -> Result<(), Error> {
        check_key_length(key.len())?;
        self.store.follow_overrides(via).await;
        self.give_back_to(&self.rules_that_counted(key, taken.at()), key, cost, taken, via).await
    }

    pub(super) async fn give_back_to(
        &self,
        rules: &Arc<[Rule]>,
        key: &[u8],
        cost: u64,
        taken: Taken,
        via: Via,
    ) -> Result<(), Error> {
        if cost == 0 || rules.is_empty() {
            return Ok(());
        }
        self.edit(key, Edit::Refund { rules, cost, taken }, via).await
    }

    pub(crate) async fn block_via(&self, key: &[u8], duration: Duration, via: Via) -> Result<(), Error> {
        self.edit_in_turn(key, Edit::Block(argument::duration("a block", duration)?), via).await
    }

    pub(crate) async fn reset_via(&self, key: &[u8], via: Via) -> Result<(), Error> {
        self.edit_in_turn(key, Edit::Reset, via).await
    }

    /// These need no rules, but must not overtake earlier calls that are waiting for the overrides.
    async fn edit_in_turn(&self, key: &[u8], edit: Edit<'_>, via: Via) -> Result<(), Error> {
        check_key_length(key.len())?;
        self.store.follow_overrides(via).await;
        self.edit(key, edit, via).await
    }

    pub(crate) async fn edit(&self, key: &[u8], edit: Edit<'_>, via: Via) -> Result<(), Error> {
        let mut spare = None;
        let call = Call::Edit(Id::new(&self.spec.name, key, &mut spare)?, edit);
        self.store.run(call, self.on_error, via).await.map(drop)
    }

    pub(crate) async fn usage_via(&self, key: &[u8], via: Via) -> Result<Vec<Usage>, Error> {
        let mut spare = None;
        let id = Id::new(&self.spec.name, key, &mut spare)?;
        self.store.follow_overrides(via).await;
        let rules = &self.spec_of(id).rules[..];
        let describe = |(usage, rule): (Result<report::Usage, _>, &Rule)| {
            usage.map(|usage| Usage {
                rule: rule.text.clone(),
                limit: rule.capacity,
                used: usage.used,
                remaining: rule.capacity.saturating_sub(usage.used),
                reset_after: Duration::from_micros(usage.reset_after),
            })
        };
        self.store
            .read(id, OnError::Raise, via, |record, now| {
                report::usage(rules, record, now).zip(rules).map(describe).collect()
            })
            .await
    }
}
