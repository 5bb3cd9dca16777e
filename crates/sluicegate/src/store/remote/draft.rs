//! Running a request on copies of a server's records.

use arrayvec::ArrayVec;
use sluicegate_core::Shape;
use sluicegate_core::bounds::MAX_ITEMS;
use sluicegate_core::decide::{Verdict, apply_growing, assess};
use sluicegate_core::lease::{self, Plan, Tally};
use sluicegate_core::record::{self, Record, Unreadable};
use sluicegate_core::{Ask, Mode, document, edit, group};

use super::transport::{Action, Answer, Entry, Request};

pub(crate) struct Draft {
    pub(crate) words: Vec<u64>,
}

impl Draft {
    /// `None` is a key that has no record.
    pub(crate) fn new(words: Option<Vec<u64>>) -> Result<Self, Unreadable> {
        let draft = Self { words: words.unwrap_or_else(|| record::EMPTY.to_vec()) };
        Record::new(&draft.words)?.expiry()?;
        Ok(draft)
    }

    fn lease(&mut self, ask: lease::Ask, now: u64) -> Result<Tally, Unreadable> {
        loop {
            match lease::plan(Record::new(&self.words)?, ask, now)? {
                Plan::Leave(tally) => return Ok(tally),
                Plan::Grow(slots) => Shape::Leases(slots).refit(&mut self.words, now)?,
                Plan::Write(change) => return Ok(change.apply(&mut self.words)),
            }
        }
    }
}

type Drafts = [Result<Draft, Unreadable>];

/// `homes` has the position in `drafts` of each entry's record. There is at least one.
pub(crate) fn run(
    request: &Request,
    drafts: &mut Drafts,
    homes: &[usize],
    now: u64,
) -> Result<Answer, Unreadable> {
    let (entry, draft) = (&request.entries[0], &mut drafts[homes[0]]);
    match (&request.action, draft) {
        (&Action::Decide { mode, withheld }, _) => {
            return decide(&request.entries, mode, withheld, drafts, homes, now);
        }
        (Action::Reset, draft) => *draft = Draft::new(None),
        (_, Err(unreadable)) => return Err(*unreadable),
        (Action::Refund(taken), Ok(draft)) => {
            edit::refund(&entry.rules, &mut draft.words, entry.cost, *taken, now)?
        }
        (Action::Block(duration), Ok(draft)) => edit::block(&mut draft.words, *duration, now)?,
        (Action::Merge(backlog, receipt), Ok(draft)) => {
            backlog.merge_into(&mut draft.words, *receipt, now)?
        }
        (Action::Lease(ask), Ok(draft)) => return draft.lease(*ask, now).map(Answer::Leased),
        (action, Ok(draft)) => {
            if let Action::Swap(swap) = action
                && swap.replaces == document::revision(&draft.words)
            {
                draft.words = swap.document.to_vec();
            }
            return Ok(Answer::Record { words: draft.words.clone(), now });
        }
    }
    Ok(Answer::Edited { at: now })
}

fn decide(
    entries: &[Entry],
    mode: Mode,
    withheld: bool,
    drafts: &mut Drafts,
    homes: &[usize],
    now: u64,
) -> Result<Answer, Unreadable> {
    let ask = |entry: &Entry| Ask { mode, cost: entry.cost, now };
    let (mut verdicts, mut faults) = (ArrayVec::<_, MAX_ITEMS>::new(), ArrayVec::<_, MAX_ITEMS>::new());
    for (entry, &home) in entries.iter().zip(homes) {
        let draft = drafts[home].as_ref().map_err(|unreadable| *unreadable);
        let verdict = draft.and_then(|draft| assess(&entry.rules, Record::new(&draft.words)?, ask(entry)));
        verdicts.push(if entry.apart { verdict.unwrap_or_default() } else { verdict? });
        faults.push(verdict.err());
    }
    group::all_or_nothing(&mut verdicts, |index| entries[index].apart);
    verdicts.iter_mut().filter(|_| withheld).for_each(Verdict::withhold);
    let outcome = |(index, entry): (usize, &Entry)| match (faults[index], &mut drafts[homes[index]]) {
        (Some(unreadable), _) | (_, &mut Err(unreadable)) => Err(unreadable.into()),
        (None, Ok(draft)) => Ok(apply_growing(&entry.rules, &mut draft.words, ask(entry), &verdicts[index])?),
    };
    Ok(Answer::Outcomes(entries.iter().enumerate().map(outcome).collect()))
}
