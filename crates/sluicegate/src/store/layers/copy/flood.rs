//! Cached refusals. A key that keeps being refused is refused from the copy, which is checked against the store every few
//! tens of milliseconds. The copy never admits a call this way.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use arrayvec::ArrayVec;
use sluicegate_core::bounds::{MAX_ITEMS, MILLISECOND, SECOND};
use sluicegate_core::decide::assess;
use sluicegate_core::record::{self, Record};
use sluicegate_core::{Ask, Mode, Outcome, Reason, group};

use super::LocalCopy;
use super::cache::Locked;
use super::record_entry::RecordEntry;
use super::streak::Streak;
use crate::model::identity::Id;
use crate::store::backend::{Decided, Item, TableFailure};

/// No refusal goes by what the store said longer ago than this.
const MAX_AGE: u64 = 50 * MILLISECOND;
/// At this age one call goes to the store, while the others are still refused here.
const RECHECK_AGE: u64 = 30 * MILLISECOND;
/// After a refusal, a process looks in the copy before each call for this long.
const WATCH_FOR: u64 = SECOND;

/// Spares the calls of a process that is refusing nobody a look in the copy.
#[derive(Default)]
pub(super) struct FloodWatch {
    last_refusal: AtomicU64,
}

impl FloodWatch {
    pub(super) fn note_refusal(&self, now: u64) {
        // Threads that all wrote this each time would fight over its cache line.
        if now.abs_diff(self.last_refusal.load(Relaxed)) > WATCH_FOR / 2 {
            self.last_refusal.store(now, Relaxed);
        }
    }

    fn is_on(&self, now: u64) -> bool {
        now.abs_diff(self.last_refusal.load(Relaxed)) < WATCH_FOR
    }
}

impl LocalCopy {
    /// Whether calls may be answered without the store while it works. A manual clock's tests expect each to be exact.
    pub(super) fn may_spare_store(&self) -> bool {
        self.store.is_remote() && !self.clock.is_manual()
    }

    /// The refusal that the store is sure to give, unless another machine has just changed one of the records.
    ///
    /// A refusal that would start a block goes to the store, and so does a call with a shadow limit beside others.
    pub(super) fn cached_refusal(&self, mode: Mode, items: &[Item]) -> Option<Decided> {
        let now = self.clock.now();
        // The store counts an item that is decided apart even when the others are refused.
        let is_cacheable = matches!(mode, Mode::Consume | Mode::Reserve(_))
            && (items.len() == 1 || items.iter().all(|item| !item.apart));
        if !is_cacheable || !self.flood_watch.is_on(now) {
            return None;
        }
        let refuse = |mut locked: Locked| refusal_in(&mut locked, mode, items);
        let decided = match items {
            [item] => self.cache.with(item.id, refuse),
            _ => self.cache.with_all(items.iter().map(|item| item.id), refuse),
        };
        decided.ok().flatten().inspect(|_| self.flood_watch.note_refusal(now))
    }

    /// Has the key's next calls go to the store, so that none overtakes an edit which is on its way there.
    pub(super) fn end_streak(&self, id: Id) {
        if self.flood_watch.is_on(self.clock.now()) {
            let _ =
                self.cache.with(id, |mut locked| RecordEntry::set_streak(&mut locked, 0, Streak::default()));
        }
    }
}

fn refusal_in(locked: &mut Locked, mode: Mode, items: &[Item]) -> Result<Option<Decided>, TableFailure> {
    let mut seen = ArrayVec::<_, MAX_ITEMS>::new();
    for index in 0..items.len() {
        match RecordEntry::glance(locked, index)? {
            Some(it) if it.has_more || it.age(locked.now) >= MAX_AGE => return Ok(None),
            glance => seen.push(glance),
        }
    }
    let flooded = |(index, glance): (usize, &Option<_>)| Some((index, (*glance)?));
    let Some((first, flooded)) =
        seen.iter().enumerate().filter_map(flooded).find(|(_, it)| it.streak.is_flood())
    else {
        return Ok(None);
    };
    let now = flooded.freshness.store_time(locked.now);
    let mut verdicts = ArrayVec::<_, MAX_ITEMS>::new();
    for (item, glance) in items.iter().zip(&seen) {
        let record = Record::new(glance.map_or(record::EMPTY, |glance| glance.record))?;
        verdicts.push(assess(item.rules, record, Ask { mode, cost: item.cost, now })?);
    }
    group::all_or_nothing(&mut verdicts, |_| false);
    // The store read its clock at some moment of the round trip, so its time may be that much ahead of `now`.
    let Outcome { reason, retry_after, .. } = verdicts[first].outcome;
    let is_certain = matches!(reason, Reason::Limited | Reason::Blocked)
        && retry_after > flooded.streak.round_trip
        || reason == Reason::TooLarge;
    if !is_certain || verdicts.iter().any(|verdict| verdict.writes()) {
        return Ok(None);
    }
    if flooded.age(locked.now) >= RECHECK_AGE && !flooded.streak.is_being_rechecked {
        let streak = Streak { is_being_rechecked: true, ..flooded.streak };
        drop(seen);
        return RecordEntry::set_streak(locked, first, streak).map(|()| None);
    }
    let outcomes: ArrayVec<_, MAX_ITEMS> = verdicts.iter().map(|verdict| verdict.outcome).collect();
    Ok(Some(Decided::among(items, &outcomes)))
}
