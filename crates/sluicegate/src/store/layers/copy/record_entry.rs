//! The copy's entry for one record. `docs/internals/formats.md` has its layout.

use std::sync::Arc;

use sluicegate_core::Rule;
use sluicegate_core::backlog::{Backlog, Receipt};
use sluicegate_core::bounds::MAX_TIME;
use sluicegate_core::edit::{self, Taken};
use sluicegate_core::record::{self, Record};

use super::cache::Locked;
use super::freshness::Freshness;
use super::glance::Glance;
use super::priority::{EVICTED_IN_AN_OUTAGE, IMPORTANT, SPENT, share_used};
use super::streak::Streak;
use crate::runtime::clock::Clock;
use crate::store::backend::{Content, Snapshot, TableFailure};
use crate::store::local::table::cache::{PINNED, Retention};

const MAX_DOUBTS: usize = 1024;
/// The freshness, the share that is used with the streak, and the record's length.
const HEADER: usize = 5;

pub(super) struct RecordEntry {
    pub(super) freshness: Freshness,
    used: u8,
    /// The store's record as it was last seen, with all that has been counted here since.
    pub(super) record: Vec<u64>,
    /// A backlog that may have reached the store, with its sequence number. It stays as it is until that is confirmed.
    sealed: Option<(Backlog, u64)>,
    /// The changes since.
    open: Backlog,
    doubts: Vec<CallInDoubt>,
    last_sequence: u64,
    owner: u64,
}

/// A call that was admitted here after its request timed out, so that the store may count it by itself.
struct CallInDoubt {
    at: u64,
    /// What has not been refunded.
    cost: u64,
    expiry: u64,
    /// Whether the store's late reply may still come, and say what became of the request.
    is_awaited: bool,
}

impl CallInDoubt {
    const NOT_AWAITED: u64 = 1 << 63;

    fn from_words([at, cost, expiry]: [u64; 3]) -> Self {
        Self { at: at & !Self::NOT_AWAITED, cost, expiry, is_awaited: at & Self::NOT_AWAITED == 0 }
    }

    fn words(&self) -> [u64; 3] {
        [if self.is_awaited { self.at } else { self.at | Self::NOT_AWAITED }, self.cost, self.expiry]
    }
}

