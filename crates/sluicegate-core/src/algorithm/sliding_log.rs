//! The sliding log: every hit of the last period, merged by cell when the count is large.
//!
//! Body: the entries' total cost; the ring's first slot (low half) and length (high half); then a
//! ring of (time, cost) entries, oldest first. The section's expiry is the newest time + the period.

use super::arithmetic::divide;
use super::{Meter, Standing, numbers};
use crate::backlog::Late;
use crate::bounds::MAX_USAGE;
use crate::edit::Taken;
use crate::record::{RecordMut, SECTION_HEADER, Section, SectionMut, Unreadable};
use crate::rule::{EXACT_LOG, Rule};

const HEADER: usize = 2;
const ENTRY: usize = 2;

/// The live part of the ring.
#[derive(Clone, Copy)]
pub(crate) struct SlidingLog {
    total: u64,
    first: usize,
    len: usize,
    slots: usize,
    /// The newest entry's time, if there is one.
    newest: u64,
}

impl SlidingLog {
    pub(crate) const MAX_ENTRIES: usize = 256;

    /// Puts two lists of times and costs in one order. A late hit joins a neighbour in its cell. If there are too
    /// many entries, the oldest are joined, and count for as long as the newest of them.
    pub(crate) fn interleave(rule: &Rule, entries: &[[u64; 2]], late: &[[u64; 2]]) -> Vec<[u64; 2]> {
        let tagged = |list: &[[u64; 2]], is_late| list.iter().map(move |&hit| (hit, is_late)).collect();
        let mut all: Vec<([u64; 2], bool)> = [tagged(entries, false), tagged(late, true) as Vec<_>].concat();
        all.sort_by_key(|&([time, _], _)| time);
        all.dedup_by(|([time, cost], is_late), (last, was_late)| {
            let joins = (*is_late || *was_late) && *time / rule.cell == last[0] / rule.cell;
            if joins {
                (*last, *was_late) = ([*time, last[1].saturating_add(*cost).min(MAX_USAGE)], true);
            }
            joins
        });
        let excess = all.len().saturating_sub(Self::MAX_ENTRIES);
        let oldest = all.drain(..excess).fold(0, |sum: u64, ([_, cost], _)| sum.saturating_add(cost));
        let mut hits: Vec<_> = all.into_iter().map(|(hit, _)| hit).collect();
        if let Some([_, cost]) = hits.first_mut() {
            *cost = cost.saturating_add(oldest).min(MAX_USAGE);
        }
        hits
    }

    /// Where in the body the entry is that has `age` older ones before it.
    #[inline(always)]
    fn offset(&self, age: usize) -> usize {
        let slot = self.first + age;
        HEADER + ENTRY * if slot >= self.slots { slot - self.slots } else { slot }
    }

    #[inline(always)]
    fn entry(&self, body: &[u64], age: usize) -> (u64, u64) {
        let offset = self.offset(age);
        (body[offset], body[offset + 1])
    }

    /// Whether a hit joins the newest entry. It does after the clock has stepped back, too.
    #[inline(always)]
    fn joins(&self, rule: &Rule, now: u64) -> bool {
        let same_cell = || match now.saturating_sub(self.newest) {
            0 => true,
            gap => gap < rule.cell && gap <= divide(now.into(), &rule.by_cell).1,
        };
        self.len > 0 && (same_cell() || self.len >= Self::MAX_ENTRIES)
    }

    #[inline(always)]
    fn ring(&self) -> [u64; HEADER] {
        [self.total, (self.len as u64) << 32 | self.first as u64]
    }

    #[inline(always)]
    fn store(self, rule: &Rule, section: &mut SectionMut<impl RecordMut>) -> Standing {
        let standing = self.standing(rule);
        section.set(0, self.ring());
        section.set_expiry(rule, standing.zero_at);
        standing
    }

    /// Takes up to `cost` off one entry, removes the entry if that empties it, and says how much it took.
    fn reduce(&mut self, age: usize, cost: u64, section: &mut SectionMut<impl RecordMut>) -> u64 {
        let [time, held] = section.get(self.offset(age));
        if cost < held {
            section.set(self.offset(age), [time, held - cost]);
        } else {
            for newer in age + 1..self.len {
                section.set::<ENTRY>(self.offset(newer - 1), section.get(self.offset(newer)));
            }
            self.len -= 1;
        }
        self.total = self.total.saturating_sub(cost.min(held));
        cost.min(held)
    }
}

impl Meter for SlidingLog {
    #[inline(always)]
    fn unused(body_len: usize, _now: u64) -> Self {
        let slots = (body_len.saturating_sub(HEADER) / ENTRY).min(Self::MAX_ENTRIES);
        Self { total: 0, first: 0, len: 0, slots, newest: 0 }
    }

