//! Requests as the script's arguments, and its reply as answers. `script/main.lua` is the other end.
//!
//! Every number travels as a little-endian double, which is exact for all that a rule can make.

use std::sync::Arc;

use arrayvec::ArrayVec;
use redis::{Cmd, cmd};
use sluicegate_core::bounds::{MAX_RULES, MAX_TIME};
use sluicegate_core::decide::is_too_large;
use sluicegate_core::edit::Taken;
use sluicegate_core::record::{self, Unreadable};
use sluicegate_core::twin::{self, Reading};
use sluicegate_core::{Ask, Mode, Outcome, Rule};

use super::script;
use crate::store::backend::Failure;
use crate::store::remote::{Action, Answer, Entry, MANUAL_LIFE, Request, Response, Time};

/// What the script does with one record.
#[derive(Clone, Copy)]
enum Step {
    Look,
    Consume,
    Reserve,
    Charge,
    Refund,
    /// A refund that a bucket takes however long ago the cost was taken.
    Withdraw,
    Block,
    Reset,
    Read,
}

/// How a step went.
const UNCHANGED: u64 = 0;
const CHANGED: u64 = 1;
const DAMAGED: u64 = 2;
const OTHER_VERSION: u64 = 3;
const OTHER_CALENDAR: u64 = 4;

/// Requests that go in one script call. None is a scan.
pub(super) struct Batch<'a>(pub(super) Vec<&'a Request>);

impl Batch<'_> {
    /// `clock` is a guess at the server's time, from which calendars are made.
    pub(super) fn command(&self, clock: u64, with_source: bool) -> Cmd {
        let keys = self.0.iter().flat_map(|request| &request.entries).map(|entry| &entry.key);
        let (mut calls, mut rule_sets) = (Vec::with_capacity(self.0.len() * 80), RuleSets::default());
        for request in &self.0 {
            let (time, life) = match request.time {
                Time::Real => (None, 0),
                Time::Pinned(time) => (Some(time), 0),
                Time::Manual(time) => (Some(time), MANUAL_LIFE),
            };
            let (withheld, number) = match request.action {
                Action::Decide { mode: Mode::Reserve(max_wait), withheld } => (withheld, Some(max_wait)),
                Action::Decide { withheld, .. } => (withheld, None),
                Action::Refund(Taken::At(at) | Taken::Unserved(at)) => (false, Some(at)),
                Action::Block(duration) => (false, Some(duration)),
                _ => (false, None),
            };
            let or_minus_one = |number: Option<u64>| number.map_or(-1.0, |number| number as f64);
            calls.extend([request.entries.len() as u8, withheld.into()]);
            calls.extend(
                [or_minus_one(time), life as f64, or_minus_one(number)].map(f64::to_le_bytes).as_flattened(),
            );
            // The server passes over a pinned time that is far from its own.
            let calendar_time = if let Time::Manual(time) = request.time { time } else { clock };
            for entry in &request.entries {
                let (step, cost) = step(request, entry);
                calls.extend([step as u8, entry.apart.into()]);
                calls.extend(rule_sets.position(&entry.rules, calendar_time).to_le_bytes());
                calls.extend((cost as f64).to_le_bytes());
            }
        }
        let mut command = if with_source { cmd("EVAL") } else { cmd("EVALSHA") };
        command.arg(if with_source { script::SOURCE } else { script::hash() }).arg(keys.clone().count());
        keys.for_each(|key| _ = command.arg(key));
        command.arg(calls);
        rule_sets.0.iter().for_each(|(rules, time)| _ = command.arg(pack(rules, *time)));
        command
    }

    /// For each request its response or, if it must go again with another calendar, the server's time.
    /// `None` if the reply isn't the script's.
    pub(super) fn read(&self, reply: &[u8]) -> Option<Vec<Result<Response, u64>>> {
        let mut reply = Reader(reply);
        let responses = self.0.iter().map(|request| reply.response(request)).collect();
        if reply.0.is_empty() { responses } else { None }
    }
}

