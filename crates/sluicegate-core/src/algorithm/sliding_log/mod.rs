//! The sliding log: every hit of the last period, merged by cell when the count is large.
//!
//! The body is a header, then a ring of entries, oldest first. The section's expiry is the newest time + the period.

mod packing;

use self::packing::{Entry, MAX_ENTRIES, Packing, Ring};
use super::{Meter, Standing};
use crate::algorithm::{Late, Taken};
use crate::arithmetic::divide;
use crate::bounds::MAX_USAGE;
use crate::record::{RecordMut, SECTION_HEADER, Section, SectionMut, Unreadable};
use crate::rule::{EXACT_LOG, Rule};

/// With this much, a log that can't grow can always [join](SlidingLog::squeezed) its entries to free a slot.
const MIN_SLOTS: usize = 2;
const MIN_BODY: usize = 3;
const SLOT_COUNTS: [usize; 5] = [MIN_SLOTS, 4, 16, 48, 128];

/// The live part of the ring.
#[derive(Clone, Copy)]
pub(crate) struct SlidingLog {
    ring: Ring,
    packing: Packing,
    slots: usize,
    /// The newest entry's time, if there is one.
    newest: u64,
}

impl SlidingLog {
    pub(crate) const MAX_ENTRIES: usize = MAX_ENTRIES;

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

    /// A body of the same length that has room for a hit of `cost`, or `None` if it is too short for that.
    ///
    /// A joined entry has the later time, so the log errs only towards refusing, and by no more than its oldest entry's
    /// cost. That is why the neighbours with the least cost are joined first.
    pub(crate) fn squeezed(&self, rule: &Rule, body: &[u64], cost: u64) -> Option<Vec<u64>> {
        let mut entries: Vec<_> = self.entries(body).collect();
        loop {
            let packing = packing_for(rule, entries.iter().copied(), cost);
            if entries.len() < packing.slots(body.len()) {
                let mut squeezed = vec![0; body.len()];
                write(packing, self.ring.total, self.newest, entries.into_iter(), &mut squeezed);
                return Some(squeezed);
            }
            let joined_cost = |&older: &usize| entries[older][1].saturating_add(entries[older + 1][1]);
            let older = (0..entries.len().checked_sub(1)?).min_by_key(joined_cost)?;
            let [_, cost] = entries.remove(older);
            entries[older][1] = entries[older][1].saturating_add(cost);
        }
    }

    /// The slot of the entry that has `age` older ones before it.
    #[inline(always)]
    fn slot(&self, age: usize) -> usize {
        let slot = self.ring.first + age;
        if slot >= self.slots { slot - self.slots } else { slot }
    }

    #[inline(always)]
    fn entry(&self, body: &[u64], age: usize) -> Entry {
        self.packing.entry(body, self.slot(age), self.newest)
    }

    #[inline(always)]
    fn set_entry(&self, age: usize, entry: Entry, section: &mut SectionMut<impl RecordMut>) {
        self.packing.set_entry(self.slot(age), entry, section);
    }

    fn entries(&self, body: &[u64]) -> impl Iterator<Item = Entry> {
        (0..self.ring.len).map(move |age| self.entry(body, age))
    }

    /// Whether a hit joins the newest entry. It does after the clock has stepped back, too.
    ///
    /// A joined entry is dated by its latest hit. Once the log has `MAX_ENTRIES` entries, every hit joins the newest.
    #[inline(always)]
    fn joins(&self, rule: &Rule, now: u64) -> bool {
        let gap = now.saturating_sub(self.newest);
        let is_same_cell = gap == 0 || gap < rule.cell && gap <= divide(now.into(), &rule.by_cell).1;
        self.ring.len > 0 && (is_same_cell || self.ring.len >= MAX_ENTRIES)
    }

    #[inline(always)]
    fn store(self, rule: &Rule, section: &mut SectionMut<impl RecordMut>) -> Standing {
        let standing = self.standing(rule, section.body());
        self.packing.set_ring(self.ring, section);
        section.set_expiry(rule, standing.zero_at);
        standing
    }