impl RecordEntry {
    pub(super) fn glance<'a>(locked: &'a Locked, index: usize) -> Result<Option<Glance<'a>>, TableFailure> {
        locked.values.get(index)?.map(|value| Glance::at(value).ok_or(TableFailure::Damaged)).transpose()
    }

    /// Whether an entry has a backlog or calls in doubt, without reading all of it.
    pub(super) fn has_more_than_a_record(locked: &Locked, index: usize) -> Result<bool, TableFailure> {
        Ok(Self::glance(locked, index)?.is_some_and(|glance| glance.has_more))
    }

    /// Does nothing if there is no entry.
    pub(super) fn set_streak(locked: &mut Locked, index: usize, streak: Streak) -> Result<(), TableFailure> {
        locked.values.update(index, HEADER - 2, &|word| word & u64::from(u8::MAX) | streak.word())
    }

    /// [`load`](Self::load), [`observe`](Self::observe) and [`save`](Self::save), with the record copied only once in
    /// the usual case. Anything but a refusal ends the key's streak.
    pub(super) fn note(
        locked: &mut Locked,
        index: usize,
        (snapshot, asked_at): (&Snapshot, u64),
        rules: &[Rule],
        is_refusal: bool,
    ) -> Result<(), TableFailure> {
        let Content::Record(words) = &snapshot.content else { return Ok(()) };
        if Self::has_more_than_a_record(locked, index)? {
            let mut entry = Self::load(locked, index)?;
            entry.observe(snapshot, asked_at, locked.now);
            return entry.save(locked, index, rules);
        }
        let old = locked.values.get(index)?.and_then(<[u64]>::first_chunk::<HEADER>);
        let [version, seen_at, skew, used, _] = old.copied().unwrap_or_default();
        let (mut freshness, record) = (Freshness::from_words([version, seen_at, skew]), Record::new(words)?);
        let (expiry, gap) = (record.expiry()?, freshness.age(locked.now));
        if old.is_none() && expiry <= snapshot.now || !freshness.advance(snapshot, asked_at, locked.now) {
            return Ok(());
        }
        let streak = Streak::from_word(used).extended(gap, locked.now.saturating_sub(asked_at));
        let streak = if is_refusal { streak.word() } else { 0 };
        let used = share_used(rules, record, snapshot.now).unwrap_or(used as u8);
        let priority = if record.block_end() > snapshot.now { IMPORTANT } else { used };
        let retention = Retention::new(freshness.keep_until(expiry, locked.now), priority);
        locked.values.put(
            index,
            &[&freshness.words(), &[streak | u64::from(used), words.len() as u64], words],
            retention,
        )
    }

    pub(super) fn load(locked: &Locked, index: usize) -> Result<Self, TableFailure> {
        let mut entry = Self {
            freshness: Freshness::default(),
            used: 0,
            record: record::EMPTY.to_vec(),
            sealed: None,
            open: Backlog::default(),
            doubts: Vec::new(),
            last_sequence: 0,
            owner: locked.owner,
        };
        if let Some(value) = locked.values.get(index)? {
            entry.read(value).ok_or(TableFailure::Damaged)?;
            entry.forget_expired(entry.freshness.store_time(locked.now));
        }
        Ok(entry)
    }

    /// Without `rules`, the entry's priority stays as it was.
    pub(super) fn save(&self, locked: &mut Locked, index: usize, rules: &[Rule]) -> Result<(), TableFailure> {
        let (record, now) = (Record::new(&self.record)?, self.freshness.store_time(locked.now));
        let used = share_used(rules, record, now).unwrap_or(self.used);
        let expiry = self.doubts.iter().map(|doubt| doubt.expiry).fold(record.expiry()?, u64::max);
        if expiry <= now && !self.has_backlog() && locked.values.get(index)?.is_none() {
            return Ok(());
        }
        let is_important = record.block_end() > now || !self.doubts.is_empty();
        let expiry =
            self.freshness.keep_until(expiry, locked.now).max(self.owes_until(locked.now).unwrap_or(0));
        let retention = match self.has_backlog() {
            true => Retention {
                expiry,
                priority: PINNED,
                evicts_up_to: EVICTED_IN_AN_OUTAGE,
                is_urgent: is_important,
            },
            false => Retention::new(expiry, if is_important { IMPORTANT } else { used }),
        };
        let header = [used.into(), self.record.len() as u64];
        locked.values.put(index, &[&self.freshness.words(), &header, &self.record, &self.rest()], retention)
    }

    /// Until when, by this machine's clock, it has something to send, or may have after a late reply.
    pub(super) fn owes_until(&self, now: u64) -> Option<u64> {
        let awaited = self.doubts.iter().filter(|doubt| doubt.is_awaited).map(|doubt| doubt.expiry);
        let sealed = self.sealed.iter().map(|(backlog, _)| backlog.expiry());
        let expiry = sealed.chain(awaited).fold(self.open.expiry(), u64::max);
        self.has_backlog().then(|| self.freshness.keep_until(expiry, now))
    }

    /// Starts from a newer state of the store's record, and adds again what that hasn't received.
    pub(super) fn observe(&mut self, snapshot: &Snapshot, asked_at: u64, now: u64) {
        let Content::Record(words) = &snapshot.content else { return };
        let (mut record, mut freshness) = (words.to_vec(), self.freshness);
        if !freshness.advance(snapshot, asked_at, now) {
            return;
        }
        // A receipt for the sealed backlog may be in the record before its sender has been told.
        let sealed = self.sealed.iter().map(|(backlog, sequence)| (backlog, Some(*sequence)));
        let is_sound = sealed.chain([(&self.open, None)]).all(|(backlog, sequence)| {
            let receipt = sequence.map(|sequence| Receipt { sender: self.owner, sequence });
            backlog.merge_into(&mut record, receipt, freshness.store_time(now)).is_ok()
        });
        if is_sound {
            (self.record, self.freshness) = (record, freshness);
        }
    }

    /// Notes changes that the record here has already.
    pub(super) fn owe(&mut self, backlog: Backlog) {
        self.open.append(backlog);
    }

    /// Makes changes in the record here, and notes them.
    pub(super) fn apply(&mut self, backlog: Backlog, now: u64) -> Result<(), TableFailure> {
        backlog.merge_into(&mut self.record, None, now)?;
        self.owe(backlog);
        Ok(())
    }

    /// The backlog to send next. It is the same until it is [confirmed](Self::confirm).
    pub(super) fn seal(&mut self) -> Option<(Arc<Backlog>, Receipt)> {
        if self.sealed.is_none() && !self.open.is_empty() {
            // A time, so that it goes on growing after an entry has been evicted.
            self.last_sequence = Clock::Wall.now().max(self.last_sequence + 1);
            self.sealed = Some((std::mem::take(&mut self.open), self.last_sequence));
        }
        let (backlog, sequence) = self.sealed.clone()?;
        Some((Arc::new(backlog), Receipt { sender: self.owner, sequence }))
    }

    pub(super) fn confirm(&mut self, receipt: Receipt) {
        self.sealed.take_if(|(_, sequence)| *sequence == receipt.sequence);
    }

    pub(super) fn add_doubt(&mut self, at: u64, cost: u64, expiry: u64) {
        self.doubts.drain(..self.doubts.len().saturating_sub(MAX_DOUBTS - 1));
        self.doubts.push(CallInDoubt { at, cost, expiry, is_awaited: true });
    }

    pub(super) fn awaits_late_reply(&self) -> bool {
        self.doubts.iter().any(|doubt| doubt.is_awaited)
    }

    /// Stops waiting for the late reply to the calls that were made `at` that time, or else to any.
    pub(super) fn give_up_on_late_reply(&mut self, at: Option<u64>) {
        for doubt in self.doubts.iter_mut().filter(|doubt| at.is_none_or(|at| doubt.at == at)) {
            doubt.is_awaited = false;
        }
    }

    /// Takes up to `cost` off the calls in doubt: those made `at` that time, or else the newest. Says how much it took.
    pub(super) fn take_from_doubts(&mut self, cost: u64, at: Option<u64>) -> u64 {
        let mut rest = cost;
        for doubt in self.doubts.iter_mut().rev().filter(|doubt| at.is_none_or(|at| doubt.at == at)) {
            let part = rest.min(doubt.cost);
            (doubt.cost, rest) = (doubt.cost - part, rest - part);
        }
        self.doubts.retain(|doubt| doubt.cost > 0);
        cost - rest
    }

    /// Refunds `cost` in the record here. The store is owed a refund of `owed`, unless that cancels unsent usage.
    pub(super) fn refund(
        &mut self,
        rules: &[Rule],
        cost: u64,
        owed: u64,
        taken: Taken,
        now: u64,
    ) -> Result<(), TableFailure> {
        self.open.refund(rules, Record::new(&self.record)?, owed, taken, now)?;
        Ok(edit::refund(rules, &mut self.record, cost, taken, now)?)
    }

    /// Forgets what a pardon in the store has made void: the block or, after a reset, everything.
    pub(super) fn pardon(&mut self, is_reset: bool) -> Result<(), TableFailure> {
        if is_reset {
            (self.record, self.sealed, self.open, self.doubts) =
                (record::EMPTY.to_vec(), None, Backlog::default(), Vec::new());
        }
        self.sealed
            .iter_mut()
            .map(|(backlog, _)| backlog)
            .chain([&mut self.open])
            .for_each(Backlog::lift_block);
        Ok(edit::block(&mut self.record, 0, 0)?)
    }

    fn has_backlog(&self) -> bool {
        self.sealed.is_some() || !self.open.is_empty() || self.awaits_late_reply()
    }

    fn forget_expired(&mut self, now: u64) {
        self.sealed.take_if(|(backlog, _)| backlog.expiry() <= now);
        self.open.forget_expired(now);
        self.doubts.retain(|doubt| doubt.expiry > now);
    }

    /// What follows the record.
    fn rest(&self) -> Vec<u64> {
        if !self.has_backlog() && self.doubts.is_empty() {
            return Vec::new();
        }
        let mut words = vec![self.owner, self.last_sequence, 0, 0];
        for (place, backlog) in [(2, self.sealed.as_ref().map(|sealed| &sealed.0)), (3, Some(&self.open))] {
            let start = words.len();
            backlog.filter(|backlog| !backlog.is_empty()).inspect(|backlog| backlog.write(&mut words));
            words[place] = (words.len() - start) as u64;
        }
        words.extend(self.doubts.iter().flat_map(CallInDoubt::words));
        words
    }

    fn read(&mut self, value: &[u64]) -> Option<()> {
        let (&[version, seen_at, skew, used, record_len], rest) = value.split_first_chunk()?;
        let (record, rest) = rest.split_at_checked(record_len as usize)?;
        Record::new(record).ok()?.expiry().ok()?;
        (self.freshness, self.used) =
            (Freshness::from_words([version, seen_at, skew]), (used as u8).min(SPENT));
        self.record = record.to_vec();
        match rest.split_first_chunk() {
            Some((&[owner, sequence, sealed_len, open_len], rest))
                if owner == self.owner && sequence <= MAX_TIME =>
            {
                let (sealed, rest) = rest.split_at_checked(sealed_len as usize)?;
                let (open, doubts) = rest.split_at_checked(open_len as usize)?;
                let backlog =
                    |words: &[u64]| (!words.is_empty()).then(|| Backlog::read(words)).transpose().ok();
                self.sealed = backlog(sealed)?.map(|backlog| (backlog, sequence));
                (self.open, self.last_sequence) = (backlog(open)?.unwrap_or_default(), sequence);
                self.doubts = doubts.as_chunks().0.iter().copied().map(CallInDoubt::from_words).collect();
            }
            // A forked child knows what its parent counted, and leaves the sending to the parent.
            _ => {}
        }
        Some(())
    }
}
