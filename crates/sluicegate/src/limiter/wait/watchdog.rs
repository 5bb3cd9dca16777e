//! Passing over waiters that don't come for their turn.
//!
//! A waiter's event loop may be stalled or closed, or blocked by a waiter behind it. Such a waiter is taken out of its queue,
//! and gets its old place back at its next step.

use std::time::Duration;

use super::arrival::Order;
use super::queue::{Member, Queue, Wakes};
use crate::os;

pub(super) const INTERVAL: Duration = Duration::from_millis(100);
/// A waiter is taken out when this many rounds in a row have found it overdue.
const OVERDUE_ROUNDS: u32 = 3;

#[derive(Default)]
pub(super) struct Watch {
    /// The first member, and when it was expected.
    overdue: Option<(Order, u64)>,
    rounds: u32,
    /// How many members the last round took out, if no absent member has been heard from since. A stalled loop may have
    /// thousands, so each round takes twice as many. Any that are awake come straight back.
    taken_out: usize,
}

pub(super) fn check(queue: &mut Queue, wakes: &mut Wakes) {
    let first =
        queue.first().filter(|_| queue.len() > 1).map(|first| (first.order, first.signal.expected_by()));
    let overdue = first.filter(|&(_, expected_by)| expected_by <= os::coarse_millis());
    let Watch { overdue: before, rounds, taken_out } = queue.watch;
    let rounds = if overdue == before { rounds + 1 } else { 1 };
    let count = match overdue {
        Some(_) if taken_out > 0 && rounds > 1 => 2 * taken_out,
        Some(_) if rounds >= OVERDUE_ROUNDS => 1,
        _ => 0,
    };
    for _ in 0..count.min(queue.len()) {
        let Some(Member { order, signal, .. }) = queue.first().cloned() else { break };
        wakes.push(signal);
        queue.remove(order, wakes);
    }
    queue.watch = if count > 0 {
        let next = queue.first().map(|next| (next.order, next.signal.expected_by()));
        Watch { overdue: next, rounds: 1, taken_out: count }
    } else {
        Watch { overdue, rounds, taken_out: 0 }
    };
}

pub(super) fn readmit(queue: &mut Queue, member: &Member) {
    if !queue.contains(member.order) {
        queue.insert(member);
        queue.watch.taken_out = 0;
    }
}
