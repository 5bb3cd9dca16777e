//! Changes that were made to a copy of a record, and that its store has yet to receive.
//!
//! A backlog needs no rules to be [merged](Backlog::merge_into), so any process can send it. Usage counts as of when
//! it happened: what has expired or drained by the time of the merge adds nothing.

pub mod age;
mod change;
mod merge;
mod receipt;

use self::change::{Action, Change, Counter};
pub use self::receipt::Receipt;
use crate::algorithm::Taken;
use crate::blocking::{HISTORY_LEN, History};
use crate::record::{BLOCK_HISTORY, Record, Unreadable, time_of};
use crate::report;
use crate::rule::Rule;

/// A refund that would be one change more is dropped, which only leaves the limit stricter. Usage needs no bound,
/// because it is joined by window.
const MAX_CHANGES: usize = 1024;

/// What one record is owed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    /// The key is to be blocked at least until then.
    block_end: u64,
    history: History,
    /// Refunds and withdrawals come first, because they are of usage that the store has already.
    changes: Vec<Change>,
}

impl Backlog {
    /// A cost that has just been taken from `record`, at the time `at`.
    pub fn of_usage(rules: &[Rule], record: Record, cost: u64, at: u64) -> Result<Self, Unreadable> {
        let mut changes = Vec::new();
        for rule in counted(rules).filter(|_| cost > 0) {
            let section = record.section(rule)?.ok_or(Unreadable::Damaged)?;
            changes.push(Change::usage(rule, section, cost, at)?);
        }
        Ok(Self { changes, ..Self::default() })
    }

    /// The same usage, from [`of_usage`](Self::of_usage), with a lower cost.
    pub fn with_cost(&self, cost: u64) -> Self {
        let lower = |change: &Change| {
            let mut change = change.clone();
            change.cancel(change.hits[0][1].saturating_sub(cost), None, 0);
            Some(change).filter(|change| !change.hits.is_empty())
        };
        Self { changes: self.changes.iter().filter_map(lower).collect(), ..*self }
    }

    /// A block that lasts until `end`. It never shortens one that the store has.
    pub fn of_block(end: u64) -> Self {
        Self { block_end: end, ..Self::default() }
    }

    /// The block that a rule has just started in `record`, with the history that makes the next one longer.
    pub fn of_started_block(record: Record, now: u64) -> Result<Self, Unreadable> {
        Ok(Self { history: History::of(record, now)?, ..Self::of_block(record.block_end()) })
    }

    /// Gives `cost` back to every section of `record`, from its newest usage. That takes no rules.
    pub fn of_refund(record: Record, cost: u64, now: u64) -> Result<Self, Unreadable> {
        let mut changes = Vec::new();
        for section in record.sections() {
            let section = section?;
            if section.is_live(now)
                && let Some(rule) = report::writer(section)?
            {
                changes.push(Change::of_hit(&rule, Action::RefundNewest, cost, 0, section.expiry));
            }
        }
        Ok(Self { changes, ..Self::default() })
    }

    /// Takes back a cost that the store took at `at`, for a call that did not go ahead.
    ///
    /// Unlike a refund, this never frees another caller's cost: a bucket gets back only the part that can't have
    /// drained since.
    pub fn of_withdrawal(rules: &[Rule], cost: u64, at: u64) -> Self {
        let withdrawal = |rule: &Rule| {
            Change::of_hit(rule, Action::Withdraw, cost, at, at + rule.refill_time() + rule.period)
        };
        Self { changes: counted(rules).map(withdrawal).collect(), ..Self::default() }
    }

    /// Whether there is nothing to send.
    pub fn is_empty(&self) -> bool {
        self.block_end == 0 && self.history.expiry == 0 && self.changes.is_empty()
    }

    /// The instant from which merging it changes nothing.
    pub fn expiry(&self) -> u64 {
        self.changes
            .iter()
            .map(|change| change.expiry)
            .fold(self.block_end.max(self.history.expiry), u64::max)
    }