    /// Takes up to `cost` off one entry, removes the entry if that empties it, and says how much it took.
    fn reduce(&mut self, age: usize, cost: u64, section: &mut SectionMut<impl RecordMut>) -> u64 {
        let [time, held] = self.entry(section.body(), age);
        if cost < held {
            self.set_entry(age, [time, held - cost], section);
        } else {
            for newer in age + 1..self.ring.len {
                self.set_entry(newer - 1, self.entry(section.body(), newer), section);
            }
            self.ring.len -= 1;
        }
        self.ring.total = self.ring.total.saturating_sub(cost.min(held));
        cost.min(held)
    }
}

/// The narrowest packing that holds the entries, even if a hit of `cost` joins the newest.
fn packing_for(rule: &Rule, entries: impl Iterator<Item = Entry>, cost: u64) -> Packing {
    let (largest, newest) = entries.fold((0, 0), |(largest, _), [_, cost]| (cost.max(largest), cost));
    Packing::narrowest(rule.period, largest.max(newest.saturating_add(cost)))
}

/// Fills a body that has room for the entries.
fn write(packing: Packing, total: u64, newest: u64, entries: impl Iterator<Item = Entry>, body: &mut [u64]) {
    let (mut section, mut len) = (SectionMut::of_body(body), 0);
    for [time, cost] in entries {
        // Entries are further apart than a period only if the clock has stepped back.
        packing.set_entry(len, [time.max(packing.earliest(newest)), cost], &mut section);
        len += 1;
    }
    packing.set_ring(Ring { total, first: 0, len }, &mut section);
}

impl Meter for SlidingLog {
    #[inline(always)]
    fn unused(body: &[u64], _now: u64) -> Self {
        let (packing, slots) = Packing::of(body).map_or((Packing::Wide, 0), |it| (it, it.slots(body.len())));
        Self { ring: Ring { total: 0, first: 0, len: 0 }, packing, slots, newest: 0 }
    }

    #[inline(always)]
    fn read(rule: &Rule, section: Section, now: u64) -> Result<Self, Unreadable> {
        let mut log = Self::unused(section.body, now);
        (log.ring, log.newest) =
            (log.packing.ring(section.body)?, section.expiry.saturating_sub(rule.period));
        if log.ring.first >= log.slots || log.ring.len > log.slots {
            return Err(Unreadable::Damaged);
        }
        while log.ring.len > 0 {
            let [time, cost] = log.packing.entry(section.body, log.ring.first, log.newest);
            if now < time.saturating_add(rule.period) {
                return Ok(log);
            }
            let total = log.ring.total.checked_sub(cost).ok_or(Unreadable::Damaged)?;
            log.ring = Ring { total, first: log.slot(1), len: log.ring.len - 1 };
        }
        // The newest entry lives as long as the section.
        Err(Unreadable::Damaged)
    }

    fn body_len(&self, rule: &Rule, body: &[u64], cost: u64) -> usize {
        // `consume` alone never needs more entries than the count, or than the cells that a period touches.
        let usual = rule.count.min(EXACT_LOG + 1) as usize;
        let most = if self.ring.len < usual { usual } else { MAX_ENTRIES };
        // Moving a record takes as long as dozens of hits, so a log grows in a few large steps.
        let slots = SLOT_COUNTS.into_iter().find(|&slots| slots > self.ring.len).unwrap_or(most).min(most);
        packing_for(rule, self.entries(body), cost).body_len(slots).max(MIN_BODY)
    }

    #[inline(always)]
    fn has_room(&self, rule: &Rule, body: &[u64], cost: u64, now: u64) -> bool {
        // A log that is wide for no reason is repacked by its next hit.
        if self.packing == Packing::Wide
            && Packing::narrowest(rule.period, self.ring.total + cost) != Packing::Wide
        {
            return false;
        }
        if self.joins(rule, now) {
            self.entry(body, self.ring.len - 1)[1].saturating_add(cost) <= self.packing.max_cost()
        } else {
            self.ring.len < self.slots && cost <= self.packing.max_cost()
        }
    }

