//! The hot path: `consume`, `peek`, `reserve` and `charge`. Its sync form is written against Node-API
//! itself, because napi-rs's checks of the arguments take longer than the decision.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use napi::bindgen_prelude::{External, FromNapiValue, Function, Unknown, panic_to_error};
use napi::{Env, JsError, JsValue, check_status, sys};
use napi_derive::napi;
use sluicegate::{Limiter, bridge};

use crate::error::Result;
use crate::key::{self, KeyBuffer};
use crate::mailbox::{Answer, Mailbox, Ticket};
use crate::slots::{Numbers, REASONS, Slots};

/// The names of the reasons, by their number in the slots.
#[napi(catch_unwind)]
pub fn reasons() -> Vec<&'static str> {
    REASONS.iter().map(|reason| reason.as_str()).collect()
}

/// Takes the mode and the cost from `slots`.
#[napi(catch_unwind)]
pub fn decide_later(
    env: &Env,
    mailbox: &External<Mailbox>,
    limiter: &External<Limiter>,
    key: Unknown,
    slots: Numbers,
) -> Result<Ticket> {
    let slots = Slots::of(slots);
    let (limiter, mode, key, cost) =
        (Limiter::clone(limiter), slots.mode()?, key::to_vec(key)?, slots.cost()?);
    mailbox.start(env, async move {
        Ok(Answer::Decision(bridge::decide_async(&limiter, mode, &key, cost).await?))
    })
}

/// Makes `decide(limiter, key)`, which takes its other arguments from `slots` and answers there.
#[napi(catch_unwind)]
pub fn decider<'env>(env: &'env Env, slots: Unknown<'env>) -> Result<Function<'env>> {
    let data = ptr::from_mut(Slots::of(Numbers::from_unknown(slots)?));
    let (env, name, mut function) = (env.raw(), c"decide", ptr::null_mut());
    // SAFETY: the values are live. An array's memory never moves once its address has been asked for,
    // and the property keeps it for as long as the function can be called.
    unsafe {
        check_status!(sys::napi_create_function(
            env,
            name.as_ptr(),
            name.count_bytes() as isize,
            Some(guarded),
            data.cast(),
            &mut function
        ))?;
        check_status!(sys::napi_set_named_property(env, function, c"slots".as_ptr(), slots.raw()))?;
        Ok(Function::from_napi_value(env, function)?)
    }
}

unsafe extern "C" fn guarded(env: sys::napi_env, info: sys::napi_callback_info) -> sys::napi_value {
    // SAFETY: Node is calling the function that `decider` made.
    let result = catch_unwind(AssertUnwindSafe(|| unsafe { decide(env, info) }));
    if let Err(thrown) = result.unwrap_or_else(|panic| Err(panic_to_error(panic).into())) {
        // SAFETY: `env` is this call's.
        unsafe { JsError::from(thrown).throw_into(env) };
    }
    ptr::null_mut()
}

/// # Safety
///
/// `info` must be a call of a function that `decider` made.
#[inline(always)]
unsafe fn decide(env: sys::napi_env, info: sys::napi_callback_info) -> Result<()> {
    let mut arguments = [ptr::null_mut(); 2];
    let (mut count, mut slots, mut limiter) = (arguments.len(), ptr::null_mut(), ptr::null_mut());
    // SAFETY: the data is `decider`'s slots, which nothing else touches while this thread is here.
    // The external is one that `new_limiter` made: JavaScript takes it from a private field.
    let (slots, limiter, key) = unsafe {
        let this = ptr::null_mut();
        check_status!(sys::napi_get_cb_info(
            env,
            info,
            &mut count,
            arguments.as_mut_ptr(),
            this,
            &mut slots
        ))?;
        check_status!(sys::napi_get_value_external(env, arguments[0], &mut limiter))?;
        let key = Unknown::from_raw_unchecked(env, arguments[1]);
        (&mut *slots.cast::<Slots>(), &*limiter.cast::<External<Limiter>>(), key)
    };
    let mut buffer = KeyBuffer::new();
    let decision = bridge::decide(limiter, slots.mode()?, buffer.read(key)?, slots.cost()?)?;
    slots.put(&decision);
    Ok(())
}
