//! Futures that are ready at an instant, on one thread for the process.
//!
//! `futures-timer` does the like, but its thread doesn't come back after a fork.

use std::collections::BTreeMap;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use crate::os::process::{self, PerProcess};
use crate::os::sync::{Condvar, Mutex, MutexGuard};

/// With nothing to time for this long, the thread ends.
const IDLE: Duration = Duration::from_secs(30);

#[derive(Default)]
struct Timer {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// By time and serial number.
    sleepers: BTreeMap<(Instant, u64), Waker>,
    serial: u64,
    /// When the thread looks next; `None` if there is no thread.
    next_look: Option<Instant>,
}

fn timer() -> &'static Timer {
    static TIMER: PerProcess<Timer> = PerProcess::new();
    TIMER.get_or_init(Timer::default)
}

/// Makes sure that sleeps which begin soon won't have to block their thread.
pub(crate) fn start_timer() -> io::Result<()> {
    timer().looking_by(Instant::now() + IDLE).map(drop)
}

pub(super) struct Sleep {
    time: Instant,
    entry: Option<(&'static Timer, u64)>,
}

impl Sleep {
    pub(super) fn until(time: Instant) -> Self {
        Self { time, entry: None }
    }

    fn leave(&mut self) {
        // A forked child leaves its parent's timer alone.
        if let Some((owner, serial)) = self.entry.take().filter(|entry| std::ptr::eq(entry.0, timer())) {
            let waker = owner.state.lock().sleepers.remove(&(self.time, serial));
            // This may drop a task, and with it another sleep, so the lock is released first.
            drop(waker);
        }
    }
}

impl Future for Sleep {
    /// An error at once, if the process has no timer and may start no more threads.
    type Output = io::Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.leave();
        if Instant::now() >= self.time {
            return Poll::Ready(Ok(()));
        }
        let timer = timer();
        let mut state = timer.looking_by(self.time)?;
        state.serial += 1;
        let serial = state.serial;
        state.sleepers.insert((self.time, serial), context.waker().clone());
        self.entry = Some((timer, serial));
        Poll::Pending
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        self.leave();
    }
}

impl Timer {
    /// Has the thread look no later than `time`, and starts it if there is none.
    fn looking_by(&'static self, time: Instant) -> io::Result<MutexGuard<'static, State>> {
        let mut state = self.state.lock();
        match state.next_look {
            None => process::spawn("sluicegate-time", || self.run())?,
            Some(next_look) if time < next_look => self.changed.notify_one(),
            Some(_) => return Ok(state),
        }
        state.next_look = Some(time);
        Ok(state)
    }

    fn run(&self) {
        let mut state = self.state.lock();
        loop {
            let now = Instant::now();
            if let Some(due) = state.sleepers.first_entry().filter(|first| first.key().0 <= now) {
                let waker = due.remove();
                drop(state);
                // Other sleepers still need this thread if a waker panics.
                let _ = catch_unwind(AssertUnwindSafe(|| waker.wake()));
                state = self.state.lock();
                continue;
            }
            let first = state.sleepers.first_key_value().map(|((time, _), _)| *time);
            // Keeping to a time whose sleeper has left spares the next one a wake-up of this thread.
            let planned = first.or(state.next_look.filter(|&time| time > now));
            let next_look = *state.next_look.insert(planned.unwrap_or(now + IDLE));
            let timed_out;
            (state, timed_out) = self.changed.wait_timeout(state, next_look - now);
            if planned.is_none() && timed_out && state.sleepers.is_empty() {
                state.next_look = None;
                return;
            }
        }
    }
}