    fn copy(&self, rule: &Rule, from: &[u64], cost: u64, to: &mut [u64]) {
        write(
            packing_for(rule, self.entries(from), cost),
            self.ring.total,
            self.newest,
            self.entries(from),
            to,
        );
    }

    #[inline(always)]
    fn standing(&self, rule: &Rule, body: &[u64]) -> Standing {
        let used = self.ring.total;
        if self.ring.len == 0 {
            return Standing { used, zero_at: 0, more_at: 0 };
        }
        // Unless the log is over its limit, there is more room when the oldest entry expires.
        let more_at = match self.entry(body, 0) {
            [time, held] if held > 0 && used <= rule.capacity => time.saturating_add(rule.period),
            _ => self.fits_at(rule, body, rule.capacity.saturating_sub(used) + 1).unwrap_or(0),
        };
        Standing { used, zero_at: self.newest.saturating_add(rule.period), more_at }
    }

    #[inline(always)]
    fn fits_at(&self, rule: &Rule, body: &[u64], cost: u64) -> Option<u64> {
        let mut excess = (self.ring.total + cost).checked_sub(rule.capacity).filter(|&excess| excess > 0)?;
        for age in 0..self.ring.len {
            let [time, held] = self.entry(body, age);
            if held >= excess {
                return Some(time.saturating_add(rule.period));
            }
            excess -= held;
        }
        Some(self.newest.saturating_add(rule.period))
    }

    #[inline(always)]
    fn take(
        mut self,
        rule: &Rule,
        cost: u64,
        now: u64,
        section: &mut SectionMut<impl RecordMut>,
    ) -> Standing {
        let cost = cost.min(MAX_USAGE.saturating_sub(self.ring.total));
        if self.joins(rule, now) {
            let [_, held] = self.entry(section.body(), self.ring.len - 1);
            self.newest = self.newest.max(now);
            self.set_entry(self.ring.len - 1, [self.newest, held.saturating_add(cost)], section);
        } else if cost > 0 {
            self.set_entry(self.ring.len, [now, cost], section);
            self.newest = now;
            self.ring.len += 1;
        }
        self.ring.total += cost;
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
            let holds_it = |[time, _]: Entry| time >= at && time / rule.cell == at / rule.cell;
            let Some(age) = self.entries(section.body()).position(holds_it) else { return };
            self.reduce(age, cost, section);
        } else {
            while cost > 0 && self.ring.len > 0 {
                cost -= self.reduce(self.ring.len - 1, cost, section);
            }
        }
        [self.newest, _] = self.entry(section.body(), self.ring.len.saturating_sub(1));
        self.store(rule, section);
    }

    fn add_late(self, rule: &Rule, late: Late, now: u64, section: &mut Vec<u64>) {
        let mut total = self.ring.total;
        let counted = |&[time, cost]: &Entry| {
            let cost = if now < time + rule.period { cost.min(MAX_USAGE.saturating_sub(total)) } else { 0 };
            total += cost;
            (cost > 0).then_some([time.min(now), cost])
        };
        let hits: Vec<_> = late.hits.iter().filter_map(counted).collect();
        let entries: Vec<_> = self.entries(&section[SECTION_HEADER..]).collect();
        let entries = Self::interleave(rule, &entries, &hits);
        let Some(&[newest, _]) = entries.last() else { return };
        let packing = packing_for(rule, entries.iter().copied(), 0);
        section.truncate(SECTION_HEADER);
        section.resize(SECTION_HEADER + packing.body_len(entries.len()), 0);
        write(packing, total, newest, entries.into_iter(), &mut section[SECTION_HEADER..]);
        SectionMut::new(section, 0).set_expiry(rule, newest.saturating_add(rule.period));
    }
}
