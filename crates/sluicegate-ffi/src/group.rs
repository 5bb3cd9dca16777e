//! Calls over several limiters and keys.

use std::ffi::c_char;

use sluicegate::host::{Items, Waiter};
use sluicegate::{Error, Limiter, host};

use crate::argument;
use crate::decision::sluicegate_decision;
use crate::guard::guard;
use crate::limiter::{LIMITERS, sluicegate_limiter};
use crate::status::Failure;
use crate::status::sluicegate_status;
use crate::structs::{self, Destination, versioned};
use crate::text::sluicegate_text;

/// One part of a call over several records.
#[repr(C)]
pub struct sluicegate_item {
    /// Set this to `sizeof(sluicegate_item)`.
    pub size: u32,
    /// The limiter.
    pub limiter: *const sluicegate_limiter,
    /// The key.
    pub key: *const c_char,
    /// Its length in bytes.
    pub key_length: usize,
    /// The cost.
    pub cost: i64,
}
versioned!(sluicegate_item, 40);

/// Consumes from 1 to 16 different records of one store: from all of them, or from none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_items_consume(
    items: *const sluicegate_item,
    count: usize,
    decision: *mut sluicegate_decision,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        // SAFETY: the ABI's contract.
        unsafe { Destination::new(decision)?.fill(&with_items(items, count, sluicegate::consume_all)?) };
        Ok(())
    })
}

/// `sluicegate_limiter_wait` over the same items.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_items_wait(
    items: *const sluicegate_item,
    count: usize,
    timeout: i64,
    decision: *mut sluicegate_decision,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let timeout = argument::duration("the timeout", timeout)?;
        // SAFETY: the ABI's contract.
        unsafe {
            Destination::new(decision)?
                .fill(&with_items(items, count, |items| sluicegate::wait_all(items, timeout))?)
        };
        Ok(())
    })
}

/// Sleeps for the delay of `*decision`, which has just allowed these items, and then replaces it. The new one is a refusal if a
/// key was blocked meanwhile, and nothing is counted then. Unlike a plain sleep, this keeps to the rule after a stall.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_items_delay(
    items: *const sluicegate_item,
    count: usize,
    decision: *mut sluicegate_decision,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    let _uncancellable = host::Uncancellable::begin();
    guard(error, || {
        // SAFETY: the ABI's contract.
        let (destination, (items, limiters)) = unsafe {
            let copy = |items: &[(&Limiter, &[u8], u64)]| {
                Ok((Items::copy(items)?, Vec::from_iter(items.iter().map(|item| item.0.clone()))))
            };
            (Destination::new(decision)?, with_items(items, count, copy)?)
        };
        let given = destination.read();
        if given.allowed != 0 && given.delay > 0 {
            let index = (given.index as usize).min(count - 1);
            let decision = host::with_index(given.restore(&limiters[index])?, index);
            destination.fill(&Waiter::for_delay(items, decision)?.wait()?);
        }
        Ok(())
    })
}

/// `items` is NULL, or points to `count` items that are each as long as the first says.
pub(crate) unsafe fn with_items<'a, T>(
    items: *const sluicegate_item,
    count: usize,
    call: impl FnOnce(&[(&Limiter, &'a [u8], u64)]) -> Result<T, Error>,
) -> Result<T, Failure> {
    host::check_item_count(count)?;
    let read = |item: sluicegate_item| {
        // SAFETY: the caller's promise.
        let key = unsafe { argument::bytes("the key", item.key, item.key_length) }?;
        Ok((LIMITERS.get(item.limiter)?, key, argument::cost(item.cost)?))
    };
    // SAFETY: the caller's promise.
    let held =
        unsafe { structs::read_array(items, count) }?.map(read).collect::<Result<Vec<_>, Failure>>()?;
    Ok(call(&held.iter().map(|(limiter, key, cost)| (&**limiter, *key, *cost)).collect::<Vec<_>>())?)
}
