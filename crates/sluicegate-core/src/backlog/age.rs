//! Telling that a record has not been reset or lost since some time.
//!
//! The record is marked with a receipt from the sender 0. A record keeps a sender's largest sequence number, so that number
//! counts down with time, and the earliest mark of any machine stays.

use super::change::{Action, Change, MAX_NUMBER};
use super::{Backlog, Receipt};
use crate::record::Record;
use crate::rule::{Algorithm, Kind, Rule};

const SENDER: u64 = 0;

/// Whether `record` was marked at `time` or earlier.
pub fn dates_from(record: Record, time: u64, now: u64) -> bool {
    Receipt::last_of(SENDER, record, now).is_some_and(|[sequence, _]| sequence >= MAX_NUMBER - time)
}

/// What to merge into `record`, as it was seen at `time`, so that it [`dates_from`] then for at least `life`. `None` if it does.
pub fn mark(record: Record, time: u64, life: u64) -> Option<(Backlog, Receipt)> {
    let sequence = match Receipt::last_of(SENDER, record, time) {
        Some([sequence, expiry]) if sequence >= MAX_NUMBER - time && expiry >= time + life => return None,
        last => last.map_or(0, |[sequence, _]| sequence + 1).max(MAX_NUMBER - time),
    };
    // A receipt lasts as long as its backlog, so the backlog needs a change, which gives back nothing.
    let rule = Rule::plain(Algorithm::FixedWindow, Kind::FixedWindow, 1, 1);
    let changes = vec![Change::of_hit(&rule, Action::Withdraw, 0, 0, time + 2 * life)];
    Some((Backlog { changes, ..Backlog::default() }, Receipt { sender: SENDER, sequence }))
}
