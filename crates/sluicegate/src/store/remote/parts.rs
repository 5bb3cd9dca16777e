//! A decision over records that one request may not be able to change together.
//!
//! Such a call goes in parts, in the order of their keys, so that callers who race for the same records meet at the
//! first one. The later parts are asked beforehand without taking anything, so that a plain refusal charges nobody.
//! Then each takes in turn. If another caller got in between, what was taken is withdrawn. For a moment that may refuse
//! too much, but it never admits too much.

use std::sync::Arc;

use sluicegate_core::backlog::Backlog;
use sluicegate_core::decide::is_too_large;
use sluicegate_core::{Mode, Outcome, Reason};

use super::transport::{Action, Answer, Dispatcher, Entry, Request, Time};
use crate::store::backend::{Decided, Item, ServerFailure};

/// `entries` has one for each of `items`.
pub(super) async fn decide(
    dispatcher: &mut Dispatcher<'_>,
    mode: Mode,
    items: &[Item<'_>],
    entries: Vec<Entry>,
    time: Time,
) -> Result<Decided, ServerFailure> {
    let whole = Action::Decide { mode, withheld: false };
    let outcomes = if entries.len() == 1 {
        send(dispatcher, whole, entries, time).await?
    } else {
        let is_together =
            entries[1..].iter().all(|other| dispatcher.servers.keeps_together(&entries[0].key, &other.key));
        let sent = if is_together {
            send(dispatcher, whole, entries.clone(), time).await
        } else {
            Err(ServerFailure::Scattered)
        };
        match sent {
            Err(ServerFailure::Scattered) => {
                let outcomes = vec![Ok(Outcome::default()); entries.len()];
                // Few calls come this way, and the others' futures needn't have room for it.
                Box::pin(
                    InParts { dispatcher, mode, entries, time, outcomes, goes_singly: is_together }.run(),
                )
                .await?
            }
            sent => sent?,
        }
    };
    // An item that is decided apart must not fail the others, so it drops out instead.
    let forgive = |(index, outcome): (usize, Result<_, _>)| {
        if Item::is_aside(items, index) { Ok(outcome.unwrap_or_default()) } else { outcome }
    };
    let outcomes: Vec<Outcome> = outcomes.into_iter().enumerate().map(forgive).collect::<Result<_, _>>()?;
    Ok(Decided::among(items, &outcomes))
}

type Outcomes = Vec<Result<Outcome, ServerFailure>>;

async fn send(
    dispatcher: &mut Dispatcher<'_>,
    action: Action,
    entries: Vec<Entry>,
    time: Time,
) -> Result<Outcomes, ServerFailure> {
    match dispatcher.deliver(Request::new(action, entries, time)).await? {
        Answer::Outcomes(outcomes) => Ok(outcomes),
        answer => answer.mismatch(),
    }
}

struct InParts<'a, 'b> {
    dispatcher: &'a mut Dispatcher<'b>,
    mode: Mode,
    entries: Vec<Entry>,
    time: Time,
    /// The latest for each entry.
    outcomes: Outcomes,
    /// Whether what looked like one server has refused the keys together, so that each is a part.
    goes_singly: bool,
}

impl InParts<'_, '_> {
    async fn run(mut self) -> Result<Outcomes, ServerFailure> {
        let (apart, mut together): (Vec<usize>, Vec<usize>) =
            (0..self.entries.len()).partition(|&index| self.entries[index].apart);
        let too_large =
            |&index: &usize| is_too_large(&self.entries[index].rules, self.mode, self.entries[index].cost);
        if let Some(index) = together.iter().copied().find(too_large) {
            self.ask(&[index], true).await?;
        } else {
            together.sort_by_key(|&index| &self.entries[index].key);
            self.all_or_nothing(&self.split(&together)).await?;
        }
        for &index in &apart {
            if let Err(failure) = self.ask(&[index], false).await {
                self.outcomes[index] = Err(failure);
            }
        }
        if together.is_empty() && self.outcomes.iter().any(Result::is_err) {
            let taken = self.taken();
            self.dispatcher.context.findings.stranded.extend(taken);
        }
        Ok(self.outcomes)
    }

    fn split(&self, indexes: &[usize]) -> Vec<Vec<usize>> {
        let mut parts: Vec<Vec<usize>> = Vec::new();
        let key = |index: usize| &self.entries[index].key;
        for &index in indexes {
            match parts.iter_mut().find(|part| {
                !self.goes_singly && self.dispatcher.servers.keeps_together(key(part[0]), key(index))
            }) {
                Some(part) => part.push(index),
                None => parts.push(vec![index]),
            }
        }
        parts
    }

    async fn all_or_nothing(&mut self, parts: &[Vec<usize>]) -> Result<(), ServerFailure> {
        let Some((first, rest)) = parts.split_first() else { return Ok(()) };
        // Every part is asked even after one has failed, because any of them may refuse the call.
        let mut all_fit = Ok::<_, ServerFailure>(true);
        for part in rest.iter().chain([first]) {
            let is_withheld = part != first || !matches!(all_fit, Ok(true));
            let fits = self.ask(part, is_withheld).await;
            all_fit = all_fit.and_then(|so_far| Ok(fits? && so_far));
        }
        if !all_fit? {
            return Ok(());
        }
        for part in rest {
            match self.ask(part, false).await {
                Ok(true) => {}
                Ok(false) => {
                    self.withdraw().await;
                    break;
                }
                Err(failure) => {
                    let taken = self.taken();
                    self.dispatcher.context.findings.stranded.extend(taken);
                    return Err(failure);
                }
            }
        }
        Ok(())
    }

    /// Whether every entry of the part is allowed.
    async fn ask(&mut self, part: &[usize], withheld: bool) -> Result<bool, ServerFailure> {
        let entries = part.iter().map(|&index| self.entries[index].clone()).collect();
        let action = Action::Decide { mode: self.mode, withheld };
        let mut fits = true;
        for (&index, outcome) in part.iter().zip(send(self.dispatcher, action, entries, self.time).await?) {
            let outcome = outcome?;
            // One `at` must refund any item, so the first part that takes sets the time for the rest.
            if self.time == Time::Real && outcome.cost > 0 {
                self.time = Time::Pinned(outcome.at);
            }
            fits &= outcome.reason == Reason::Ok;
            self.outcomes[index] = Ok(outcome);
        }
        Ok(fits)
    }

    /// The entries whose cost has been taken, each with the time.
    fn taken(&self) -> Vec<(usize, u64)> {
        let taken = |(index, outcome): (usize, &Result<Outcome, _>)| {
            outcome.as_ref().ok().filter(|outcome| outcome.cost > 0).map(|outcome| (index, outcome.at))
        };
        self.outcomes.iter().enumerate().filter_map(taken).collect()
    }

    async fn withdraw(&mut self) {
        // A bucket must know how long it has really been draining.
        let time = if let Time::Pinned(_) = self.time { Time::Real } else { self.time };
        for (index, at) in self.taken() {
            let entry = self.entries[index].clone();
            let withdrawal =
                Action::Merge(Arc::new(Backlog::of_withdrawal(&entry.rules, entry.cost, at)), None);
            let result = self.dispatcher.deliver(Request::new(withdrawal, vec![entry], time)).await;
            let findings = &mut *self.dispatcher.context.findings;
            // If it may have been made, it is not made again. That can only leave the limit stricter.
            if result.is_err() && findings.doubt.take().is_none() {
                findings.stranded.push((index, at));
            }
            self.outcomes[index] = self.outcomes[index].clone().map(|outcome| Outcome { cost: 0, ..outcome });
        }
    }
}
