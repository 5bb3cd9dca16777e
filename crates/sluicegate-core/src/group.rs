//! One call over several records, all or nothing.

use std::cmp::Reverse;

use crate::decide::{Effect, Verdict};
use crate::outcome::{Outcome, Reason};

/// Strikes out the writes that another item's refusal forbids. Items that are decided `apart`
/// neither forbid a write nor lose one.
pub fn all_or_nothing(verdicts: &mut [Verdict], apart: impl Fn(usize) -> bool) {
    let together = |index: &usize| !apart(*index);
    let reasons = (0..verdicts.len()).filter(together).map(|index| verdicts[index].outcome.reason);
    let worst = reasons.max_by_key(|&reason| precedence(reason)).unwrap_or_default();
    for index in (0..verdicts.len()).filter(together) {
        match worst {
            Reason::Ok => {}
            Reason::TooLarge => verdicts[index].effect = Effect::None,
            _ => verdicts[index].withhold(),
        }
    }
}

/// The deciding item's position and outcome, with the longest wait and delay of all.
pub fn pick(outcomes: impl Iterator<Item = (usize, Outcome)> + Clone) -> Option<(usize, Outcome)> {
    let (index, mut picked) = outcomes.clone().min_by_key(|(_, outcome)| {
        let tightness = if outcome.reason == Reason::Ok { outcome.remaining } else { 0 };
        (Reverse(precedence(outcome.reason)), Reverse(outcome.retry_after), tightness)
    })?;
    for (_, other) in outcomes {
        match picked.reason {
            Reason::Ok => picked.delay = picked.delay.max(other.delay),
            Reason::TooLarge => {}
            _ => picked.retry_after = picked.retry_after.max(other.retry_after),
        }
    }
    Some((index, picked))
}

fn precedence(reason: Reason) -> u8 {
    match reason {
        Reason::Ok => 0,
        Reason::Limited => 1,
        Reason::Blocked => 2,
        Reason::TooLarge => 3,
        Reason::StoreError => 4,
    }
}
