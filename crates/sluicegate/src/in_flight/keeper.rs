//! What the library does for a lease unasked: it renews it, and goes on with a release that failed.
//!
//! Both are tasks on the library's own threads. Renewing and releasing can safely be sent again.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures_channel::oneshot;
use sluicegate_core::lease::Action;

use super::hold::Hold;
use crate::logbook;
use crate::os::process::PerProcess;
use crate::task::{self, Via, lock};

const RENEWALS_PER_LEASE: u32 = 3;
const RETRIES_PER_LEASE: u32 = 10;
const LONGEST_RETRY_PAUSE: Duration = Duration::from_millis(500);
/// Bounds the memory that a server which keeps timing out can cost.
const MOST_WITHDRAWALS: usize = 16_384;

pub(super) fn keep_renewing(hold: &Arc<Hold>) {
    if !hold.needs_keeping() {
        return;
    }
    let (hold, (sender, mut released)) = (hold.clone(), oneshot::channel());
    *lock(&hold.renewing) = Some(sender);
    start(async move {
        let interval = lease_time(&hold) / RENEWALS_PER_LEASE;
        let is_due = |time: Instant| hold.limiter.max_hold.is_none_or(|most| time < hold.since + most);
        let mut next = hold.since + interval;
        while is_due(next) && Via::Waker.until(next, &mut released).await.is_none() {
            let start = Instant::now();
            let renewed = hold.renew(Via::Waker).await;
            // However slow the store was, this thread's other work gets a turn.
            let soonest = Instant::now() + retry_pause(&hold);
            next = match renewed {
                Ok(true) => soonest.max(start + interval),
                Ok(false) => return,
                Err(_) => soonest,
            };
        }
    });
}

pub(super) fn keep_releasing(hold: Arc<Hold>) {
    if hold.needs_keeping() {
        start(async move { release_in_time(&hold).await });
    }
}

/// Releases a lease whose request got no answer, in case the server granted it.
pub(super) fn withdraw(hold: Hold) {
    static PENDING: PerProcess<AtomicUsize> = PerProcess::new();
    let pending = PENDING.get_or_init(AtomicUsize::default);
    let one_more = |count| (count < MOST_WITHDRAWALS).then_some(count + 1);
    if hold.needs_keeping() && pending.fetch_update(Relaxed, Relaxed, one_more).is_ok() {
        start(async move {
            release_in_time(&hold).await;
            pending.fetch_sub(1, Relaxed);
        });
    }
}

async fn release_in_time(hold: &Hold) {
    let end = Instant::now() + lease_time(hold);
    while Instant::now() < end {
        task::sleep(retry_pause(hold)).await;
        if hold.send(Action::Release, Via::Waker).await.is_ok() {
            return;
        }
    }
}

fn lease_time(hold: &Hold) -> Duration {
    Duration::from_micros(hold.limiter.lease)
}

fn retry_pause(hold: &Hold) -> Duration {
    (lease_time(hold) / RETRIES_PER_LEASE).min(LONGEST_RETRY_PAUSE)
}

fn start(work: impl Future<Output = ()> + Send + 'static) {
    match task::start_timer() {
        Ok(()) => drop(task::start(work, drop)),
        Err(error) => logbook::warn(format_args!(
            "no thread could be started to look after a lease, so it will run out: {error}"
        )),
    }
}
