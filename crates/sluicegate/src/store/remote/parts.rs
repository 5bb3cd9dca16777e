//! A decision over records that one request may not be able to change together.
//!
//! Such a call goes in parts. The later parts are first asked without taking anything, so that a
//! plain refusal charges nobody. Then each takes in turn. If another caller got in between, what was
//! taken is given back: for a moment that may refuse too much. It admits too much only in a bucket that
//! has drained that cost meanwhile.

use sluicegate_core::decide::is_too_large;
use sluicegate_core::edit::Taken;
use sluicegate_core::{Mode, Outcome, Reason};

use super::delivery::Courier;
use super::{Action, Answer, Entry, Request, Time};
use crate::store::backend::{Decided, Failure};

pub(super) async fn decide(
    courier: &Courier<'_>,
    mode: Mode,
    entries: Vec<Entry>,
    time: Time,
) -> Result<Decided, Failure> {
    let any_together = entries.iter().any(|entry| !entry.apart);
    let aside =
        entries.iter().rev().fold(0, |bits, entry| bits << 1 | u16::from(any_together && entry.apart));
    let is_aside = |index: usize| aside >> index & 1 == 1;
    let outcomes =
        if entries[1..].iter().all(|other| courier.fleet.keeps_together(&entries[0].key, &other.key)) {
            send(courier, Action::Decide { mode, withheld: false }, entries, time).await?
        } else {
            let outcomes = vec![Ok(Outcome::default()); entries.len()];
            // Few calls come this way, and the others' futures needn't have room for it.
            Box::pin(InParts { courier, mode, entries, time, outcomes }.run()).await?
        };
    // An item that is decided apart must not fail the others, so it drops out instead.
    let forgive = |(index, outcome): (usize, Result<_, _>)| {
        if is_aside(index) { Ok(outcome.unwrap_or_default()) } else { outcome }
    };
    let outcomes: Vec<Outcome> = outcomes.into_iter().enumerate().map(forgive).collect::<Result<_, _>>()?;
    Ok(Decided::among(&outcomes, is_aside))
}

type Outcomes = Vec<Result<Outcome, Failure>>;

async fn send(
    courier: &Courier<'_>,
    action: Action,
    entries: Vec<Entry>,
    time: Time,
) -> Result<Outcomes, Failure> {
    match courier.deliver(Request::new(action, entries, time)).await? {
        Answer::Outcomes(outcomes) => Ok(outcomes),
        answer => answer.mismatch(),
    }
}

struct InParts<'a> {
    courier: &'a Courier<'a>,
    mode: Mode,
    entries: Vec<Entry>,
    time: Time,
    /// The latest for each entry.
    outcomes: Outcomes,
}

impl InParts<'_> {
    async fn run(mut self) -> Result<Outcomes, Failure> {
        let (apart, together): (Vec<usize>, Vec<usize>) =
            (0..self.entries.len()).partition(|&index| self.entries[index].apart);
        let too_large =
            |&index: &usize| is_too_large(&self.entries[index].rules, self.mode, self.entries[index].cost);
        match together.iter().copied().find(too_large) {
            Some(index) => drop(self.ask(&[index], true).await?),
            None => self.all_or_nothing(&self.split(together)).await?,
        }
        for index in apart {
            if let Err(failure) = self.ask(&[index], false).await {
                self.outcomes[index] = Err(failure);
            }
        }
        Ok(self.outcomes)
    }

    fn split(&self, indexes: Vec<usize>) -> Vec<Vec<usize>> {
        let mut parts: Vec<Vec<usize>> = Vec::new();
        for index in indexes {
            let key = |index: usize| &self.entries[index].key;
            match parts.iter_mut().find(|part| self.courier.fleet.keeps_together(key(part[0]), key(index))) {
                Some(part) => part.push(index),
                None => parts.push(vec![index]),
            }
        }
        parts
    }

    async fn all_or_nothing(&mut self, parts: &[Vec<usize>]) -> Result<(), Failure> {
        let Some((first, rest)) = parts.split_first() else { return Ok(()) };
        let mut rest_fits = true;
        for part in rest {
            rest_fits &= self.ask(part, true).await?;
        }
        if !(self.ask(first, !rest_fits).await? && rest_fits) {
            return Ok(());
        }
        for (done, part) in rest.iter().enumerate() {
            let fits = self.ask(part, false).await;
            if !matches!(fits, Ok(true)) {
                self.give_back(&parts[..=done].concat()).await;
                return fits.map(drop);
            }
        }
        Ok(())
    }

    /// Whether every entry of the part is allowed.
    async fn ask(&mut self, part: &[usize], withheld: bool) -> Result<bool, Failure> {
        let entries = part.iter().map(|&index| self.entries[index].clone()).collect();
        let action = Action::Decide { mode: self.mode, withheld };
        let mut fits = true;
        for (&index, outcome) in part.iter().zip(send(self.courier, action, entries, self.time).await?) {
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

    async fn give_back(&mut self, indexes: &[usize]) {
        for &index in indexes {
            let Ok(Outcome { cost: cost @ 1.., at, .. }) = &mut self.outcomes[index] else { continue };
            *cost = 0;
            let refund = Action::Refund(Taken::Unserved(*at));
            // A lost refund only makes the limit stricter.
            let _ = self
                .courier
                .deliver(Request::new(refund, vec![self.entries[index].clone()], self.time))
                .await;
        }
    }
}