/// A call that is too large only looks, and so do those that stand or fall with it.
fn step(request: &Request, entry: &Entry) -> (Step, u64) {
    let step = match request.action {
        Action::Decide { mode, .. } => {
            let is_bound_to = |other: &&Entry| std::ptr::eq(*other, entry) || !(other.apart || entry.apart);
            let mut fellows = request.entries.iter().filter(is_bound_to);
            if fellows.any(|other| is_too_large(&other.rules, mode, other.cost)) {
                return (Step::Look, 0);
            }
            match mode {
                Mode::Peek => Step::Look,
                Mode::Consume => Step::Consume,
                Mode::Reserve(_) => Step::Reserve,
                Mode::Charge => Step::Charge,
            }
        }
        Action::Refund(Taken::Unserved(_)) => Step::Withdraw,
        Action::Refund(_) => Step::Refund,
        Action::Block(_) => Step::Block,
        Action::Reset => Step::Reset,
        Action::Read | Action::Scan { .. } | Action::Ping => Step::Read,
    };
    (step, entry.cost)
}

/// The different limiters' rules in a batch, each with the time that its calendars are for.
#[derive(Default)]
struct RuleSets<'a>(Vec<(&'a Arc<[Rule]>, u64)>);

impl<'a> RuleSets<'a> {
    fn position(&mut self, rules: &'a Arc<[Rule]>, time: u64) -> u16 {
        let known = self.0.iter().position(|other| Arc::ptr_eq(other.0, rules) && other.1 == time);
        known.unwrap_or_else(|| {
            self.0.push((rules, time));
            self.0.len() - 1
        }) as u16
    }
}

fn pack(rules: &[Rule], time: u64) -> Vec<u8> {
    let boundaries = |rule| twin::boundaries(rule, time).into_iter().flatten();
    let numbers = rules.iter().flat_map(|rule| twin::numbers(rule).into_iter().chain(boundaries(rule)));
    let mut bytes = Vec::with_capacity(rules.len() * 112);
    numbers.for_each(|number| bytes.extend((number as f64).to_le_bytes()));
    bytes
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn numbers<const N: usize>(&mut self) -> Option<[u64; N]> {
        let (numbers, _) = self.0.split_off(..N * 8)?.as_chunks();
        // The cap keeps a damaged record's numbers from overflowing any sum.
        Some(std::array::from_fn(|index| (f64::from_le_bytes(numbers[index]) as u64).min(MAX_TIME * 2)))
    }

    fn response(&mut self, request: &Request) -> Option<Result<Response, u64>> {
        let mut outcomes = Vec::new();
        let (mut answer, mut clock) = (Ok(Answer::Pong), None);
        for entry in &request.entries {
            let [status, number, now] = self.numbers()?;
            let is_changed = match status {
                UNCHANGED | CHANGED => Ok(status == CHANGED),
                OTHER_VERSION => Err(Unreadable::Version(number as u8)),
                DAMAGED | OTHER_CALENDAR => Err(Unreadable::Damaged),
                _ => return None,
            };
            clock = clock.or((status == OTHER_CALENDAR).then_some(now));
            match (&request.action, is_changed) {
                (&Action::Decide { mode, .. }, Ok(is_taken)) => {
                    outcomes.push(Ok(self.outcome(
                        entry,
                        number,
                        Ask { mode, cost: entry.cost, now },
                        is_taken,
                    )?));
                }
                (Action::Decide { .. }, Err(unreadable)) => outcomes.push(Err(unreadable.into())),
                (Action::Read, Ok(_)) => {
                    let words = record::from_bytes(self.0.split_off(..number as usize)?);
                    answer = words.map(|words| Answer::Record { words, now });
                }
                (_, is_changed) => answer = is_changed.map(|found| Answer::Edited { found }),
            }
        }
        let answer = if outcomes.is_empty() { answer } else { Ok(Answer::Outcomes(outcomes)) };
        Some(clock.map_or(Ok(answer.map_err(|unreadable| Failure::from(unreadable).into())), Err))
    }

    fn outcome(&mut self, entry: &Entry, block_end: u64, ask: Ask, is_taken: bool) -> Option<Outcome> {
        let mut readings = ArrayVec::<Reading, MAX_RULES>::new();
        for _ in entry.rules.iter() {
            let [used, zero_at, fits_at, held_until] = self.numbers()?;
            readings.push(Reading { used, zero_at, fits_at, held_until });
        }
        Some(twin::outcome(&entry.rules, &readings, block_end, ask, is_taken))
    }
}
