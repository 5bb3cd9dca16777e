//! Waiting for a slot. The steps are here, and the sleeping is the caller's, so that each language waits on
//! its own timers. No store can call a waiter back, so it asks again, less and less often.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use sluicegate_core::Reason;
use sluicegate_core::bounds::{MILLISECOND, SECOND};

use super::{InFlightLimiter, Lease};
use crate::limiter::Step;
use crate::model::identity::Id;
use crate::model::{Error, argument};
use crate::os::process::PerProcess;
use crate::runtime::clock::Stopwatch;
use crate::runtime::task::{Via, finish};

const FIRST_PAUSE: u64 = MILLISECOND;
const LONGEST_LOCAL_PAUSE: u64 = 10 * MILLISECOND;
const LONGEST_REMOTE_PAUSE: u64 = 50 * MILLISECOND;
/// Beyond this many waiters in a process, the pauses grow with their number. So together they ask no more often,
/// and can't time out a store that is well.
const CROWD: u64 = 50;

/// A wait for a slot. It holds nothing between its steps, so it can be dropped at any time.
pub struct Acquirer {
    limiter: InFlightLimiter,
    /// As it is stored.
    key: Arc<[u8]>,
    timer: Stopwatch,
    deadline: u64,
    /// Nothing happens before this time.
    wake: u64,
    pause: u64,
    /// From its first refusal.
    waiting: Option<Waiting>,
}

/// One of the process's waiters.
struct Waiting(&'static AtomicU64);

impl Waiting {
    fn new() -> Self {
        static WAITERS: PerProcess<AtomicU64> = PerProcess::new();
        let waiters = WAITERS.get_or_init(AtomicU64::default);
        waiters.fetch_add(1, Relaxed);
        Self(waiters)
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Acquirer {
    /// Starts the time-out. Nothing is taken before the first step.
    pub fn new(limiter: &InFlightLimiter, key: &[u8], timeout: Duration) -> Result<Self, Error> {
        let timer = Stopwatch::new(limiter.store.clock());
        Ok(Self {
            limiter: limiter.clone(),
            key: Id::new(&limiter.name, key, &mut None)?.key.into(),
            deadline: timer.now() + argument::duration("the timeout", timeout)?,
            timer,
            wake: 0,
            pause: FIRST_PAUSE,
            waiting: None,
        })
    }

    /// Does all that can be done without sleeping. A step after `Done` asks for another slot.
    pub fn step(&mut self) -> Result<Step<Lease>, Error> {
        finish(self.step_via(Via::Thread))
    }

    /// [`step`](Self::step), without blocking on the network. Run it to its end, so that a slot that is on
    /// its way can be given back. Dropping its lease never blocks.
    pub(super) async fn step_async(mut self) -> (Self, Result<Step<Lease>, Error>) {
        let step = self.step_via(Via::Waker).await;
        (self, step)
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.limiter.store.is_remote()
    }

    pub(crate) async fn step_via(&mut self, via: Via) -> Result<Step<Lease>, Error> {
        loop {
            if let Some(rest) = self.timer.pass(self.wake) {
                return Ok(Step::Sleep(rest));
            }
            let (lease, first_end) = Lease::take(&self.limiter, &self.key, via).await?;
            let left = self.deadline.saturating_sub(self.timer.now());
            let pause = match lease.reason() {
                _ if lease.allowed() => return Ok(Step::Done(lease)),
                Reason::Limited if left > 0 => self.next_pause(first_end).min(left),
                Reason::StoreError if left >= SECOND => SECOND,
                _ => return Ok(Step::Done(lease)),
            };
            self.wake = self.timer.now() + pause;
        }
    }

    fn next_pause(&mut self, first_end: u64) -> u64 {
        let store = &self.limiter.store;
        // Nobody releases while a manual clock is moved, so only a lease's end can free a slot.
        if store.clock().is_manual() {
            return first_end;
        }
        let longest = if store.is_remote() { LONGEST_REMOTE_PAUSE } else { LONGEST_LOCAL_PAUSE };
        let waiters = self.waiting.get_or_insert_with(Waiting::new).0.load(Relaxed);
        let half = self.pause.max(longest * waiters / CROWD) / 2;
        self.pause = longest.min(self.pause * 2);
        // Spread, so that waiters that came together don't all ask together.
        half + getrandom::u64().unwrap_or(0) % half
    }
}
