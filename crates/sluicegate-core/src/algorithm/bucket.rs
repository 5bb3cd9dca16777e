//! The token and leaky buckets: a level that drains at count / period.
//!
//! Body: the last write's time (low byte: 1 if a leaky bucket wrote it), the level's whole part, and
//! its remainder over the period.

use super::{Meter, Standing, numbers, one_less};
use crate::algorithm::{Late, Taken};
use crate::arithmetic::{divide, divide_up, product};
use crate::record::{RecordMut, Section, SectionMut, Unreadable, stamp, time_of};
use crate::rule::{Algorithm, Kind, Rule};

#[derive(Clone, Copy)]
pub(crate) struct Bucket {
    level: Level,
    /// When the level is that: now, or the last write if the clock has stepped back.
    since: u64,
    expiry: u64,
}

/// `whole + part / period`, where the part is below the period.
#[derive(Clone, Copy, Default)]
struct Level {
    whole: u64,
    part: u64,
}

impl Level {
    /// Times the period: a whole number, which falls by the count each microsecond.
    #[inline(always)]
    fn scaled(self, period: u64) -> u128 {
        product(self.whole, period) + u128::from(self.part)
    }

    #[inline(always)]
    fn rounded_up(self) -> u64 {
        self.whole + u64::from(self.part > 0)
    }

    fn plus(self, other: Self, period: u64) -> Self {
        let part = self.part + other.part;
        Self { whole: self.whole + other.whole + part / period, part: part % period }
    }

    /// Never below zero.
    #[inline(always)]
    fn less(self, (whole, part): (u64, u64), period: u64) -> Self {
        let (part, borrows) = self.part.overflowing_sub(part);
        let part = part.wrapping_add(if borrows { period } else { 0 });
        self.whole
            .checked_sub(whole + u64::from(borrows))
            .map_or_else(Self::default, |whole| Self { whole, part })
    }
}

impl Bucket {
    /// The rule that wrote a section, as far as draining goes. Its count is the least that gives
    /// the stored expiry, which is the true one to within a microsecond's drain.
    pub(crate) fn writer(section: Section) -> Result<Rule, Unreadable> {
        let (written, level) = Self::stored(section)?;
        let count = divide_up(level.scaled(section.period), section.expiry.saturating_sub(written).max(1));
        let algorithm =
            if section.body[0] as u8 == 1 { Algorithm::LeakyBucket } else { Algorithm::TokenBucket };
        Ok(Rule::plain(algorithm, Kind::Bucket, count.max(1), section.period))
    }

    /// For the bucket in a live section, the anchor of [`Late`] usage: what it drains in its last microsecond.
    pub(crate) fn last_drain(rule: &Rule, section: Section) -> Result<u64, Unreadable> {
        Ok(divide(Self::stored(section)?.1.scaled(rule.period).saturating_sub(1), &rule.by_count).1 + 1)
    }

    /// The expiry and the anchor of late usage, once `cost` has been refunded from its bucket.
    pub(crate) fn after_refund(rule: &Rule, late: Late, cost: u64) -> (u64, u64) {
        let level = Self::scaled_at(rule, late, 0).saturating_sub(product(cost, rule.period) + 1);
        let (time, last_drain) = divide(level, &rule.by_count);
        (time + 1, last_drain + 1)
    }

    /// The scaled level of the whole bucket that some late usage is part of.
    fn scaled_at(rule: &Rule, late: Late, now: u64) -> u128 {
        late.expiry.checked_sub(now + 1).map_or(0, |time| product(time, rule.count) + u128::from(late.anchor))
    }

    /// How much of some late usage is still in its bucket.
    pub(crate) fn undrained_rounded_up(rule: &Rule, late: Late, now: u64) -> u64 {
        Self::undrained(rule, late, now).rounded_up()
    }

    /// What was in the bucket before drains first, so the late usage is whole until the level falls below it.
    fn undrained(rule: &Rule, late: Late, now: u64) -> Level {
        let (whole, part) = divide(Self::scaled_at(rule, late, now), &rule.by_period);
        let cost = late.hits[0][1];
        if whole < cost { Level { whole, part } } else { Level { whole: cost, part: 0 } }
    }

