//! Calls over several items: `consumeAll`, and every wait.

use std::cell::RefCell;

use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;
use sluicegate::Limiter;
use sluicegate::bridge::{self, Step, Waiter};

use crate::duration;
use crate::error::Result;
use crate::key::KeyBuffer;
use crate::slots::{Numbers, Slots};

type Item<'a> = (&'a External<Limiter>, Unknown<'a>, f64);

/// Empty once the wait has ended. Node drops the rest when their worker ends, which refunds them.
type Wait = RefCell<Option<Waiter>>;

#[napi(catch_unwind)]
pub fn consume_all(items: Vec<Item>, slots: Numbers) -> Result<()> {
    Slots::of(slots).put(&sluicegate::consume_all(&convert(items)?)?);
    Ok(())
}

#[napi(catch_unwind)]
pub fn start_wait(items: Vec<Item>, timeout_ms: f64) -> Result<External<Wait>> {
    let waiter = Waiter::new(&convert(items)?, duration::wait_from_ms("timeoutMs", timeout_ms)?)?;
    Ok(External::new(RefCell::new(Some(waiter))))
}

/// The milliseconds to sleep, or nothing once the decision is in `slots`.
#[napi(catch_unwind)]
pub fn step_wait(wait: &External<Wait>, slots: Numbers) -> Result<Option<f64>> {
    Ok(match wait.borrow_mut().as_mut().expect("the wait has ended").step()? {
        Step::Sleep(rest) => Some(duration::to_ms(rest)),
        Step::Done(decision) => {
            Slots::of(slots).put(&decision);
            None
        }
    })
}

/// Refunds a wait that wasn't done, without waiting for the garbage collector.
#[napi(catch_unwind)]
pub fn end_wait(wait: &External<Wait>) {
    wait.take();
}

fn convert(items: Vec<Item<'_>>) -> Result<Vec<(&Limiter, Vec<u8>, u64)>> {
    bridge::check_item_count(items.len())?;
    items
        .into_iter()
        .map(|(limiter, key, cost)| {
            Ok((&**limiter, KeyBuffer::new().read(key)?.to_vec(), bridge::cost_from_float(cost)?))
        })
        .collect()
}
