//! A limiter's operations on one key.

use std::ffi::c_char;

use sluicegate::host::Uncancellable;
use sluicegate::{Decision, Limiter};

use crate::argument::{self, duration, output};
use crate::decision::sluicegate_decision;
use crate::guard::{Message, guard, guard_decision};
use crate::limiter::{LIMITERS, sluicegate_limiter};
use crate::report;
use crate::status::{Failure, sluicegate_status};
use crate::structs::Destination;
use crate::text::sluicegate_text;

/// Takes `cost` from every rule if it fits them all, else from none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_limiter_consume(
    limiter: *const sluicegate_limiter,
    key: *const c_char,
    key_length: usize,
    cost: i64,
    decision: *mut sluicegate_decision,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    // SAFETY: the ABI's contract.
    unsafe {
        decide(limiter, key, key_length, decision, error, |limiter, key| {
            Ok(limiter.consume(key, argument::cost(cost)?)?)
        })
    }
}

/// Says whether a consume would be allowed, and changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_limiter_peek(
    limiter: *const sluicegate_limiter,
    key: *const c_char,
    key_length: usize,
    cost: i64,
    decision: *mut sluicegate_decision,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    // SAFETY: the ABI's contract.
    unsafe {
        decide(limiter, key, key_length, decision, error, |limiter, key| {
            Ok(limiter.peek(key, argument::cost(cost)?)?)
        })
    }
}

/// Consumes, except that a bucket admits the call if its delay is at most `max_wait`. Starts no block.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_limiter_reserve(
    limiter: *const sluicegate_limiter,
    key: *const c_char,
    key_length: usize,
    cost: i64,
    max_wait: i64,
    decision: *mut sluicegate_decision,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    // SAFETY: the ABI's contract.
    unsafe {
        decide(limiter, key, key_length, decision, error, |limiter, key| {
            Ok(limiter.reserve(key, argument::cost(cost)?, duration("max_wait", max_wait)?)?)
        })
    }
}

/// Sleeps until the call may go ahead, or refuses as soon as it is clear that `timeout` is not enough.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_limiter_wait(
    limiter: *const sluicegate_limiter,
    key: *const c_char,
    key_length: usize,
    cost: i64,
    timeout: i64,
    decision: *mut sluicegate_decision,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    let _uncancellable = Uncancellable::begin();
    // SAFETY: the ABI's contract.
    unsafe {
        decide(limiter, key, key_length, decision, error, |limiter, key| {
            Ok(limiter.wait(key, argument::cost(cost)?, duration("the timeout", timeout)?)?)
        })
    }
}

/// Takes `cost` whether or not it fits, for work that is already done.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_limiter_charge(
    limiter: *const sluicegate_limiter,
    key: *const c_char,
    key_length: usize,
    cost: i64,
    decision: *mut sluicegate_decision,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    // SAFETY: the ABI's contract.
    unsafe {
        decide(limiter, key, key_length, decision, error, |limiter, key| {
            Ok(limiter.charge(key, argument::cost(cost)?)?)
        })
    }
}

/// Gives back cost that was taken at `*at`, a decision's. For NULL it comes off the newest usage.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_limiter_refund(
    limiter: *const sluicegate_limiter,
    key: *const c_char,
    key_length: usize,
    cost: i64,
    at: Option<&i64>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    // SAFETY: the ABI's contract.
    unsafe {
        on_key(limiter, key, key_length, error, |limiter, key| {
            let at = at.map(|&at| argument::time("at", at)).transpose()?;
            Ok(limiter.refund(key, argument::cost(cost)?, at)?)
        })
    }
}

/// Refuses the key for `duration` from now. 0 lifts a block.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_limiter_block(
    limiter: *const sluicegate_limiter,
    key: *const c_char,
    key_length: usize,
    duration: i64,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    // SAFETY: the ABI's contract.
    unsafe {
        on_key(limiter, key, key_length, error, |limiter, key| {
            Ok(limiter.block(key, argument::duration("a block", duration)?)?)
        })
    }
}

/// Forgets the key's usage and its block.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_limiter_reset(
    limiter: *const sluicegate_limiter,
    key: *const c_char,
    key_length: usize,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    // SAFETY: the ABI's contract.
    unsafe { on_key(limiter, key, key_length, error, |limiter, key| Ok(limiter.reset(key)?)) }
}

/// Gives `[{"rule", "limit", "used", "remaining", "reset_after"}]`, an object for each rule.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_limiter_usage(
    limiter: *const sluicegate_limiter,
    key: *const c_char,
    key_length: usize,
    json: Option<&mut *mut sluicegate_text>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    // SAFETY: the ABI's contract.
    unsafe {
        on_key(limiter, key, key_length, error, |limiter, key| {
            let json = output("the JSON", json)?;
            *json = report::new(limiter.usage(key)?)?;
            Ok(())
        })
    }
}

#[inline(always)]
unsafe fn on_key(
    limiter: *const sluicegate_limiter,
    key: *const c_char,
    key_length: usize,
    error: Message,
    call: impl FnOnce(&Limiter, &[u8]) -> Result<(), Failure>,
) -> sluicegate_status {
    // SAFETY: the ABI's contract.
    guard(error, || call(&*LIMITERS.get(limiter)?, unsafe { argument::bytes("the key", key, key_length) }?))
}

#[inline(always)]
unsafe fn decide(
    limiter: *const sluicegate_limiter,
    key: *const c_char,
    key_length: usize,
    decision: *mut sluicegate_decision,
    error: Message,
    call: impl FnOnce(&Limiter, &[u8]) -> Result<Decision, Failure>,
) -> sluicegate_status {
    guard_decision(error, || {
        let limiter = LIMITERS.get(limiter)?;
        // SAFETY: the ABI's contract.
        let (key, destination) =
            unsafe { (argument::bytes("the key", key, key_length)?, Destination::new(decision)?) };
        destination.fill(&call(&limiter, key)?);
        Ok(())
    })
}
