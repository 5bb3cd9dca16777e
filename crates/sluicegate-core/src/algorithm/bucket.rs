//! The token and leaky buckets: a level that drains at count / period.
//!
//! Body: the last write's time (low byte: 1 if a leaky bucket wrote it), the level's whole part, and
//! its remainder over the period.

use super::arithmetic::{divide, divide_up, product};
use super::{Meter, Standing, numbers};
use crate::edit::Taken;
use crate::record::{Kind, RecordMut, Section, SectionMut, Unreadable, stamp, time_of};
use crate::rule::{Algorithm, Rule};

#[derive(Clone, Copy)]
pub(crate) struct Bucket {
    /// The level times the period: a whole number, which falls by the count each microsecond.
    scaled: u128,
    /// When the level is that: now, or the last write if the clock has stepped back.
    since: u64,
    expiry: u64,
}

impl Bucket {
    /// The rule that wrote a section, as far as draining goes. Its count is the least that gives
    /// the stored expiry, which is the true one to within a microsecond's drain.
    pub(crate) fn writer(section: Section) -> Result<Rule, Unreadable> {
        let (written, scaled) = Self::stored(section)?;
        let count = divide_up(scaled, section.expiry.saturating_sub(written).max(1)).max(1);
        let algorithm =
            if section.body[0] as u8 == 1 { Algorithm::LeakyBucket } else { Algorithm::TokenBucket };
        Ok(Rule::plain(algorithm, Kind::Bucket, count, section.period))
    }

    #[inline(always)]
    fn stored(section: Section) -> Result<(u64, u128), Unreadable> {
        let [written, level @ ..] = section.body else { return Err(Unreadable::Damaged) };
        let [whole, remainder] = numbers(level)?;
        Ok((time_of(*written), product(whole, section.period) + u128::from(remainder)))
    }

    /// When the level, with `cost` added, has drained to `mark`; `None` if it is there already.
    #[inline(always)]
    fn drained_to(&self, rule: &Rule, cost: u64, mark: u64) -> Option<u64> {
        let (level, mark) = (self.scaled + product(cost, rule.period), product(mark, rule.period));
        (level > mark).then(|| self.since + divide_up(level - mark, &rule.by_count))
    }

    #[inline(always)]
    fn store(&self, rule: &Rule, scaled: u128, section: &mut SectionMut<impl RecordMut>) -> Standing {
        let scaled = scaled.min(product(rule.max_level, rule.period));
        let (whole, remainder) = divide(scaled, &rule.by_period);
        let zero_at = if scaled == 0 { 0 } else { self.since + divide_up(scaled, &rule.by_count) };
        section.set(
            0,
            [stamp(u8::from(rule.algorithm == Algorithm::LeakyBucket), self.since), whole, remainder],
        );
        section.set_expiry(rule, zero_at);
        Standing { used: whole + u64::from(remainder > 0), zero_at }
    }
}

impl Meter for Bucket {
    #[inline(always)]
    fn unused(_body_len: usize, now: u64) -> Self {
        Self { scaled: 0, since: now, expiry: 0 }
    }

    #[inline(always)]
    fn read(rule: &Rule, section: Section, now: u64) -> Result<Self, Unreadable> {
        let (written, scaled) = Self::stored(section)?;
        let since = now.max(written);
        Ok(Self {
            scaled: scaled.saturating_sub(product(since - written, rule.count)),
            since,
            expiry: section.expiry,
        })
    }

    #[inline(always)]
    fn body_len(&self, _rule: &Rule) -> usize {
        3
    }

    #[inline(always)]
    fn standing(&self, rule: &Rule) -> Standing {
        let zero_at = self.drained_to(rule, 0, 0).map_or(0, |at| at.min(self.expiry));
        Standing { used: divide_up(self.scaled, &rule.by_period), zero_at }
    }

    #[inline(always)]
    fn fits_at(&self, rule: &Rule, _body: &[u64], cost: u64) -> Option<u64> {
        self.drained_to(rule, cost, rule.capacity).map(|at| at.min(self.expiry))
    }

    fn reserves_at(&self, rule: &Rule, _body: &[u64], cost: u64, max_wait: u64, now: u64) -> Option<u64> {
        let in_time = self.held_until(rule, cost).saturating_sub(max_wait);
        (in_time > now).then(|| in_time.min(self.expiry))
    }

    #[inline(always)]
    fn held_until(&self, rule: &Rule, cost: u64) -> u64 {
        self.drained_to(rule, cost, rule.burst).unwrap_or(0)
    }

    #[inline(always)]
    fn take(self, rule: &Rule, cost: u64, _now: u64, section: &mut SectionMut<impl RecordMut>) -> Standing {
        self.store(rule, self.scaled + product(cost, rule.period), section)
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
            self.store(rule, self.scaled.saturating_sub(product(cost, rule.period)), section);
        }
    }
}