    /// Adds a later backlog to this one.
    pub fn append(&mut self, later: Self) {
        self.block_end = self.block_end.max(later.block_end);
        self.history = self.history.or_later(later.history);
        later.changes.into_iter().for_each(|change| self.push(change));
    }

    /// Notes a refund. It cancels usage that is still here, and the store is owed the rest.
    ///
    /// `record` is the copy as it was before the refund.
    pub fn refund(
        &mut self,
        rules: &[Rule],
        record: Record,
        cost: u64,
        taken: Taken,
        now: u64,
    ) -> Result<(), Unreadable> {
        for rule in counted(rules).filter(|rule| !(rule.is_bucket() && taken.has_drained(rule, now))) {
            let own = self.changes.iter_mut().rev().filter(|change| change.is_usage_of(Counter::of(rule)));
            let rest = own.fold(cost, |rest, usage| rest - usage.cancel(rest, taken.at(), now));
            let owed = |action, at, expiry| Change::of_hit(rule, action, rest, at, expiry);
            let change = match (record.section(rule)?.filter(|section| section.is_live(now)), taken.at()) {
                _ if rest == 0 => continue,
                (Some(section), _) if rule.is_bucket() => {
                    let mut refund = Change::usage(rule, section, cost, now)?;
                    refund.cancel(cost - rest, None, now);
                    refund.action = Action::Refund;
                    refund
                }
                (None, _) if rule.is_bucket() => owed(Action::Withdraw, now, now + rule.refill_time()),
                (_, Some(at)) => owed(Action::Refund, at, at + 2 * rule.period),
                // Once the usage that the copy knows of has expired, the store's newest is somebody else's.
                (Some(section), None) => owed(Action::RefundNewest, 0, section.expiry),
                (None, None) => continue,
            };
            if !change.hits.is_empty() {
                self.push(change);
            }
        }
        self.forget_expired(now);
        Ok(())
    }

    /// Drops its block.
    pub fn lift_block(&mut self) {
        self.block_end = 0;
    }

    /// Drops what can no longer change the record.
    pub fn forget_expired(&mut self, now: u64) {
        self.block_end = if self.block_end > now { self.block_end } else { 0 };
        self.history = if self.history.expiry > now { self.history } else { History::default() };
        self.changes.retain_mut(|change| change.forget_expired(now));
    }

    /// Appends its stored form, which is also what Redis's script reads. `docs/internals/formats.md` has the layout.
    pub fn write(&self, words: &mut Vec<u64>) {
        words.push(self.block_end);
        if self.history.expiry > 0 {
            words.extend(self.history.words());
        }
        self.changes.iter().for_each(|change| change.write(words));
    }

    /// Reads what [`write`](Self::write) wrote.
    pub fn read(words: &[u64]) -> Result<Self, Unreadable> {
        let (&block_end, mut rest) = words.split_first().ok_or(Unreadable::Damaged)?;
        let (mut history, mut changes) = (History::default(), Vec::new());
        if let Some((&[head, _, length], after)) = rest.split_first_chunk::<HISTORY_LEN>()
            && head as u8 == BLOCK_HISTORY
        {
            (history, rest) = (History { length, expiry: time_of(head) }, after);
        }
        while !rest.is_empty() {
            changes.push(Change::read(&mut rest).ok_or(Unreadable::Damaged)?);
        }
        if block_end.max(history.length).max(history.expiry) > change::MAX_NUMBER {
            Err(Unreadable::Damaged)
        } else {
            Ok(Self { block_end, history, changes })
        }
    }

    fn push(&mut self, change: Change) {
        match self.changes.iter().position(|other| other.can_join(&change)) {
            Some(other) => self.changes[other].join(change),
            None if change.action == Action::Add => self.changes.push(change),
            None if self.changes.len() < MAX_CHANGES => {
                let first_usage = self.changes.partition_point(|other| other.action != Action::Add);
                self.changes.insert(first_usage, change);
            }
            None => {}
        }
    }
}

fn counted(rules: &[Rule]) -> impl Iterator<Item = &Rule> {
    rules.iter().filter(|rule| rule.keeps_state())
}
