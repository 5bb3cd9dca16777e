//! One rate limit on a request that is sent, and the corrections that its response brings.
//!
//! A correction that the store fails to make is dropped. The library logs the failure, and the response is still of use.

use std::time::Duration;

use sluicegate_core::edit::Taken;
use sluicegate_core::record::Record;
use sluicegate_core::{Mode, Rule, report};

use super::advice::{Quota, Unit};
use crate::limiter::Limiter;
use crate::model::argument::micros;
use crate::runtime::task::{self, Via};
use crate::store::Edit;

/// Providers round the time of a reset up, most to whole seconds.
const RESET_ROUNDING: Duration = Duration::from_secs(1);

pub(super) struct RateLimit {
    /// Its position among the request's limits.
    pub(super) part: usize,
    pub(super) limiter: Limiter,
    pub(super) key: Vec<u8>,
    /// What the request is counted as.
    pub(super) cost: u64,
    /// Whether it stands for the provider's own limit, so that what the provider says applies to it.
    pub(super) is_providers: bool,
}

impl RateLimit {
    /// A limit in which a request costs 1 counts requests, and any other is taken to count tokens.
    pub(super) fn unit(&self) -> Unit {
        match self.cost {
            0 => Unit::Other,
            1 => Unit::Requests,
            _ => Unit::Tokens,
        }
    }

    /// Counts the request, which was counted `at` that time, as `actual`.
    pub(super) async fn correct(&self, actual: u64, at: u64, via: Via) {
        let Self { limiter, key, cost, .. } = self;
        let _ = match actual.checked_sub(*cost) {
            Some(0) => Ok(()),
            Some(more) => limiter.decide_via(Mode::Charge, key, more, via).await.map(drop),
            None => limiter.give_back(key, cost - actual, Taken::At(at), via).await,
        };
    }

    /// Refuses the key until that time of the store's, unless it is refused for longer already.
    pub(super) async fn pause(&self, until: u64, via: Via) {
        let _ = self.limiter.edit(&self.key, Edit::BlockUntil(until), via).await;
    }

    /// Lowers the room here to what the provider had left `age` ago. If that is nothing, this gives a pause instead.
    ///
    /// The room comes back at the provider's reset, and after `max_pause` at the latest.
    pub(super) async fn hold_back(
        &self,
        quota: Quota,
        age: Duration,
        max_pause: Duration,
        via: Via,
    ) -> Option<Duration> {
        let spec = self.limiter.spec_for(&self.key);
        if spec.rules.is_empty() {
            return quota.reset.filter(|_| quota.remaining == 0);
        }
        let (rule, room, reset_after) = self.tightest(&spec.rules, via).await?;
        let reset = quota.reset.unwrap_or(Duration::from_micros(rule.period));
        if quota.remaining == 0 {
            let is_later = quota.reset.is_some_and(|reset| reset > reset_after + RESET_ROUNDING);
            return (room > quota.rounding || is_later).then_some(reset);
        }
        let remaining = quota.remaining.saturating_add(quota.rounding);
        let share_back = quota.reset.map_or(0.0, |reset| age.div_duration_f64(reset).min(1.0));
        let target =
            remaining.saturating_add((rule.capacity.saturating_sub(remaining) as f64 * share_back) as u64);
        let excess = room.checked_sub(target).filter(|&excess| excess > 0)?;
        let taken = self.limiter.ask(Mode::Reserve(0), &self.key, excess, via).await.ok()?;
        // Other responses may have brought the same news at the same time.
        let surplus = target.saturating_sub(taken.remaining().saturating_sub(rule.queue)).min(taken.cost());
        let _ = self.limiter.give_back(&self.key, surplus, Taken::At(taken.at()), via).await;
        self.give_back_after(reset.min(max_pause), taken.cost() - surplus, taken.at());
        None
    }

    /// The rule with the least room, that room, and the time until the rule is unused.
    async fn tightest<'a>(&self, rules: &'a [Rule], via: Via) -> Option<(&'a Rule, u64, Duration)> {
        let (words, now) = self.limiter.read(&self.key, via).await?;
        let standings = rules.iter().zip(report::usage(rules, Record::new(&words).ok()?, now)).filter_map(
            |(rule, usage)| {
                let usage = usage.ok()?;
                Some((
                    rule,
                    (rule.capacity - rule.queue).saturating_sub(usage.used),
                    Duration::from_micros(usage.reset_after),
                ))
            },
        );
        standings.min_by_key(|&(_, room, _)| room)
    }

    /// Frees what the rules still hold of a cost that was taken `at` that time.
    fn give_back_after(&self, time: Duration, cost: u64, at: u64) {
        if cost == 0 || self.limiter.store.clock().is_manual() || task::start_timer().is_err() {
            return;
        }
        let (limiter, key) = (self.limiter.clone(), self.key.clone());
        let give_back = async move {
            task::sleep(time).await;
            for rule in limiter.spec_for(&key).rules.iter() {
                let drained = u128::from(micros(time)) * u128::from(rule.count) / u128::from(rule.period);
                let drained = if rule.is_bucket() { drained.try_into().unwrap_or(u64::MAX) } else { 0 };
                if let Some(cost) = cost.checked_sub(drained) {
                    let refund = Edit::Refund { rules: &[rule.clone()].into(), cost, taken: Taken::At(at) };
                    let _ = limiter.edit(&key, refund, Via::Waker).await;
                }
            }
        };
        drop(task::start(give_back, drop));
    }
}