    #[inline(always)]
    fn drained_in(rule: &Rule, time: u64) -> (u64, u64) {
        divide(product(time, rule.count), &rule.by_period)
    }

    #[inline(always)]
    fn stored(section: Section) -> Result<(u64, Level), Unreadable> {
        let [written, level @ ..] = section.body else { return Err(Unreadable::Damaged) };
        match numbers(level)? {
            [whole, part] if part < section.period => Ok((time_of(*written), Level { whole, part })),
            _ => Err(Unreadable::Damaged),
        }
    }

    /// When the level, with `cost` added, has drained to `mark`; `None` if it is there already.
    #[inline(always)]
    fn drained_to(&self, rule: &Rule, cost: u64, mark: u64) -> Option<u64> {
        if self.level.rounded_up() + cost > mark { Some(self.falls_to(rule, cost, mark)) } else { None }
    }

    /// The same, for a level that is above `mark`.
    #[inline(always)]
    fn falls_to(&self, rule: &Rule, cost: u64, mark: u64) -> u64 {
        let above = Level { whole: self.level.whole + cost - mark, ..self.level };
        self.since + divide_up(above.scaled(rule.period), &rule.by_count)
    }

    #[inline(always)]
    fn store(self, rule: &Rule, level: Level, section: &mut SectionMut<impl RecordMut>) -> Standing {
        let level =
            if level.whole < rule.max_level { level } else { Level { whole: rule.max_level, part: 0 } };
        let standing = Self { level, expiry: u64::MAX, ..self }.standing(rule, &[]);
        let written = stamp(u8::from(rule.algorithm == Algorithm::LeakyBucket), self.since);
        section.set(0, [written, level.whole, level.part]);
        section.set_expiry(rule, standing.zero_at);
        standing
    }
}

impl Meter for Bucket {
    #[inline(always)]
    fn unused(_body: &[u64], now: u64) -> Self {
        Self { level: Level::default(), since: now, expiry: 0 }
    }

    #[inline(always)]
    fn read(rule: &Rule, section: Section, now: u64) -> Result<Self, Unreadable> {
        let (written, level) = Self::stored(section)?;
        let since = now.max(written);
        let drained = Self::drained_in(rule, since - written);
        Ok(Self { level: level.less(drained, rule.period), since, expiry: section.expiry })
    }

    #[inline(always)]
    fn body_len(&self, _rule: &Rule, _body: &[u64], _cost: u64) -> usize {
        3
    }

    #[inline(always)]
    fn standing(&self, rule: &Rule, _body: &[u64]) -> Standing {
        let used = self.level.rounded_up();
        if used == 0 {
            return Standing { used, zero_at: 0, more_at: 0 };
        }
        let (zero_at, more_at) = (self.falls_to(rule, 0, 0), self.falls_to(rule, 0, one_less(rule, used)));
        Standing { used, zero_at: zero_at.min(self.expiry), more_at: more_at.min(self.expiry) }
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
        self.store(rule, Level { whole: self.level.whole + cost, ..self.level }, section)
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
            self.store(rule, self.level.less((cost, 0), rule.period), section);
        }
    }

    fn withdraw(self, rule: &Rule, cost: u64, at: u64, _now: u64, section: &mut SectionMut<impl RecordMut>) {
        let drained = Self::drained_in(rule, self.since.saturating_sub(at));
        let Level { whole, part } = Level { whole: cost, part: 0 }.less(drained, rule.period);
        self.store(rule, self.level.less((whole, part), rule.period), section);
    }

    fn refund_late(self, rule: &Rule, late: Late, now: u64, section: &mut SectionMut<impl RecordMut>) {
        let Level { whole, part } = Self::undrained(rule, late, now);
        self.store(rule, self.level.less((whole, part), rule.period), section);
    }

    fn add_late(self, rule: &Rule, late: Late, now: u64, section: &mut Vec<u64>) {
        let level = self.level.plus(Self::undrained(rule, late, now), rule.period);
        self.store(rule, level, &mut SectionMut::new(section, 0));
    }
}
