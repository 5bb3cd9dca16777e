//! Requests as the script's arguments, and its reply as answers. `script/main.lua` is the other end.
//!
//! The script only makes the changes, and gives back its clock and the records as they were. The core
//! then runs the same requests on those, for the answers. So a run of like calls on one key is one step
//! for the server, and a peek is none.

use std::collections::HashMap;
use std::sync::Arc;

use arrayvec::ArrayVec;
use redis::{Cmd, Value};
use sluicegate_core::backlog::Backlog;
use sluicegate_core::bounds::{MAX_ITEMS, MILLISECOND};
use sluicegate_core::decide::is_too_large;
use sluicegate_core::edit::Taken;
use sluicegate_core::record::{self, Unreadable};
use sluicegate_core::{Mode, Rule, script_args};

use super::script;
use crate::store::backend::{Content, ServerFailure, Snapshot};
use crate::store::remote::draft::{self, Draft};
use crate::store::remote::transport::{Action, Answer, Entry, Request, Response, SendError, Time};

/// Added to an action, for an entry that is decided apart.
const APART: u8 = 16;
/// A key lives this much longer than its record. `script/steps.lua` says why.
const SPARE_MILLIS: u64 = 1010;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    Consume = 1,
    Reserve,
    Charge,
    Refund,
    /// A refund that a bucket takes however long ago the cost was taken.
    Withdraw,
    Block,
    Reset,
    Merge,
    Swap,
}

/// What the script does to one record.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Step {
    action: u8,
    /// How many steps its call has.
    items: u8,
    time: Time,
    key: usize,
    argument: usize,
    /// For a merge, the receipt's sender.
    cost: u64,
    /// A `max_wait`, a refund's time, a block's length, a receipt's sequence number, or the revision that a swap replaces.
    number: Option<u64>,
}

