//! Waiting for a limit. The steps are here, and the sleeping is the caller's, so that each language
//! waits on its own timers.

use std::time::Duration;

use sluicegate_core::edit::Taken;
use sluicegate_core::{Mode, Reason};

use crate::limiter::rate::group::{GroupDecision, Items, Request, decide_all};
use crate::limiter::{Limiter, Step};
use crate::model::{Decision, Error, argument};
use crate::runtime::clock::Stopwatch;
use crate::runtime::task::{self, Via, finish};

/// [`Limiter::wait`] over the items of [`consume_all`](crate::consume_all).
pub fn wait_all<K: AsRef<[u8]>>(items: &[(&Limiter, K, u64)], timeout: Duration) -> Result<Decision, Error> {
    let mut waiter = Waiter::new(items, timeout)?;
    loop {
        match waiter.step()? {
            Step::Sleep(duration) => std::thread::sleep(duration),
            Step::Done(decision) => return Ok(decision),
        }
    }
}

/// [`wait_all`], without blocking. Dropping the future refunds what it has reserved.
pub async fn wait_all_async<K: AsRef<[u8]>>(
    items: &[(&Limiter, K, u64)],
    timeout: Duration,
) -> Result<Decision, Error> {
    let mut waiter = Waiter::new(items, timeout)?;
    loop {
        let step;
        (waiter, step) = task::to_its_end(waiter.step_async()).await;
        match step? {
            Step::Sleep(duration) => task::sleep(duration).await,
            Step::Done(decision) => {
                waiter.keep();
                return Ok(decision);
            }
        }
    }
}

/// A wait in progress. Dropping it before it is done cancels it, and refunds what it has reserved.
pub struct Waiter {
    items: Items,
    timer: Stopwatch,
    deadline: u64,
    /// Nothing happens before this time.
    wake: u64,
    taken: Vec<Reservation>,
    /// How the last step waited, and so how a refund does when this is dropped.
    via: Via,
    retrying: bool,
    answer: Option<Decision>,
    /// A forked child that drops its copy must not refund its parent's reservation.
    process: u32,
}

struct Reservation {
    item: usize,
    at: u64,
}

impl Waiter {
    /// Starts the time-out. Nothing is reserved before the first step.
    pub fn new<K: AsRef<[u8]>>(items: &[(&Limiter, K, u64)], timeout: Duration) -> Result<Self, Error> {
        Self::of_items(Items::copy(items)?, timeout)
    }

    pub(crate) fn of_items(items: Items, timeout: Duration) -> Result<Self, Error> {
        let timer = Stopwatch::new(items.requests()[0].0.store.clock());
        Ok(Self {
            deadline: timer.now() + argument::duration("the timeout", timeout)?,
            items,
            timer,
            wake: 0,
            taken: Vec::new(),
            via: Via::Thread,
            retrying: false,
            answer: None,
            process: std::process::id(),
        })
    }

    /// Does all that can be done without sleeping.
    pub fn step(&mut self) -> Result<Step, Error> {
        let step = finish(self.step_via(Via::Thread))?;
        if matches!(step, Step::Done(_)) {
            self.keep();
        }
        Ok(step)
    }

    /// [`step`](Self::step), without blocking on the network. Run it to its end, so that a reservation
    /// that is on its way can be refunded. After `Done` the wait can still be cancelled, until `keep`.
    async fn step_async(mut self) -> (Self, Result<Step, Error>) {
        let step = self.step_via(Via::Waker).await;
        (self, step)
    }

    /// The caller has the decision, so there is nothing to refund any more.
    pub(crate) fn keep(&mut self) {
        self.taken.clear();
    }

    /// Cancels the wait. The future is ready when its refunds are made.
    pub(crate) fn refunds(&mut self, via: Via) -> impl Future<Output = ()> + Send + use<> {
        let (items, taken) = (std::mem::take(&mut self.items), std::mem::take(&mut self.taken));
        let is_ours = self.process == std::process::id();
        async move {
            for Reservation { item, at } in taken.into_iter().filter(|_| is_ours) {
                let (limiter, key, cost) = items.requests()[item];
                // There is nobody left to tell, and a lost refund only makes the limit stricter.
                let _ = limiter.give_back(key, cost, Taken::Unserved(at), via).await;
            }
        }
    }

    pub(crate) async fn step_via(&mut self, via: Via) -> Result<Step, Error> {
        self.via = via;
        loop {
            if let Some(rest) = self.timer.pass(self.wake) {
                return Ok(Step::Sleep(rest));
            }
            if let Some(answer) = &self.answer {
                return Ok(Step::Done(answer.clone()));
            }
            self.reserve().await?;
        }
    }

    async fn reserve(&mut self) -> Result<(), Error> {
        // A shadow item counts once, however often the others try again.
        let items = self.items.requests();
        let positions: Vec<usize> =
            (0..items.len()).filter(|&i| !(self.retrying && items[i].0.shadow)).collect();
        let requests: Vec<Request> = positions.iter().map(|&i| items[i]).collect();
        let left = self.deadline.saturating_sub(self.timer.now());
        let GroupDecision { mut decision, taken } =
            decide_all(Mode::Reserve(left), &requests, self.via).await?;
        let at = decision.at();
        self.taken.extend(taken.iter().map(|&index| Reservation { item: positions[index], at }));

        let outcome = decision.outcome;
        let by_bucket = || requests[decision.index()].0.spec.rules[decision.rule()].is_bucket();
        let is_final = match outcome.reason {
            _ if decision.allowed => true,
            Reason::TooLarge => true,
            Reason::Limited if by_bucket() => true,
            _ => outcome.retry_after > left,
        };
        decision.index = positions[decision.index()] as u8;
        self.wake = self.timer.now() + if is_final { outcome.delay } else { outcome.retry_after };
        self.answer = is_final.then_some(decision);
        self.retrying = true;
        Ok(())
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        match self.via {
            _ if self.taken.is_empty() => {}
            Via::Thread => finish(self.refunds(Via::Thread)),
            Via::Waker => drop(task::start(self.refunds(Via::Waker), drop)),
        }
    }
}
