//! Waiting for rate limits: first for the store to count the call, and then for the turn that it gives.

use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sluicegate_core::edit::Taken;
use sluicegate_core::waiting::Pace;

use super::goal::Rates;
use super::group::{Items, Request};
use super::{Limiter, booking};
use crate::limiter::wait::{Arrival, Booking, FairWait, MAX_LATENESS, NextTurn, Signal, Step, Turns, Wait};
use crate::model::argument::{MAX_WAIT, micros};
use crate::model::{Decision, Error};
use crate::os::fork;
use crate::runtime::counters::WaitTimer;
use crate::runtime::task::{self, Via, finish};

/// [`Limiter::wait`] over the items of [`consume_all`](crate::consume_all). It has the highest of their priorities.
pub fn wait_all<K: AsRef<[u8]>>(items: &[(&Limiter, K, u64)], timeout: Duration) -> Result<Decision, Error> {
    Waiter::new(items, timeout)?.finish()
}

/// [`wait_all`], without blocking. Dropping the future cancels the wait, and leaves nothing counted.
pub async fn wait_all_async<K: AsRef<[u8]>>(
    items: &[(&Limiter, K, u64)],
    timeout: Duration,
) -> Result<Decision, Error> {
    Ok(Waiter::new(items, timeout)?.finish_async().await?.1)
}

/// A wait in progress. Dropping it before it is done cancels it, and refunds what it has taken.
pub struct Waiter {
    wait: FairWait<Rates>,
    turn: Turn,
    /// What the store said when it counted the call.
    decision: Option<Decision>,
    since: Instant,
    /// How late it may be for its turn. It grows with each turn that is missed, so that a slow caller gets through.
    max_lateness: Duration,
    /// For a call that came with a turn, how long it may wait for another if it loses that.
    ///
    /// That time is as long as a full queue takes, or the call's first delay if that is longer.
    spare_timeout: Option<Duration>,
    /// When a pause is to end, while there is a turn.
    wake: Instant,
    /// How the last step waited, and so how a refund does when this is dropped.
    via: Via,
    timer: WaitTimer,
    /// Whether the metrics have counted the call as allowed.
    is_counted: bool,
    /// A forked child that drops its copy must not refund its parent's call.
    generation: u64,
}

#[derive(Default)]
enum Turn {
    /// Nothing is counted.
    #[default]
    None,
    /// The call is counted, and goes at one of the turns that its process has booked.
    Pooled(Turns),
    Own(Booking),
    /// The waiter came too late for it.
    Missed(Booking),
    /// The caller has gone ahead.
    Used(Booking),
}

impl Waiter {
    /// Starts the time-out. Nothing is taken before the first step.
    pub fn new<K: AsRef<[u8]>>(items: &[(&Limiter, K, u64)], timeout: Duration) -> Result<Self, Error> {
        let priority = items.iter().map(|(limiter, ..)| limiter.priority).max().unwrap_or(0);
        Self::of_items(Items::copy(items)?, Arrival::now(priority), timeout)
    }

    /// Serves the [`delay`](Decision::delay) of a call on `items` that has just been allowed.
    ///
    /// It ends in a refusal if a key is blocked meanwhile. Nothing is counted then.
    pub fn for_delay(items: Items, decision: Decision) -> Result<Self, Error> {
        Self::for_delay_since(items, decision, Instant::now())
    }

    pub(crate) fn for_delay_since(items: Items, decision: Decision, since: Instant) -> Result<Self, Error> {
        let specs =
            Vec::from_iter(items.enforced().map(|(limiter, key, _)| limiter.spec_for(key).into_owned()));
        let rules = specs.iter().flat_map(|spec| &spec.rules[..]);
        let longest_delay = rules.map(|rule| Pace::of(rule).time_for(rule.queue.into())).max().unwrap_or(0);
        let spare_timeout = Duration::from_micros(longest_delay).max(decision.delay()).min(MAX_WAIT);
        let mut waiter = Self::of_items(items, Arrival::now(0), MAX_WAIT)?;
        (waiter.spare_timeout, waiter.wait.goal.has_counted_shadows) = (Some(spare_timeout), true);
        waiter.is_counted = true;
        waiter.book(decision, since);
        Ok(waiter)
    }