/// What steps refer to, beside their key.
enum Argument<'a> {
    /// With the time that their calendars are for.
    Rules(&'a Arc<[Rule]>, u64),
    Backlog(&'a Backlog),
    Document(&'a [u64]),
}

/// Requests that go in one script call. None is a scan, or about a lease.
pub(super) struct Batch<'a> {
    requests: Vec<&'a Request>,
    keys: Vec<&'a str>,
    /// For each entry of each request, its key's position, and its step's if it has one.
    entries: Vec<(usize, Option<usize>)>,
    /// Each with how many times it is made.
    steps: Vec<(Step, u16)>,
    arguments: Vec<Argument<'a>>,
}

impl<'a> Batch<'a> {
    /// `clock` is a guess at the server's time.
    pub(super) fn new(requests: Vec<&'a Request>, clock: u64) -> Self {
        let count = requests.len();
        let (keys, entries, steps) =
            (Vec::with_capacity(count), Vec::with_capacity(count), Vec::with_capacity(count));
        let mut batch = Self { requests: Vec::new(), keys, entries, steps, arguments: Vec::new() };
        // Each key's position, and the step that its next call may join.
        let mut seen = HashMap::<&str, (usize, Option<usize>)>::with_capacity(count);
        for &request in &requests {
            let changes = changes(request);
            let items = changes.iter().flatten().count() as u8;
            for (entry, change) in request.entries.iter().zip(changes) {
                let (key, joinable) = seen.entry(&entry.key).or_insert_with(|| {
                    batch.keys.push(&entry.key);
                    (batch.keys.len() - 1, None)
                });
                let step = change.map(|(change, number)| {
                    let action = change as u8 + if entry.apart && items > 1 { APART } else { 0 };
                    let cost = if let Action::Merge(_, Some(receipt)) = request.action {
                        receipt.sender
                    } else {
                        entry.cost
                    };
                    let argument = batch.argument(request, entry, clock);
                    let step = Step { action, items, time: request.time, key: *key, argument, cost, number };
                    batch.add(step, request, entry, joinable)
                });
                batch.entries.push((*key, step));
            }
        }
        Self { requests, ..batch }
    }

    fn argument(&mut self, request: &'a Request, entry: &'a Entry, clock: u64) -> usize {
        let time = request.time.current(clock);
        let is_same = |other: &Argument| matches!(*other, Argument::Rules(rules, at) if Arc::ptr_eq(rules, &entry.rules) && at == time);
        let argument = match &request.action {
            Action::Merge(backlog, _) => Argument::Backlog(backlog),
            Action::Swap(swap) => Argument::Document(&swap.document),
            _ => match self.arguments.iter().position(is_same) {
                Some(known) => return known,
                None => Argument::Rules(&entry.rules, time),
            },
        };
        self.arguments.push(argument);
        self.arguments.len() - 1
    }

    /// Calls at one instant take as much as their sum would, until one is refused. Only a block tells them apart.
    fn add(&mut self, step: Step, request: &Request, entry: &Entry, joinable: &mut Option<usize>) -> usize {
        let is_withheld = matches!(request.action, Action::Decide { withheld: true, .. });
        if let Some(last) = joinable.filter(|&last| self.steps[last].0 == step && !is_withheld) {
            self.steps[last].1 += 1;
            return last;
        }
        let is_plain = (step.action, step.items) == (Change::Consume as u8, 1);
        let has_block = entry.rules.iter().any(|rule| rule.block > 0);
        *joinable = (is_plain && !has_block).then_some(self.steps.len());
        self.steps.push((step, u16::from(!is_withheld)));
        self.steps.len() - 1
    }

    /// Numbers travel as little-endian doubles, which are exact for all that a rule can make.
    ///
    /// The script does nothing if it starts after `deadline`, by the server's clock.
    pub(super) fn command(&self, with_source: bool, deadline: u64) -> Cmd {
        let mut steps = Vec::with_capacity(self.steps.len() * 33 + 9);
        for &(Step { action, items, time, key, argument, cost, number }, times) in &self.steps {
            let (timing, time) = match time {
                Time::Real => (0, 0),
                Time::Pinned(time) => (1, time),
                Time::Manual(time) => (2, time),
            };
            let doubles = [cost as f64, time as f64, number.map_or(-1.0, |number| number as f64)];
            steps.extend([action, items, timing]);
            steps.extend([key as u16 + 1, argument as u16 + 1, times].map(u16::to_le_bytes).as_flattened());
            steps.extend(doubles.map(f64::to_le_bytes).as_flattened());
        }
        let uniform_rule = self.uniform_rule();
        steps.extend((deadline as f64).to_le_bytes());
        steps.push(uniform_rule.is_some().into());
        let mut command = Cmd::with_capacity(self.keys.len() + 5, self.keys.len() * 96 + 160);
        script::call(&mut command, with_source).arg(self.keys.len()).arg(&self.keys).arg(steps);
        for argument in &self.arguments {
            let words = match *argument {
                Argument::Rules(rules, time) => script_args::words(rules, time),
                Argument::Backlog(backlog) => {
                    let mut words = Vec::new();
                    backlog.write(&mut words);
                    words
                }
                Argument::Document(words) => words.to_vec(),
            };
            command.arg(words.into_iter().map(u64::to_le_bytes).collect::<Vec<_>>().as_flattened());
        }
        command.arg(uniform_rule.map(|rule| rule.period / MILLISECOND + SPARE_MILLIS));
        command
    }

    /// The batch's one rule, if `script/uniform.lua` can run it.
    fn uniform_rule(&self) -> Option<&Rule> {
        let [Argument::Rules(rules, _)] = self.arguments[..] else { return None };
        let is_plain = |(position, (step, times)): (usize, &(Step, u16))| {
            (step.action, step.items, step.key) == (Change::Consume as u8, 1, position)
                && *times > 0
                && !matches!(step.time, Time::Pinned(_))
        };
        let is_uniform = self.steps.len() == self.keys.len() && self.steps.iter().enumerate().all(is_plain);
        let [rule] = &rules[..] else { return None };
        (is_uniform && rule.count > 0 && rule.block == 0 && rule.zone().is_none()).then_some(rule)
    }

    /// For each request its response, or `None` if it did not run and must go again with a better guess at the server's
    /// time: its calendar was wrong, or its deadline had passed. All is `None` if the reply isn't the script's.
    ///
    /// If the server refused a write, the script was `done` with only that many keys. A request about any other gets
    /// `SendError::Straddling`.
    pub(super) fn read(&self, reply: &[Value], done: usize) -> Option<Vec<Option<Response>>> {
        let (&Value::Int(clock), rest) = reply.split_first()? else { return None };
        let clock = script::clock(clock)?;
        if rest.is_empty() && !self.keys.is_empty() {
            return Some(self.requests.iter().map(|_| None).collect());
        }
        let (values, passed_over) = rest.split_at_checked(self.keys.len())?;
        let draft = |value: &Value| match value {
            Value::BulkString(bytes) => record::from_bytes(bytes).and_then(|words| Draft::new(Some(words))),
            _ => Draft::new(None),
        };
        // The last stands in for a record that the script can't use, though the core could.
        let mut drafts: Vec<_> = values.iter().map(draft).chain([Err(Unreadable::Damaged)]).collect();
        let is_listed = |step: Option<usize>, sign: i64| {
            step.is_some_and(|step| passed_over.contains(&Value::Int(sign * (step as i64 + 1))))
        };

        let mut rest = &self.entries[..];
        let respond = |request: &&Request| {
            let entries;
            (entries, rest) = rest.split_at(request.entries.len());
            if entries.is_empty() {
                return Some(Ok(Answer::Pong));
            }
            if entries.iter().any(|&(key, _)| key >= done) {
                return Some(Err(SendError::Straddling));
            }
            if entries.iter().any(|&(_, step)| is_listed(step, -1)) {
                return None;
            }
            let home = |&(key, step): &(usize, _)| {
                if is_listed(step, 1) && drafts[key].is_ok() { values.len() } else { key }
            };
            let homes: ArrayVec<_, MAX_ITEMS> = entries.iter().map(home).collect();
            let answer = draft::run(request, &mut drafts, &homes, request.time.at(clock));
            Some(answer.map_err(|unreadable| ServerFailure::from(unreadable).into()))
        };
        let results: Vec<_> = self.requests.iter().map(respond).collect();

        // Every request sees its records as the whole batch has left them.
        let records: Vec<_> =
            drafts.into_iter().map(|draft| draft.map(|draft| Arc::new(draft.words)).ok()).collect();
        let mut keys = self.entries.iter().map(|&(key, _)| key);
        let with_snapshots = |(request, result): (&&Request, Option<_>)| {
            let snapshot = |(entry, key): (&Entry, usize)| {
                let (content, now) = (Content::Record(records[key].clone()?), request.time.current(clock));
                Some(Snapshot { item: entry.item, content, now, version: clock })
            };
            let mut snapshots = Vec::with_capacity(request.entries.len());
            snapshots.extend(request.entries.iter().zip(&mut keys).filter_map(snapshot));
            Some(Response { result: result?, snapshots })
        };
        Some(self.requests.iter().zip(results).map(with_snapshots).collect())
    }
}

/// What a request may change in one entry's record, if anything, and the number that goes with that.
type Planned = Option<(Change, Option<u64>)>;

/// An entry that is too large changes nothing, and nor do those that stand or fall with it.
fn changes(request: &Request) -> ArrayVec<Planned, MAX_ITEMS> {
    let too_large = |entry: &Entry| match request.action {
        Action::Decide { mode, .. } => is_too_large(&entry.rules, mode, entry.cost),
        _ => false,
    };
    let together_too_large = request.entries.iter().any(|entry| !entry.apart && too_large(entry));
    let plan = |entry: &Entry| {
        let is_void = if entry.apart { too_large(entry) } else { together_too_large };
        if is_void { None } else { change(request, entry) }
    };
    request.entries.iter().map(plan).collect()
}

fn change(request: &Request, entry: &Entry) -> Planned {
    match request.action {
        Action::Decide { mode, .. } => {
            match mode {
                Mode::Peek => None,
                Mode::Charge if entry.rules.is_empty() => None,
                Mode::Charge => Some((Change::Charge, None)),
                // It takes nothing, but a block on its record refuses the others.
                _ if entry.cost == 0 && request.entries.len() == 1 => None,
                Mode::Consume => Some((Change::Consume, None)),
                Mode::Reserve(max_wait) => Some((Change::Reserve, Some(max_wait))),
            }
        }
        Action::Refund(Taken::Lately) => Some((Change::Refund, None)),
        Action::Refund(Taken::At(at)) => Some((Change::Refund, Some(at))),
        Action::Refund(Taken::Unserved(at)) => Some((Change::Withdraw, Some(at))),
        Action::Block(duration) => Some((Change::Block, Some(duration))),
        Action::Reset => Some((Change::Reset, None)),
        Action::Merge(_, receipt) => Some((Change::Merge, receipt.map(|receipt| receipt.sequence))),
        Action::Swap(ref swap) => Some((Change::Swap, Some(swap.replaces))),
        Action::Lease(_)
        | Action::Read
        | Action::Scan { .. }
        | Action::Describe
        | Action::Ping
        | Action::PingShards { .. } => None,
    }
}