    #[inline(always)]
    fn read(rule: &Rule, section: Section, now: u64) -> Result<Self, Unreadable> {
        let [total, ring] = numbers(section.body.get(..HEADER).unwrap_or_default())?;
        let (first, len) = (ring as u32 as usize, (ring >> 32) as usize);
        let newest = section.expiry.saturating_sub(rule.period);
        let mut log = Self { total, first, len, newest, ..Self::unused(section.body.len(), now) };
        if first >= log.slots || len > log.slots {
            return Err(Unreadable::Damaged);
        }
        while log.len > 0 {
            let (time, cost) = log.entry(section.body, 0);
            if now < time.saturating_add(rule.period) {
                return Ok(log);
            }
            log.total = log.total.checked_sub(cost).ok_or(Unreadable::Damaged)?;
            log.first = if log.first + 1 == log.slots { 0 } else { log.first + 1 };
            log.len -= 1;
        }
        // The newest entry lives as long as the section.
        Err(Unreadable::Damaged)
    }

    fn body_len(&self, rule: &Rule) -> usize {
        // `consume` alone never needs more entries than the count, or than the cells that a period touches.
        let usual = rule.count.min(EXACT_LOG + 1) as usize;
        let most = if self.len < usual { usual } else { Self::MAX_ENTRIES };
        HEADER + ENTRY * (self.len + 1).next_power_of_two().min(most)
    }

    #[inline(always)]
    fn has_room(&self, rule: &Rule, _body: &[u64], now: u64) -> bool {
        self.len < self.slots || self.joins(rule, now)
    }

    fn copy(&self, from: &[u64], to: &mut [u64]) {
        to[..HEADER].copy_from_slice(&Self { first: 0, ..*self }.ring());
        for (age, entry) in to[HEADER..].chunks_exact_mut(ENTRY).take(self.len).enumerate() {
            (entry[0], entry[1]) = self.entry(from, age);
        }
    }

    #[inline(always)]
    fn standing(&self, rule: &Rule) -> Standing {
        let zero_at = if self.len == 0 { 0 } else { self.newest.saturating_add(rule.period) };
        Standing { used: self.total, zero_at }
    }

    #[inline(always)]
    fn fits_at(&self, rule: &Rule, body: &[u64], cost: u64) -> Option<u64> {
        let mut excess = (self.total + cost).checked_sub(rule.capacity).filter(|&excess| excess > 0)?;
        for age in 0..self.len {
            let (time, held) = self.entry(body, age);
            if held >= excess {
                return Some(time.saturating_add(rule.period));
            }
            excess -= held;
        }
        Some(self.newest + rule.period)
    }

    #[inline(always)]
    fn take(
        mut self,
        rule: &Rule,
        cost: u64,
        now: u64,
        section: &mut SectionMut<impl RecordMut>,
    ) -> Standing {
        let cost = cost.min(MAX_USAGE.saturating_sub(self.total));
        if self.joins(rule, now) {
            let offset = self.offset(self.len - 1);
            let [_, held] = section.get(offset);
            self.newest = self.newest.max(now);
            section.set(offset, [self.newest, held.saturating_add(cost)]);
        } else if cost > 0 {
            section.set(self.offset(self.len), [now, cost]);
            self.newest = now;
            self.len += 1;
        }
        self.total += cost;
        self.store(rule, section)
    }

    fn refund(
        mut self,
        rule: &Rule,
        mut cost: u64,
        taken: Taken,
        _: u64,
        section: &mut SectionMut<impl RecordMut>,
    ) {
        if let Some(at) = taken.at() {
            let holds_it = |&age: &usize| {
                let [time] = section.get(self.offset(age));
                time >= at && time / rule.cell == at / rule.cell
            };
            let Some(age) = (0..self.len).find(holds_it) else { return };
            self.reduce(age, cost, section);
        } else {
            while cost > 0 && self.len > 0 {
                cost -= self.reduce(self.len - 1, cost, section);
            }
        }
        [self.newest] = section.get(self.offset(self.len.saturating_sub(1)));
        self.store(rule, section);
    }

    fn add_late(self, rule: &Rule, late: Late, now: u64, section: &mut Vec<u64>) {
        let mut total = self.total;
        let counted = |&[time, cost]: &[u64; 2]| {
            let cost = if now < time + rule.period { cost.min(MAX_USAGE.saturating_sub(total)) } else { 0 };
            total += cost;
            (cost > 0).then_some([time.min(now), cost])
        };
        let hits: Vec<_> = late.hits.iter().filter_map(counted).collect();
        let body = &section[SECTION_HEADER..];
        let entries: Vec<_> = (0..self.len).map(|age| self.entry(body, age).into()).collect();
        let entries = Self::interleave(rule, &entries, &hits);
        let Some(&[newest, _]) = entries.last() else { return };
        section.splice(SECTION_HEADER + HEADER.., entries.as_flattened().iter().copied());
        let log = Self { total, first: 0, len: entries.len(), slots: entries.len(), newest };
        log.store(rule, &mut SectionMut::new(section, 0));
    }
}
