//! What Memcached holds for a key: a stamp of its version and the time of its last write, then the record.

use std::sync::Arc;

use sluicegate_core::bounds::{MAX_TIME, SECOND};
use sluicegate_core::lease;
use sluicegate_core::record::{self, Record, Unreadable, time_of};

use crate::runtime::clock::Clock;
use crate::store::backend::{Content, Snapshot};
use crate::store::remote::draft::{self, Draft};
use crate::store::remote::transport::{Action, Answer, Request, Time};

const VERSION: u8 = 1;
/// Memcached's clock ticks in whole seconds, and lags.
const SLACK_SECONDS: u64 = 2;
/// Memcached reads a longer life as a Unix time, by a clock that may be ahead of ours.
const LONGEST_LIFE_SECONDS: u64 = 30 * 86_400;
const SKEW_SECONDS: u64 = 86_400;
/// A manual clock says nothing of real time, so its records are kept at least this long.
const MANUAL_LIFE: u64 = 3600 * SECOND;

pub(super) struct Value {
    words: Arc<Vec<u64>>,
    /// The time of the last write.
    written: u64,
    /// The least time that the server is to keep it.
    life: u64,
    pub(super) is_changed: bool,
}

impl Value {
    pub(super) fn new(value: Option<&[u8]>) -> Result<Self, Unreadable> {
        let (words, written) = match value.map(record::from_bytes).transpose()?.as_deref() {
            None => (None, 0),
            Some([stamp, ..]) if *stamp as u8 != VERSION => return Err(Unreadable::Version(*stamp as u8)),
            Some([stamp, words @ ..]) if time_of(*stamp) <= MAX_TIME => {
                (Some(words.to_vec()), time_of(*stamp))
            }
            Some(_) => return Err(Unreadable::Damaged),
        };
        Ok(Self { words: Draft::new(words)?.words.into(), written, life: 0, is_changed: false })
    }

    pub(super) fn deleted(at: u64) -> Self {
        Self { words: record::EMPTY.to_vec().into(), written: at, life: 0, is_changed: true }
    }

    /// This value, as a request about it finds it.
    pub(super) fn snapshot(&self, request: &Request) -> Option<Snapshot> {
        let now = request.time.current(Clock::Wall.now()).max(self.written);
        let content = match request.action {
            Action::Lease(_) => {
                Content::Leases(lease::live(Record::new(&self.words).ok()?, now).ok()?.count() as u64)
            }
            _ => Content::Record(self.words.clone()),
        };
        Some(Snapshot { item: request.entries[0].item, content, now, version: self.written })
    }

    /// Runs a request that has this record as its one entry.
    pub(super) fn run(&mut self, request: &Request) -> Result<Answer, Unreadable> {
        let clock = request.time.at(Clock::Wall.now());
        let life = if let Time::Manual(_) = request.time { MANUAL_LIFE } else { 0 };
        // Another client's clock may be ahead of ours.
        let now = clock.max(self.written);
        let mut drafts = [Ok(Draft { words: self.words.to_vec() })];
        let answer = draft::run(request, &mut drafts, &[0], now)?;
        if let [Ok(draft)] = drafts
            && draft.words != *self.words
        {
            // The server times it from our clock's now, not from the later one.
            self.life = Record::new(&draft.words)?.expiry()?.saturating_sub(clock).max(life);
            (self.words, self.written, self.is_changed) = (draft.words.into(), now, true);
        }
        Ok(answer)
    }

    pub(super) fn bytes(&self) -> Vec<u8> {
        let stamp = record::stamp(VERSION, self.written);
        [stamp].iter().chain(&*self.words).flat_map(|word| word.to_le_bytes()).collect()
    }

    /// As Memcached takes it. A time that its 32 bits can't hold becomes 0, for never.
    ///
    /// That applies to any record that must outlive January 2038.
    pub(super) fn expiry(&self) -> u64 {
        match self.life.div_ceil(SECOND) + SLACK_SECONDS {
            seconds @ ..=LONGEST_LIFE_SECONDS => seconds,
            seconds => {
                let time = Clock::Wall.now() / SECOND + seconds + SKEW_SECONDS;
                if time > i32::MAX as u64 { 0 } else { time }
            }
        }
    }
}
