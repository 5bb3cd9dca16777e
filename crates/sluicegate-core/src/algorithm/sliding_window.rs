//! The sliding window: the current window's cost, plus a fading share of the previous one's.
//!
//! Body: the current window's start, its cost, and the previous window's cost.
//!
//! The previous window's share is rounded down. Windows begin at a key's first hit, whereas Python's `limits` aligns them
//! with the clock in memory and on Memcached.

use super::{Meter, Standing, numbers, one_less};
use crate::algorithm::{Late, Taken};
use crate::arithmetic::{divide, divide_up, product};
use crate::bounds::MAX_USAGE;
use crate::record::{RecordMut, Section, SectionMut, Unreadable};
use crate::rule::Rule;

#[derive(Clone, Copy)]
pub(crate) struct SlidingWindow {
    start: u64,
    /// Less than the period.
    elapsed: u64,
    current: u64,
    previous: u64,
}

impl SlidingWindow {
    #[inline]
    fn used(&self, rule: &Rule) -> u64 {
        self.current + divide(product(self.previous, rule.period - self.elapsed), &rule.by_period).0
    }

    /// The first instant at which the usage, which is now above `mark`, is down to it.
    #[inline]
    fn faded_to(&self, rule: &Rule, mark: u64) -> u64 {
        let (fading, share, gone_at) = match mark.checked_sub(self.current) {
            Some(share) => (self.previous, share, self.start + rule.period),
            None => (self.current, mark, self.start + 2 * rule.period),
        };
        // floor(fading * left / period) <= share  <=>  left < (share + 1) * period / fading
        gone_at - (divide_up(product(share + 1, rule.period), fading) - 1)
    }

    #[inline]
    fn store(self, rule: &Rule, section: &mut SectionMut<impl RecordMut>) -> Standing {
        let standing = self.standing(rule, &[]);
        section.set(0, [self.start, self.current, self.previous]);
        section.set_expiry(rule, standing.zero_at);
        standing
    }
}

impl Meter for SlidingWindow {
    #[inline]
    fn unused(_body: &[u64], now: u64) -> Self {
        Self { start: now, elapsed: 0, current: 0, previous: 0 }
    }

    #[inline]
    fn read(rule: &Rule, section: Section, now: u64) -> Result<Self, Unreadable> {
        let [start, current, previous] = numbers(section.body)?;
        let elapsed = now.saturating_sub(start);
        match elapsed.checked_sub(rule.period) {
            None => Ok(Self { start, elapsed, current, previous }),
            Some(elapsed) if elapsed < rule.period => {
                Ok(Self { start: start + rule.period, elapsed, current: 0, previous: current })
            }
            // A section expires before its second window ends.
            Some(_) => Err(Unreadable::Damaged),
        }
    }

    #[inline]
    fn body_len(&self, _rule: &Rule, _body: &[u64], _cost: u64) -> usize {
        3
    }

    #[inline]
    fn standing(&self, rule: &Rule, _body: &[u64]) -> Standing {
        let used = self.used(rule);
        let at = |mark| if used == 0 { 0 } else { self.faded_to(rule, mark) };
        Standing { used, zero_at: at(0), more_at: at(one_less(rule, used)) }
    }

    #[inline]
    fn fits_at(&self, rule: &Rule, _body: &[u64], cost: u64) -> Option<u64> {
        (self.used(rule) + cost > rule.capacity).then(|| self.faded_to(rule, rule.capacity - cost))
    }

    #[inline]
    fn take(self, rule: &Rule, cost: u64, _now: u64, section: &mut SectionMut<impl RecordMut>) -> Standing {
        let excess = (self.used(rule) + cost).saturating_sub(MAX_USAGE);
        Self { current: (self.current + cost).saturating_sub(excess), ..self }.store(rule, section)
    }

    fn refund(
        mut self,
        rule: &Rule,
        cost: u64,
        taken: Taken,
        _now: u64,
        section: &mut SectionMut<impl RecordMut>,
    ) {
        let window = match taken.at() {
            None => &mut self.current,
            Some(at) if (self.start..self.start + rule.period).contains(&at) => &mut self.current,
            Some(at) if (self.start.saturating_sub(rule.period)..self.start).contains(&at) => {
                &mut self.previous
            }
            Some(_) => return,
        };
        *window = window.saturating_sub(cost);
        self.store(rule, section);
    }

    /// The late usage has windows of its own. Where they differ from the store's, it is put so that it weighs no less.
    fn add_late(mut self, rule: &Rule, late: Late, now: u64, section: &mut Vec<u64>) {
        let (start, cost) = (late.anchor.min(now), late.hits[0][1]);
        let is_current = now < start + rule.period;
        if now >= start + 2 * rule.period {
            return;
        }
        if self.current + self.previous == 0 || is_current && self.previous == 0 && start < self.start {
            self.start = if is_current { start } else { start + rule.period };
            self.elapsed = now - self.start;
        }
        let room = MAX_USAGE.saturating_sub(self.current + self.previous);
        let window = if start + rule.period <= self.start { &mut self.previous } else { &mut self.current };
        *window += cost.min(room);
        self.store(rule, &mut SectionMut::new(section, 0));
    }
}
