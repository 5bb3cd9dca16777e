//! The fixed window, which begins at the first hit or follows a calendar.
//!
//! Body: the window's start, and the cost taken in it. The section's expiry is the window's end.

use super::{Meter, Standing, numbers};
use crate::algorithm::{Late, Taken};
use crate::bounds::MAX_USAGE;
use crate::record::{RecordMut, Section, SectionMut, Unreadable};
use crate::rule::Rule;

#[derive(Clone, Copy)]
pub(crate) struct FixedWindow {
    start: u64,
    /// 0 while there is no window.
    end: u64,
    used: u64,
}

impl FixedWindow {
    fn begin(rule: &Rule, now: u64) -> Self {
        let aligned = rule.calendar.as_ref().and_then(|calendar| calendar.window(rule.period, now));
        let (start, end) = aligned.unwrap_or((now, now + rule.period));
        Self { start, end, used: 0 }
    }

    #[inline(always)]
    fn store(self, rule: &Rule, used: u64, section: &mut SectionMut<impl RecordMut>) -> Standing {
        let end = if used == 0 { 0 } else { self.end };
        let standing = Standing { used: used.min(MAX_USAGE), zero_at: end, more_at: end };
        section.set(0, [self.start, standing.used]);
        section.set_expiry(rule, standing.zero_at);
        standing
    }
}

impl Meter for FixedWindow {
    #[inline(always)]
    fn unused(_body: &[u64], now: u64) -> Self {
        Self { start: now, end: 0, used: 0 }
    }

    #[inline(always)]
    fn read(_rule: &Rule, section: Section, _now: u64) -> Result<Self, Unreadable> {
        let [start, used] = numbers(section.body)?;
        Ok(Self { start, end: section.expiry, used })
    }

    #[inline(always)]
    fn body_len(&self, _rule: &Rule, _body: &[u64], _cost: u64) -> usize {
        2
    }

    #[inline(always)]
    fn standing(&self, _rule: &Rule, _body: &[u64]) -> Standing {
        Standing { used: self.used, zero_at: self.end, more_at: self.end }
    }

    #[inline(always)]
    fn fits_at(&self, rule: &Rule, _body: &[u64], cost: u64) -> Option<u64> {
        (self.used + cost > rule.capacity).then_some(self.end)
    }

    #[inline(always)]
    fn take(self, rule: &Rule, cost: u64, now: u64, section: &mut SectionMut<impl RecordMut>) -> Standing {
        let window = if self.end == 0 { Self::begin(rule, now) } else { self };
        window.store(rule, window.used + cost, section)
    }

    fn refund(
        self,
        rule: &Rule,
        cost: u64,
        taken: Taken,
        _now: u64,
        section: &mut SectionMut<impl RecordMut>,
    ) {
        if taken.at().is_none_or(|at| (self.start..self.end).contains(&at)) {
            self.store(rule, self.used.saturating_sub(cost), section);
        }
    }

    /// A running window keeps its end. Its start moves back, so that a refund finds the late usage in it.
    fn add_late(self, rule: &Rule, late: Late, now: u64, section: &mut Vec<u64>) {
        let end = if self.end == 0 { late.expiry } else { self.end };
        let window = Self { start: self.start.min(late.anchor).min(now), end, ..self };
        window.store(rule, self.used + late.hits[0][1], &mut SectionMut::new(section, 0));
    }
}
