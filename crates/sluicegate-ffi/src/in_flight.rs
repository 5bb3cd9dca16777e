//! In-flight limiters.

use std::ffi::c_char;

use sluicegate::InFlightLimiter;
use sluicegate::host::{self, Operation, OptionValue, Resource};

use crate::argument::{self, output};
use crate::guard::guard;
use crate::handle::{Handles, Tag, new_resource};
use crate::lease::sluicegate_grant;
use crate::status::Failure;
use crate::status::sluicegate_status;
use crate::store::{STORES, sluicegate_store};
use crate::structs::{self, Destination, versioned};
use crate::text::sluicegate_text;

/// Caps how much work goes on at once for each key. Those of one name on one store count together.
pub struct sluicegate_in_flight_limiter;

pub(crate) static IN_FLIGHT_LIMITERS: Handles<sluicegate_in_flight_limiter, InFlightLimiter> =
    Handles::new(Tag::InFlightLimiter);

/// An in-flight limiter's options. Zero is each one's default.
#[repr(C)]
pub struct sluicegate_in_flight_options {
    /// Set this to `sizeof(sluicegate_in_flight_options)`.
    pub size: u32,
    /// 1 to count as usual but allow every call, without waiting.
    pub shadow: u32,
    /// "local", "allow", "deny" or "raise"; NULL for the store's.
    pub on_error: *const c_char,
    /// The lease time, which is how long a dead or paused process keeps its slot; NULL for 30 seconds.
    pub lease: *const i64,
    /// How long the library goes on renewing a lease; NULL for as long as it is held.
    pub max_hold: *const i64,
}
versioned!(sluicegate_in_flight_options, 32);

/// Makes an in-flight limiter that allows each key `limit` leases at once: from 0 to 10,000, or to 256 on
/// Memcached. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_in_flight_limiter_new(
    name: *const c_char,
    limit: i64,
    store: *const sluicegate_store,
    options: *const sluicegate_in_flight_options,
    limiter: Option<&mut *mut sluicegate_in_flight_limiter>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let limiter = output("the limiter", limiter)?;
        let limit = u64::try_from(limit).map_err(|_| host::bad_limit(limit))?;
        // SAFETY: the ABI's contract.
        let (name, options) = unsafe {
            let given = structs::read_options(options)?;
            let options = [
                Some(("shadow", OptionValue::Flag(given.shadow != 0))),
                argument::text_option("on_error", given.on_error)?,
                argument::duration_option("lease", given.lease)?,
                argument::duration_option("max_hold", given.max_hold)?,
            ];
            (argument::setting("the name", name)?, options)
        };
        let plain = InFlightLimiter::new(name, limit, &*STORES.get(store)?)?;
        *limiter = IN_FLIGHT_LIMITERS.insert(argument::configure(plain, options)?)?;
        Ok(())
    })
}

/// Frees an in-flight limiter. Its leases go on.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_in_flight_limiter_free(limiter: *mut sluicegate_in_flight_limiter) {
    IN_FLIGHT_LIMITERS.free(limiter);
}

/// Takes one of the key's slots, sleeping up to `timeout` for one. Free the grant's lease when the work ends.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_in_flight_limiter_acquire(
    limiter: *const sluicegate_in_flight_limiter,
    key: *const c_char,
    key_length: usize,
    timeout: i64,
    grant: *mut sluicegate_grant,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        // SAFETY: the ABI's contract.
        let (wait, destination) =
            unsafe { (begin_acquiring(limiter, key, key_length, timeout, 0)?, Destination::new(grant)?) };
        destination.fill(Operation::Acquire(wait).run()?).map(drop)
    })
}

/// `key` is NULL, or points to `key_length` bytes.
pub(crate) unsafe fn begin_acquiring(
    limiter: *const sluicegate_in_flight_limiter,
    key: *const c_char,
    key_length: usize,
    timeout: i64,
    priority: i64,
) -> Result<Resource, Failure> {
    // SAFETY: the caller's promise.
    let (key, wait) = (unsafe { argument::bytes("the key", key, key_length) }?, new_resource());
    let timeout = argument::duration("the timeout", timeout)?;
    wait.begin_acquiring(&*IN_FLIGHT_LIMITERS.get(limiter)?, key, timeout, host::priority(priority)?)?;
    Ok(wait)
}