    pub(crate) fn of_items(items: Items, arrival: Arrival, timeout: Duration) -> Result<Self, Error> {
        let ((rates, needs), now) = (Rates::new(items, timeout)?, Instant::now());
        Ok(Self {
            wait: FairWait::new(rates, needs, arrival, timeout)?,
            turn: Turn::None,
            decision: None,
            since: now,
            max_lateness: MAX_LATENESS,
            spare_timeout: None,
            wake: now,
            via: Via::Thread,
            timer: WaitTimer::default(),
            is_counted: false,
            generation: fork::generation(),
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

    /// Sleeps until the wait is over.
    pub fn wait(mut self) -> Result<Decision, Error> {
        self.finish()
    }

    pub(crate) fn signal(&self) -> &Arc<Signal> {
        self.wait.signal()
    }

    /// Whether the next step may wait for the network. The one that ends a wait doesn't, so that the caller can take it on
    /// its own thread, just before it goes ahead.
    pub(crate) fn is_remote(&self) -> bool {
        self.items().store().is_remote() && !matches!(self.turn, Turn::Own(_))
    }

    /// The turn of a wait that has ended with the call allowed.
    pub(crate) fn booking(&self) -> Option<Booking> {
        if let Turn::Own(booking) | Turn::Used(booking) = self.turn { Some(booking) } else { None }
    }

    /// Cancels the wait. The future is ready when its refunds are made.
    pub(crate) fn refunds(&mut self, via: Via) -> impl Future<Output = ()> + Send + use<> {
        self.wait.leave();
        self.timer.stop();
        let (items, is_ours) = (self.items().clone(), self.generation == fork::generation());
        // The next waiter can have a turn that is still to come.
        if let Turn::Own(booking) = self.turn
            && is_ours
            && Instant::now() < booking.due
        {
            self.turn = self.pool(booking);
        }
        let (turn, shadow_charges) =
            (mem::take(&mut self.turn), mem::take(&mut self.wait.goal.shadow_charges));
        async move {
            match turn {
                _ if !is_ours => return,
                Turn::Own(booking) | Turn::Missed(booking) => booking::give_back(&items, booking, via).await,
                Turn::Pooled(turns) if turns.withdraw() => {
                    while let Some(spare) = turns.take_spare() {
                        booking::give_back(&items, spare, via).await;
                    }
                }
                _ => {}
            }
            for (item, at) in shadow_charges {
                let (limiter, key, cost) = items.requests()[item];
                let _ = limiter.give_back(key, cost, Taken::Unserved(at), via).await;
            }
        }
    }

    fn items(&self) -> &Arc<Items> {
        &self.wait.goal.items
    }

    fn book(&mut self, decision: Decision, now: Instant) {
        let (at, clock) = (decision.at(), self.items().store().clock());
        let booking = Booking { at, turn: at + decision.outcome.delay, due: now + decision.delay() };
        self.turn = if clock.is_manual() {
            clock.reach(booking.turn);
            Turn::Own(Booking { due: now, ..booking })
        } else if booking.is_imminent(now) {
            Turn::Own(booking)
        } else {
            self.pool(booking)
        };
        self.decision = Some(decision);
    }

    fn pool(&self, booking: Booking) -> Turn {
        let turns = self.wait.join_turns();
        turns.add(booking);
        Turn::Pooled(turns)
    }

    /// Gives a sleep, unless the turn has changed or there is more to do at once.
    async fn follow_pool(&mut self, next: NextTurn, now: Instant, via: Via) -> Option<Duration> {
        match next {
            NextTurn::SleepUntil(time) => return Some(self.sleep_until(time, now)),
            NextTurn::Behind(sleep) => {
                self.wake = now + MAX_WAIT;
                self.signal().expect_within(sleep);
                return Some(sleep);
            }
            NextTurn::Assigned(booking) => self.turn = Turn::Own(booking),
            NextTurn::None => {
                self.turn = Turn::None;
                self.spare_timeout.into_iter().for_each(|timeout| self.wait.restart_timeout(timeout));
            }
            NextTurn::Missed(missed) => {
                drop(task::start(booking::give_back_all(self.items().clone(), missed, Via::Waker), drop));
            }
            NextTurn::Check(first) => {
                if let (false, Turn::Pooled(turns)) =
                    (booking::holds(self.items(), first, via).await, &self.turn)
                {
                    // These end before the waiters book again. A later refund would cancel one of the new turns.
                    let refunds = booking::give_back_all(self.items().clone(), turns.take_all(), via);
                    match via {
                        Via::Thread => refunds.await,
                        Via::Waker => task::to_its_end(refunds).await,
                    }
                }
            }
        }
        None
    }

    fn sleep_until(&mut self, time: Instant, now: Instant) -> Duration {
        let sleep = time.saturating_duration_since(now);
        self.wake = time;
        self.signal().expect_within(sleep);
        sleep
    }

    /// A call that is paced by a bucket reports the whole of its wait as its delay.
    fn answer(&self, booking: Booking) -> Decision {
        let mut decision = self.decision.clone().expect("a turn comes with a decision");
        decision.outcome.at = booking.at;
        if decision.outcome.delay > 0 && !self.items().store().clock().is_manual() {
            decision.outcome.delay = micros(booking.due.saturating_duration_since(self.since));
        }
        decision
    }

    /// Adds a step to the metrics. The wait counts for its first limiter, and a refusal for the one that gave it.
    ///
    /// A delayed call has been counted as allowed already. If its key is then blocked, the call counts under both reasons.
    fn count(&mut self, step: &Step) {
        let items = &self.wait.goal.items;
        match step {
            Step::Sleep(sleep) => self.timer.start(*sleep, || items.enforced().next()?.0.metrics()),
            Step::Done(decision) => {
                self.timer.stop();
                let count = |(limiter, key, _): Request| {
                    limiter.count(key, decision.reason(), decision.degraded, decision.at())
                };
                if !decision.allowed {
                    count(items.requests()[decision.index()]);
                } else if !mem::replace(&mut self.is_counted, true) {
                    items.enforced().for_each(count);
                }
            }
        }
    }

    async fn advance(&mut self, via: Via) -> Result<Step, Error> {
        self.via = via;
        loop {
            let (now, store) = (Instant::now(), self.items().store());
            let is_real = !store.clock().is_manual();
            // The reply to such a step reaches its caller later, perhaps after a stall. So the wait ends in another step.
            let is_detached = is_real && via == Via::Waker && store.is_remote();
            if !matches!(self.turn, Turn::None) {
                self.signal().take();
            }
            match &self.turn {
                Turn::None => match self.wait.step(via).await? {
                    Step::Done(decision) if decision.allowed => self.book(decision, Instant::now()),
                    step => return Ok(step),
                },
                Turn::Pooled(turns) => {
                    if let Some(sleep) = self.follow_pool(turns.next(now), now, via).await {
                        return Ok(Step::Sleep(sleep));
                    }
                }
                &Turn::Own(booking) if now < booking.due => {
                    return Ok(Step::Sleep(self.sleep_until(booking.due, now)));
                }
                &Turn::Own(booking) if is_real && now > booking.due + self.max_lateness => {
                    (self.turn, self.max_lateness) = (Turn::Missed(booking), 2 * (now - booking.due));
                    return Ok(Step::Sleep(self.sleep_until(now, now)));
                }
                &Turn::Own(booking) | &Turn::Used(booking) => return Ok(Step::Done(self.answer(booking))),
                &Turn::Missed(booking) => {
                    self.turn = Turn::None;
                    booking::give_back(self.items(), booking, via).await;
                    self.turn = Turn::Pooled(self.wait.join_turns());
                }
            }
            if let (Turn::Own(booking), true) = (&self.turn, is_detached) {
                return Ok(Step::Sleep(self.sleep_until(booking.due, Instant::now())));
            }
        }
    }
}

impl Wait for Waiter {
    type Answer = Decision;

    async fn step_via(&mut self, via: Via) -> Result<Step, Error> {
        self.advance(via).await.inspect(|step| self.count(step))
    }

    async fn pause(&mut self, limit: Option<Instant>, via: Via) {
        if matches!(self.turn, Turn::None) {
            return self.wait.pause(limit, via).await;
        }
        self.signal().sleep_until(self.wake, limit, via).await;
    }

    fn keep(&mut self) {
        self.wait.goal.shadow_charges.clear();
        if let Turn::Own(booking) = self.turn {
            self.turn = Turn::Used(booking);
        }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        match self.via {
            _ if matches!(self.turn, Turn::None | Turn::Used(_))
                && self.wait.goal.shadow_charges.is_empty() => {}
            Via::Thread => finish(self.refunds(Via::Thread)),
            Via::Waker => drop(task::start(self.refunds(Via::Waker), drop)),
        }
    }
}
