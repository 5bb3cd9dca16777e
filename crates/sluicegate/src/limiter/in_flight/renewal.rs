//! Renewing a lease unasked, as a task on the library's own threads.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_channel::oneshot;

use super::hold::Hold;
use crate::runtime::log;
use crate::runtime::task::{self, Via};

const RENEWALS_PER_LEASE: u32 = 3;
const RETRIES_PER_LEASE: u32 = 10;
const LONGEST_RETRY_PAUSE: Duration = Duration::from_millis(500);
/// How often a remote lease looks whether a connection has been lost. If so it is renewed at once, because its server
/// may have restarted without it.
const WATCH_EVERY: Duration = Duration::from_millis(250);

pub(super) fn keep_renewing(hold: &Arc<Hold>) {
    if !hold.needs_keeping() {
        return;
    }
    let (sender, released) = oneshot::channel();
    *hold.renewing.lock() = Some(sender);
    match task::start_timer() {
        Ok(()) => drop(task::start(renew_until(hold.clone(), released), drop)),
        Err(error) => log::warn(format_args!(
            "no thread could be started to look after a lease, so it will run out: {error}"
        )),
    }
}

async fn renew_until(hold: Arc<Hold>, mut released: oneshot::Receiver<()>) {
    let (store, lease_time) = (&hold.limiter.store, Duration::from_micros(hold.limiter.lease));
    let (interval, retry_pause) =
        (lease_time / RENEWALS_PER_LEASE, LONGEST_RETRY_PAUSE.min(lease_time / RETRIES_PER_LEASE));
    let is_due = |time: Instant| hold.limiter.max_hold.is_none_or(|most| time < hold.since + most);
    let (mut next, mut lost_connections) = (hold.since + interval, store.lost_connections());
    loop {
        let look = if lost_connections.is_some() { next.min(Instant::now() + WATCH_EVERY) } else { next };
        if !is_due(look) || Via::Waker.until(look, &mut released).await.is_some() {
            return;
        }
        let lost_before = std::mem::replace(&mut lost_connections, store.lost_connections());
        let start = Instant::now();
        if start < next && lost_connections == lost_before {
            continue;
        }
        // In a box, so that a lease which is released before its first renewal needn't have room for one.
        let renewed = Box::pin(hold.renew(Via::Waker)).await;
        // However slow the store was, this thread's other work gets a turn.
        let soonest = Instant::now() + retry_pause;
        next = match renewed {
            Ok(true) => soonest.max(start + interval),
            Ok(false) => return,
            Err(_) => soonest,
        };
    }
}
