//! The token bucket with `refill=step`: a level that drops by the count at each whole period.
//!
//! Body: the time of the last step, the level, and the writer's count (read only by `inspect`).

use super::{Meter, Standing, numbers, one_less};
use crate::algorithm::{Late, Taken};
use crate::record::{RecordMut, Section, SectionMut, Unreadable};
use crate::rule::{Algorithm, Kind, Rule};

#[derive(Clone, Copy)]
pub(crate) struct SteppedBucket {
    pub(crate) level: u64,
    last_step: u64,
    expiry: u64,
}

impl SteppedBucket {
    /// The rule that wrote a section, as far as draining goes.
    pub(crate) fn writer(section: Section) -> Result<Rule, Unreadable> {
        let [_, _, count] = numbers(section.body)?;
        Ok(Rule::plain(Algorithm::TokenBucket, Kind::SteppedBucket, count.max(1), section.period))
    }

    /// What is left of some late usage. What was in the bucket before drains first.
    pub(crate) fn undrained(rule: &Rule, late: Late, now: u64) -> Self {
        let [stepped, cost] = late.hits[0];
        let steps = now.saturating_sub(stepped) / rule.period;
        let level = cost.min(late.anchor.saturating_sub(steps.saturating_mul(rule.count)));
        Self { level, last_step: now.min(stepped + steps * rule.period), expiry: late.expiry }
    }

    /// When the level, with `cost` added, has dropped to `mark`; `None` if it is there already.
    #[inline]
    fn dropped_to(&self, rule: &Rule, cost: u64, mark: u64) -> Option<u64> {
        let excess = (self.level + cost).checked_sub(mark).filter(|&excess| excess > 0)?;
        Some(self.last_step.saturating_add(excess.div_ceil(rule.count).saturating_mul(rule.period)))
    }

    #[inline]
    fn store(self, rule: &Rule, level: u64, section: &mut SectionMut<impl RecordMut>) -> Standing {
        let next = Self { level: level.min(rule.max_level), expiry: u64::MAX, ..self };
        let standing = next.standing(rule, &[]);
        section.set(0, [next.last_step, next.level, rule.count]);
        section.set_expiry(rule, standing.zero_at);
        standing
    }
}

impl Meter for SteppedBucket {
    #[inline]
    fn unused(_body: &[u64], now: u64) -> Self {
        Self { level: 0, last_step: now, expiry: 0 }
    }

    #[inline]
    fn read(rule: &Rule, section: Section, now: u64) -> Result<Self, Unreadable> {
        let [stepped, level, _] = numbers(section.body)?;
        let steps = now.saturating_sub(stepped) / rule.period;
        Ok(match level.saturating_sub(steps.saturating_mul(rule.count)) {
            0 => Self::unused(&[], now),
            level => Self { level, last_step: stepped + steps * rule.period, expiry: section.expiry },
        })
    }

    #[inline]
    fn body_len(&self, _rule: &Rule, _body: &[u64], _cost: u64) -> usize {
        3
    }

    #[inline]
    fn standing(&self, rule: &Rule, _body: &[u64]) -> Standing {
        let at = |mark| self.dropped_to(rule, 0, mark).map_or(0, |at| at.min(self.expiry));
        Standing { used: self.level, zero_at: at(0), more_at: at(one_less(rule, self.level)) }
    }

    #[inline]
    fn fits_at(&self, rule: &Rule, _body: &[u64], cost: u64) -> Option<u64> {
        self.dropped_to(rule, cost, rule.capacity).map(|at| at.min(self.expiry))
    }

    fn reserves_at(&self, rule: &Rule, _body: &[u64], cost: u64, max_wait: u64, now: u64) -> Option<u64> {
        let in_time = self.held_until(rule, cost).saturating_sub(max_wait);
        (in_time > now).then(|| in_time.min(self.standing(rule, &[]).zero_at))
    }

    #[inline]
    fn held_until(&self, rule: &Rule, cost: u64) -> u64 {
        self.dropped_to(rule, cost, rule.burst).unwrap_or(0)
    }

    #[inline]
    fn take(self, rule: &Rule, cost: u64, _now: u64, section: &mut SectionMut<impl RecordMut>) -> Standing {
        self.store(rule, self.level + cost, section)
    }

    fn refund(
        self,
        rule: &Rule,
        cost: u64,
        taken: Taken,
        now: u64,
        section: &mut SectionMut<impl RecordMut>,
    ) {
        if !taken.has_drained(rule, now) {
            self.store(rule, self.level.saturating_sub(cost), section);
        }
    }

    fn withdraw(self, rule: &Rule, cost: u64, at: u64, _now: u64, section: &mut SectionMut<impl RecordMut>) {
        let steps = self.last_step.saturating_sub(at).div_ceil(rule.period);
        let undrained = cost.saturating_sub(steps.saturating_mul(rule.count));
        self.store(rule, self.level.saturating_sub(undrained), section);
    }

    fn refund_late(self, rule: &Rule, late: Late, now: u64, section: &mut SectionMut<impl RecordMut>) {
        self.store(rule, self.level.saturating_sub(Self::undrained(rule, late, now).level), section);
    }

    fn add_late(self, rule: &Rule, late: Late, now: u64, section: &mut Vec<u64>) {
        let late = Self::undrained(rule, late, now);
        let steps_of = if self.level == 0 { late } else { self };
        steps_of.store(rule, self.level + late.level, &mut SectionMut::new(section, 0));
    }
}
