//! The hot path: `consume`, `peek`, `reserve` and `charge`. It is written against Node-API itself,
//! because napi-rs's checks of the arguments take longer than a local decision.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use napi::bindgen_prelude::{External, FromNapiValue, Function, Unknown, panic_to_error};
use napi::{Env, JsError, JsValue, check_status, sys};
use napi_derive::napi;
use sluicegate::Limiter;
use sluicegate::host::{self, Operation};

use crate::error::Result;
use crate::host::Host;
use crate::key::{self, KeyBuffer};
use crate::slots::{Numbers, REASONS, Slots};

/// The names of the reasons, by their number in the slots.
#[napi(catch_unwind)]
pub fn reasons() -> Vec<&'static str> {
    REASONS.iter().map(|reason| reason.as_str()).collect()
}

/// Makes `decide(limiter, key)`, which takes its other arguments from `slots` and answers there.
#[napi(catch_unwind, ts_return_type = "(limiter: ExternalObject<Limiter>, key: unknown) => void")]
pub fn decider<'env>(env: &'env Env, slots: Unknown<'env>) -> Result<Function<'env>> {
    function_over(env, slots, Some(guarded::<false>))
}

/// Makes the operation `decide(host, limiter, key)`, which takes its other arguments from `slots`.
#[napi(
    catch_unwind,
    ts_return_type = "(host: ExternalObject<Host>, limiter: ExternalObject<Limiter>, key: unknown) => api.Decision"
)]
pub fn remote_decider<'env>(env: &'env Env, slots: Unknown<'env>) -> Result<Function<'env>> {
    function_over(env, slots, Some(guarded::<true>))
}

fn function_over<'env>(
    env: &'env Env,
    slots: Unknown<'env>,
    body: sys::napi_callback,
) -> Result<Function<'env>> {
    let data = ptr::from_mut(Slots::of(Numbers::from_unknown(slots)?));
    let (env, name, mut function) = (env.raw(), c"decide", ptr::null_mut());
    // SAFETY: the values are live. An array's memory never moves once its address has been asked for,
    // and the property keeps it for as long as the function can be called.
    unsafe {
        check_status!(sys::napi_create_function(
            env,
            name.as_ptr(),
            name.count_bytes() as isize,
            body,
            data.cast(),
            &mut function
        ))?;
        check_status!(sys::napi_set_named_property(env, function, c"slots".as_ptr(), slots.raw()))?;
        Ok(Function::from_napi_value(env, function)?)
    }
}

unsafe extern "C" fn guarded<const IS_REMOTE: bool>(
    env: sys::napi_env,
    info: sys::napi_callback_info,
) -> sys::napi_value {
    // SAFETY: Node is calling the function that `remote_decider` made, or else `decider`.
    let call = || unsafe { if IS_REMOTE { decide_remotely(env, info) } else { decide(env, info) } };
    let result = catch_unwind(AssertUnwindSafe(call));
    result.unwrap_or_else(|panic| Err(panic_to_error(panic).into())).unwrap_or_else(|thrown| {
        // SAFETY: `env` is this call's.
        unsafe { JsError::from(thrown).throw_into(env) };
        ptr::null_mut()
    })
}

/// # Safety
///
/// `info` must be a call of a function that `decider` made.
#[inline(always)]
unsafe fn decide(env: sys::napi_env, info: sys::napi_callback_info) -> Result<sys::napi_value> {
    // SAFETY: the external is one that `new_limiter` made: JavaScript takes it from a private field.
    let (slots, limiter, key) = unsafe {
        let (slots, [limiter, key]) = arguments(env, info)?;
        (slots, external::<Limiter>(env, limiter)?, Unknown::from_raw_unchecked(env, key))
    };
    let mut buffer = KeyBuffer::new();
    let decision = host::decide(limiter, slots.mode()?, buffer.read(key)?, slots.cost()?)?;
    slots.put(&decision);
    Ok(ptr::null_mut())
}

/// # Safety
///
/// `info` must be a call of a function that `remote_decider` made.
unsafe fn decide_remotely(env: sys::napi_env, info: sys::napi_callback_info) -> Result<sys::napi_value> {
    // SAFETY: the externals are ones that `open_host` and `new_limiter` made: JavaScript keeps both private.
    let (slots, host, limiter, key) = unsafe {
        let (slots, [host, limiter, key]) = arguments(env, info)?;
        let key = Unknown::from_raw_unchecked(env, key);
        (slots, external::<Host>(env, host)?, external::<Limiter>(env, limiter)?.clone(), key)
    };
    let operation =
        Operation::Decide { limiter, mode: slots.mode()?, key: key::to_vec(key)?, cost: slots.cost()? };
    Ok(host.perform(&Env::from_raw(env), operation)?.raw())
}

/// # Safety
///
/// `info` must be a call of a function that `function_over` made, and the slots must not outlast it.
#[inline(always)]
unsafe fn arguments<'call, const COUNT: usize>(
    env: sys::napi_env,
    info: sys::napi_callback_info,
) -> Result<(&'call mut Slots, [sys::napi_value; COUNT])> {
    let (mut arguments, mut count) = ([ptr::null_mut(); COUNT], COUNT);
    let (this, mut slots) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: the data is the function's slots, which nothing else touches while this thread is here.
    unsafe {
        check_status!(sys::napi_get_cb_info(
            env,
            info,
            &mut count,
            arguments.as_mut_ptr(),
            this,
            &mut slots
        ))?;
        Ok((&mut *slots.cast::<Slots>(), arguments))
    }
}

/// # Safety
///
/// `argument` must be an `External<T>`, and the reference must not outlast its call.
#[inline(always)]
unsafe fn external<'call, T: 'static>(env: sys::napi_env, argument: sys::napi_value) -> Result<&'call T> {
    let mut data = ptr::null_mut();
    // SAFETY: the caller's promise.
    unsafe {
        check_status!(sys::napi_get_value_external(env, argument, &mut data))?;
        Ok(&*data.cast::<External<T>>())
    }
}
