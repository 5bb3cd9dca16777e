//! From a limiter's operations to calls on its store. The sync and async methods both come here.

use std::time::Duration;

use sluicegate_core::bounds::MAX_COUNT;
use sluicegate_core::edit::Taken;
use sluicegate_core::{FastPathRules, Mode, Outcome, Reason, report};

use crate::limiter::Limiter;
use crate::model::identity::Id;
use crate::model::{Decision, Error, OnError, Usage, argument};
use crate::os::Uncancellable;
use crate::runtime::task::{Via, finish};
use crate::store::{Call, Edit, Engine, FastPath, Hit, Item};

impl Limiter {
    #[inline(always)]
    pub(crate) fn decide(&self, mode: Mode, key: &[u8], cost: u64) -> Result<Decision, Error> {
        match (mode, self.store.engine(), &self.spec.rules[..]) {
            (Mode::Consume, Engine::Memory(memory), [rule]) => self.consume_in(&**memory, rule, key, cost),
            (Mode::Consume, Engine::Shared(shared), [rule]) => self.consume_in(&**shared, rule, key, cost),
            (Mode::Consume, Engine::Memory(memory), rules @ [_, ..]) => {
                self.consume_in(&**memory, rules, key, cost)
            }
            (Mode::Consume, Engine::Shared(shared), rules @ [_, ..]) => {
                self.consume_in(&**shared, rules, key, cost)
            }
            _ => self.decide_in_full(mode, key, cost),
        }
    }

    /// One small function for each case, in which the decision stays in registers until it is returned.
    #[inline(never)]
    fn consume_in(
        &self,
        backend: &impl FastPath,
        rules: &(impl FastPathRules + ?Sized),
        key: &[u8],
        cost: u64,
    ) -> Result<Decision, Error> {
        if let Some(id) = Id::if_short(&self.spec.name, key)
            && let Some(outcome) = backend.consume(Hit { id, rules, cost })
        {
            self.store.note_success();
            return Ok(self.decision(outcome, false));
        }
        self.decide_in_full(Mode::Consume, key, cost)
    }

    /// Unlike the short way, this may sleep or do I/O.
    #[inline(never)]
    fn decide_in_full(&self, mode: Mode, key: &[u8], cost: u64) -> Result<Decision, Error> {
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

    #[inline(always)]
    pub(crate) async fn decide_via(
        &self,
        mode: Mode,
        key: &[u8],
        cost: u64,
        via: Via,
    ) -> Result<Decision, Error> {
        let mut spare = None;
        let items = [self.item(Id::new(&self.spec.name, key, &mut spare)?, cost)?];
        if self.spec.rules.is_empty() {
            return Ok(self.unlimited(mode, cost, self.store.now()));
        }
        let decided = self.store.run(Call::Decide(mode, &items), self.on_error, via).await?.decided();
        Ok(self.decision(decided.outcome, decided.degraded))
    }

    #[inline(always)]
    pub(crate) fn item<'a>(&'a self, id: Id<'a>, cost: u64) -> Result<Item<'a>, Error> {
        Ok(Item { id, rules: &self.spec.rules, cost: argument::cost(cost)?, apart: self.shadow })
    }

    #[inline(always)]
    pub(crate) fn decision(&self, outcome: Outcome, degraded: bool) -> Decision {
        Decision {
            allowed: self.shadow || outcome.reason == Reason::Ok,
            outcome: Outcome { delay: if self.shadow { 0 } else { outcome.delay }, ..outcome },
            quotas: self.spec.quotas.clone(),
            index: 0,
            degraded,
        }
    }

    pub(crate) fn unlimited(&self, mode: Mode, cost: u64, at: u64) -> Decision {
        let cost = if mode == Mode::Peek { 0 } else { cost };
        self.decision(
            Outcome { limit: MAX_COUNT, remaining: MAX_COUNT, cost, at, ..Outcome::default() },
            false,
        )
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

    pub(crate) fn can_block(&self) -> bool {
        self.spec.rules.iter().any(|rule| rule.block > 0)
    }

    pub(crate) async fn give_back(&self, key: &[u8], cost: u64, taken: Taken, via: Via) -> Result<(), Error> {
        if cost == 0 || self.spec.rules.is_empty() {
            return Id::new(&self.spec.name, key, &mut None).map(drop);
        }
        self.edit(key, Edit::Refund { rules: &self.spec.rules, cost, taken }, via).await
    }

    pub(crate) async fn block_via(&self, key: &[u8], duration: Duration, via: Via) -> Result<(), Error> {
        self.edit(key, Edit::Block(argument::duration("a block", duration)?), via).await
    }

    pub(crate) async fn reset_via(&self, key: &[u8], via: Via) -> Result<(), Error> {
        self.edit(key, Edit::Reset, via).await
    }

    pub(crate) async fn edit(&self, key: &[u8], edit: Edit<'_>, via: Via) -> Result<(), Error> {
        let mut spare = None;
        let call = Call::Edit(Id::new(&self.spec.name, key, &mut spare)?, edit);
        self.store.run(call, self.on_error, via).await.map(drop)
    }

    pub(crate) async fn usage_via(&self, key: &[u8], via: Via) -> Result<Vec<Usage>, Error> {
        let rules = &self.spec.rules[..];
        let describe = |(usage, rule): (Result<report::Usage, _>, &sluicegate_core::Rule)| {
            usage.map(|usage| Usage {
                rule: rule.text.clone(),
                limit: rule.capacity,
                used: usage.used,
                remaining: rule.capacity.saturating_sub(usage.used),
                reset_after: Duration::from_micros(usage.reset_after),
            })
        };
        let mut spare = None;
        let id = Id::new(&self.spec.name, key, &mut spare)?;
        self.store
            .read(id, OnError::Raise, via, |record, now| {
                report::usage(rules, record, now).zip(rules).map(describe).collect()
            })
            .await
    }
}
