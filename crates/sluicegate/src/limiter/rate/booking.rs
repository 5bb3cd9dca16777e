//! Checking a booked turn in the store, and giving it back.

use std::sync::Arc;
use std::time::Instant;

use sluicegate_core::Rule;
use sluicegate_core::bounds::MILLISECOND;
use sluicegate_core::edit::Taken;
use sluicegate_core::record::Record;
use sluicegate_core::waiting::last_turn;

use super::Limiter;
use super::group::Items;
use crate::limiter::wait::{Booking, MAX_LATENESS};
use crate::runtime::task::Via;
use crate::store::Edit;

/// Whether a turn is still to be used. It isn't if a key is blocked past it, or if the buckets have been emptied, so that the
/// call could go sooner. A store that fails changes nothing.
pub(super) async fn holds(items: &Items, booking: Booking, via: Via) -> bool {
    let mut is_booked = false;
    items.store().follow_overrides(via).await;
    for (limiter, key, _) in items.enforced() {
        let Some((words, now)) = limiter.read(key, via).await else { return true };
        let Ok(record) = Record::new(&words) else { return true };
        if record.block_end() > booking.turn.max(now) {
            return false;
        }
        let reaches_turn =
            |rule| last_turn(rule, record, now).is_ok_and(|last| last.max(now) + MILLISECOND >= booking.turn);
        is_booked |= limiter.spec_for(key).rules.iter().any(reaches_turn);
    }
    is_booked
}

/// Refunds a turn that no call has used. There is nobody to tell of a failure, which only leaves the limit stricter.
///
/// A bucket that has booked later turns keeps the cost. It would otherwise give its last turn to a second call.
pub(super) async fn give_back(items: &Items, booking: Booking, via: Via) {
    let is_past = booking.due + MAX_LATENESS < Instant::now();
    let taken = if is_past { Taken::At(booking.at) } else { Taken::Unserved(booking.at) };
    for (limiter, key, cost) in items.enforced().filter(|&(.., cost)| cost > 0) {
        let rules = refundable(limiter, key, booking, via).await;
        if !rules.is_empty() {
            let _ = limiter.edit(key, Edit::Refund { rules: &rules, cost, taken }, via).await;
        }
    }
}

pub(super) async fn give_back_all(items: Arc<Items>, bookings: Vec<Booking>, via: Via) {
    for booking in bookings {
        give_back(&items, booking, via).await;
    }
}

async fn refundable(limiter: &Limiter, key: &[u8], booking: Booking, via: Via) -> Arc<[Rule]> {
    let rules = &limiter.spec_for(key).rules;
    let copy = if rules.iter().any(Rule::is_bucket) { limiter.read(key, via).await } else { None };
    let Some((words, now)) = copy else { return rules.clone() };
    // The two times are rounded apart, so they can differ by a microsecond.
    let is_last = |rule: &&Rule| {
        Record::new(&words)
            .and_then(|record| last_turn(rule, record, now))
            .is_ok_and(|last| last <= booking.turn + 1)
    };
    rules.iter().filter(is_last).cloned().collect()
}
