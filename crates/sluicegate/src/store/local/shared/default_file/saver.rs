//! When the default store's records are saved, and by which of its processes.
//!
//! Calls pay nothing for this. Each leaves its time in its shard's latch anyway, and a sum of those times shows whether
//! anything may have changed.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use sluicegate_core::bounds::{MILLISECOND, SECOND};

use super::super::attachment::Attachment;
use super::SavedRecords;
use crate::model::identity::Name;
use crate::runtime::clock::Clock;
use crate::store::backend::TableFailure;
use crate::store::local::table::{Host, SaveState};

/// The pause after a save is this many times as long as the save took, within these bounds.
const PAUSE_RATIO: u64 = 100;
const SHORTEST_PAUSE: u64 = 10 * SECOND;
const LONGEST_PAUSE: u64 = 45 * SECOND;
/// A process that exits saves out of turn if that takes less than this.
const BRIEF: u64 = 100 * MILLISECOND;
/// The first of the bytes that savers lock, one for each of the table's [`SaveState`]s.
const FIRST_LOCK: u64 = 1;

/// When records that may have changed are to be saved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    /// Once the pause after the last save is over.
    WhenDue,
    /// Then, or now if saving is quick or no other process is there to do it.
    AtExit,
    /// Now.
    Now,
}

impl SavedRecords {
    /// Saves a table's records if they may have changed. Gives the line to log, the first time that this fails.
    pub(in crate::store) fn save(&self, table: &Attachment, urgency: Urgency) -> Option<String> {
        // Processes that differ in their state folder each keep their own up to date.
        let folder = Name::digest_of(&self.path().unwrap_or("".as_ref()).to_string_lossy());
        let states = &table.region().control().saves;
        let slot = folder % states.len() as u64;
        let state = &states[slot as usize];
        let activity =
            table.region().latches().iter().fold(folder, |sum, latch| sum.wrapping_add(latch.last_call()));
        let timeout = Duration::from_secs(match urgency {
            Urgency::WhenDue => 0,
            Urgency::AtExit => 1,
            Urgency::Now => 30,
        });
        let start = Instant::now();
        let _lock = loop {
            if !is_due(table, state, activity, urgency) {
                return None;
            }
            match table.try_lock(FIRST_LOCK + slot).ok()? {
                Some(lock) => break lock,
                None if start.elapsed() >= timeout => return None,
                None => std::thread::sleep(Duration::from_millis(2)),
            }
        };

        let start = Instant::now();
        let result = self.replace(table);
        let (duration, now) = (start.elapsed().as_micros() as u64, Clock::Wall.now());
        if !table.is_intact() {
            return None;
        }
        state.duration.store(duration, Relaxed);
        state.due_at.store(now + (duration * PAUSE_RATIO).clamp(SHORTEST_PAUSE, LONGEST_PAUSE), Relaxed);
        match result {
            Ok(()) => {
                state.activity.store(activity, Relaxed);
                state.succeeded_at.store(now, Relaxed);
                None
            }
            // A stopped process's lock is the calls' failure to report.
            Err(error) if error.get_ref().is_some_and(is_held_lock) => None,
            Err(error) => {
                let is_first = state.failed_at.swap(now, Relaxed) <= state.succeeded_at.load(Relaxed);
                is_first.then(|| self.complaint(&error))
            }
        }
    }

    pub(in crate::store) fn complaint(&self, error: &io::Error) -> String {
        let place = self.path().map_or(String::new(), |path| format!(" in {path:?}"));
        format!(
            "long quotas and blocks won't outlast a reboot, because they can't be saved{place} ({error}): set \
             XDG_STATE_HOME to a folder that this user can write to"
        )
    }
}

/// Whether some process can't save a table's records. One that goes on failing tries again at least once a minute.
pub(in crate::store) fn is_failing(table: &Attachment) -> bool {
    let last =
        |time: fn(&SaveState) -> u64| table.region().control().saves.iter().map(time).max().unwrap_or(0);
    let failed_at = last(|state| state.failed_at.load(Relaxed));
    failed_at > last(|state| state.succeeded_at.load(Relaxed))
        || failed_at.abs_diff(Clock::Wall.now()) < 60 * SECOND
}

fn is_due(table: &Attachment, state: &SaveState, activity: u64, urgency: Urgency) -> bool {
    let now = Clock::Wall.now();
    state.activity.load(Relaxed) != activity
        && (urgency == Urgency::Now
            || urgency == Urgency::AtExit && (state.duration.load(Relaxed) < BRIEF || table.is_alone())
            || !(now..=now + LONGEST_PAUSE).contains(&state.due_at.load(Relaxed)))
}

fn is_held_lock(error: &(dyn std::error::Error + Send + Sync + 'static)) -> bool {
    matches!(error.downcast_ref(), Some(TableFailure::LockHeld(_)))
}
