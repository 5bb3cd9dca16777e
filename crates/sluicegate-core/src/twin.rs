//! The core's half of a decision that a script makes inside a server.
//!
//! The script is given each rule as [`numbers`]. It does the arithmetic, changes the record, and
//! gives a [`Reading`] of each rule. What those mean for the caller is worked out here.

use std::convert::Infallible;

use crate::algorithm::{Fit, Standing};
use crate::decide::{fit_when_unused, weigh};
use crate::outcome::{Ask, Mode, Outcome};
use crate::rule::{Algorithm, Rule};

/// What a script says of one rule: after the call if it took the cost, else before.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    /// The usage, rounded up.
    pub used: u64,
    /// The first instant at which that is 0, or 0 if it is already.
    pub zero_at: u64,
    /// The first instant at which the cost fits, or 0 if it does now.
    pub fits_at: u64,
    /// Until when a bucket holds the call, or 0.
    pub held_until: u64,
}

/// A rule's kind of section, whether it is a leaky bucket, its count, period, capacity, burst, block,
/// the width of a log's cells, the most that a bucket holds, and the time to refill.
pub fn numbers(rule: &Rule) -> [u64; 10] {
    let Rule { count, period, capacity, burst, block, cell, max_level, .. } = *rule;
    let is_leaky = u64::from(rule.algorithm == Algorithm::LeakyBucket);
    [rule.kind as u64, is_leaky, count, period, capacity, burst, block, cell, max_level, rule.refill_time()]
}

/// For `align=`, the edges of three calendar units in a row, of which the middle one holds `now`.
pub fn boundaries(rule: &Rule, now: u64) -> Option<[u64; 4]> {
    let window = |time| rule.calendar.as_ref()?.window(rule.period, time);
    let (start, end) = window(now)?;
    Some([window(start.saturating_sub(1))?.0, start, end, window(end)?.1])
}

/// The answer to `ask`, from a reading of each rule and the block's end before the call.
pub fn outcome(rules: &[Rule], readings: &[Reading], block_end: u64, ask: Ask, is_taken: bool) -> Outcome {
    let Ok(verdict) = weigh(rules, block_end, ask, |index, rule| {
        let Reading { used, zero_at, fits_at, held_until } = readings[index];
        let fit = match fit_when_unused(rule, ask.mode, ask.cost) {
            Fit::Never => Fit::Never,
            _ if ask.mode == Mode::Charge || ask.cost == 0 => Fit::Now { delay: 0 },
            _ if fits_at == 0 => Fit::Now { delay: held_until.saturating_sub(ask.now) },
            _ => Fit::After(fits_at.saturating_sub(ask.now)),
        };
        Ok::<_, Infallible>((fit, Standing { used, zero_at }))
    });
    Outcome { cost: if is_taken { ask.cost } else { 0 }, ..verdict.outcome }
}
