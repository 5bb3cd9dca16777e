//! Waiting in turn, for a rate limit or for a slot.
//!
//! A waiter takes nothing until it is about to go, so a cancellation or a stall can't upset the rule. Until then it stands in
//! a [queue](queue) of its process, of which only the first asks the store. [Tickets](tickets) in the store keep different
//! processes' queues in order.
//!
//! A wait goes in steps, so that a language can cancel it in its own way. Between two steps the caller either sleeps, or
//! has the library [pause](Wait::pause), which costs it nothing until there is something to do.

mod arrival;
mod fair;
mod need;
mod place;
mod position;
mod queue;
mod tickets;
mod turns;
mod watchdog;

use std::time::{Duration, Instant};

pub(crate) use self::arrival::{Arrival, Signal};
pub(crate) use self::fair::{Asked, FairWait, Goal, Obstacle, Room};
pub(crate) use self::need::Need;
pub(crate) use self::place::wake_first;
pub(crate) use self::turns::{Booking, NextTurn, Turns};
use crate::model::{Decision, Error};
use crate::runtime::task::{self, Via, finish};

/// How often the first waiter of a queue looks whether its key has been blocked, pardoned, refunded or reset.
const LOOK_EVERY: Duration = Duration::from_millis(200);
/// A bucket's turn is taken this long before it comes, so that the time to wake a waiter doesn't slow the rate.
const LOOKAHEAD: Duration = Duration::from_millis(20);
/// A waiter that is later than this for its turn needs a new one. Otherwise all the turns of a stall would go at once.
pub(crate) const MAX_LATENESS: Duration = Duration::from_millis(50);

/// What a wait needs next.
#[derive(Debug)]
pub enum Step<T = Decision> {
    /// Sleep this long or pause, then step again. Waking early does no harm.
    Sleep(Duration),
    /// The wait is over.
    Done(T),
}

impl<T> Step<T> {
    pub(crate) fn map<U>(self, convert: impl FnOnce(T) -> U) -> Step<U> {
        match self {
            Self::Sleep(duration) => Step::Sleep(duration),
            Self::Done(answer) => Step::Done(convert(answer)),
        }
    }
}

/// Anything that is waited for in steps. Dropping it cancels it.
pub(crate) trait Wait: Send + Sized + 'static {
    type Answer: Send + 'static;

    /// Does all that can be done without sleeping. The future must be run to its end.
    fn step_via(&mut self, via: Via) -> impl Future<Output = Result<Step<Self::Answer>, Error>> + Send;

    /// Follows a step that gave a sleep. It is ready when another step is due, or at `limit`. It takes nothing, so it may be
    /// dropped at any time.
    fn pause(&mut self, limit: Option<Instant>, via: Via) -> impl Future<Output = ()> + Send;

    /// The caller has the answer, so a cancellation no longer undoes it.
    fn keep(&mut self) {}

    /// Waits on this thread.
    fn finish(&mut self) -> Result<Self::Answer, Error> {
        let answer = finish(self.finish_via(Via::Thread))?;
        self.keep();
        Ok(answer)
    }

    /// The future must be run to its end.
    fn finish_via(&mut self, via: Via) -> impl Future<Output = Result<Self::Answer, Error>> + Send {
        async move {
            loop {
                match self.step_via(via).await? {
                    Step::Sleep(_) => self.pause(None, via).await,
                    Step::Done(answer) => return Ok(answer),
                }
            }
        }
    }

    /// Waits without blocking. The future may be dropped at any time.
    fn finish_async(mut self) -> impl Future<Output = Result<(Self, Self::Answer), Error>> + Send {
        async move {
            loop {
                let step;
                (self, step) = task::to_its_end(async move {
                    let step = self.step_via(Via::Waker).await;
                    (self, step)
                })
                .await;
                match step? {
                    Step::Sleep(_) => self.pause(None, Via::Waker).await,
                    Step::Done(answer) => {
                        self.keep();
                        return Ok((self, answer));
                    }
                }
            }
        }
    }
}
