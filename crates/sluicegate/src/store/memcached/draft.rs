//! A record that has been read from Memcached, and the changes that are to go back.
//!
//! A value is a stamp of its version and the time of its last write, then the record.

use sluicegate_core::bounds::{MAX_TIME, SECOND};
use sluicegate_core::decide::{apply, assess};
use sluicegate_core::record::{self, Record, Unreadable};
use sluicegate_core::{Ask, Mode, Outcome, edit};

use crate::clock::Clock;
use crate::store::remote::{Action, Answer, Entry, MANUAL_LIFE, Request, Time};

const VERSION: u8 = 1;
/// Memcached's clock ticks in whole seconds, and lags.
const SLACK_SECONDS: u64 = 2;
/// Memcached reads a longer life as a Unix time, by a clock that may be ahead of ours.
const LONGEST_LIFE_SECONDS: u64 = 30 * 86_400;
const SKEW_SECONDS: u64 = 86_400;

pub(super) struct Draft {
    words: Vec<u64>,
    /// The time of the last write.
    written: u64,
    /// The least time that the server is to keep it.
    life: u64,
    was_found: bool,
    pub(super) is_changed: bool,
}

impl Draft {
    pub(super) fn new(value: Option<&[u8]>) -> Result<Self, Unreadable> {
        let (words, written) = match value.map(record::from_bytes).transpose()?.as_deref() {
            None => (record::EMPTY.to_vec(), 0),
            Some([stamp, ..]) if *stamp as u8 != VERSION => return Err(Unreadable::Version(*stamp as u8)),
            Some([stamp, words @ ..]) if stamp >> 8 <= MAX_TIME => (words.to_vec(), stamp >> 8),
            Some(_) => return Err(Unreadable::Damaged),
        };
        Record::new(&words)?.expiry()?;
        Ok(Self { words, written, life: 0, was_found: value.is_some(), is_changed: false })
    }

    /// Runs a request that has this record as its one entry.
    pub(super) fn run(&mut self, request: &Request) -> Result<Answer, Unreadable> {
        let (clock, life) = match request.time {
            Time::Real => (Clock::Wall.now(), 0),
            Time::Pinned(time) => (time, 0),
            Time::Manual(time) => (time, MANUAL_LIFE),
        };
        // Another client's clock may be ahead of ours.
        let now = clock.max(self.written);
        let (entry, mut words) = (&request.entries[0], self.words.clone());
        let answer = match request.action {
            Action::Decide { mode, withheld } => {
                Answer::Outcomes(vec![Ok(decide(&mut words, entry, mode, withheld, now)?)])
            }
            Action::Refund(taken) => {
                edit::refund(&entry.rules, &mut words, entry.cost, taken, now)?;
                Answer::Edited { found: self.was_found }
            }
            Action::Block(duration) => {
                edit::block(&mut words, duration, now)?;
                Answer::Edited { found: self.was_found }
            }
            _ => return Ok(Answer::Record { words, now }),
        };
        if words != self.words {
            // The server times it from our clock's now, not from the later one.
            self.life = Record::new(&words)?.expiry()?.saturating_sub(clock).max(life);
            (self.words, self.written, self.is_changed) = (words, now, true);
        }
        Ok(answer)
    }

    pub(super) fn bytes(&self) -> Vec<u8> {
        let stamp = self.written << 8 | u64::from(VERSION);
        [stamp].iter().chain(&self.words).flat_map(|word| word.to_le_bytes()).collect()
    }

    /// As Memcached takes it. A time that its 32 bits can't hold becomes 0, for never.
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

fn decide(
    words: &mut Vec<u64>,
    entry: &Entry,
    mode: Mode,
    withheld: bool,
    now: u64,
) -> Result<Outcome, Unreadable> {
    let (rules, ask, record) = (&entry.rules, Ask { mode, cost: entry.cost, now }, Record::new(words)?);
    let mut verdict = assess(rules, record, ask)?;
    if withheld {
        verdict.withhold();
    }
    if verdict.needs_room(rules, record)? {
        let mut roomier = vec![0; record::reshaped_len(rules, record, now)?];
        record::reshape(rules, record, now, &mut roomier)?;
        *words = roomier;
    }
    apply(rules, words, ask, &verdict)
}
