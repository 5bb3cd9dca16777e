//! In-flight limiters.

use std::ffi::c_char;

use sluicegate::{InFlightLimiter, host};

use crate::argument::{self, output};
use crate::handle::{Handles, Tag};
use crate::lease::{GrantDestination, sluicegate_grant};
use crate::status::{Failure, guard, sluicegate_status};
use crate::store::{STORES, sluicegate_store};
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
        let configured = unsafe {
            let plain =
                InFlightLimiter::new(argument::setting("the name", name)?, limit, &*STORES.get(store)?)?;
            if options.is_null() { plain } else { configure(plain, options)? }
        };
        *limiter = IN_FLIGHT_LIMITERS.insert(configured)?;
        Ok(())
    })
}

unsafe fn configure(
    mut limiter: InFlightLimiter,
    options: *const sluicegate_in_flight_options,
) -> Result<InFlightLimiter, Failure> {
    // SAFETY: the ABI's contract, and the check of the size.
    unsafe {
        argument::check_size("sluicegate_in_flight_options", options)?;
        if let Some(policy) = argument::optional_setting("on_error", (*options).on_error)? {
            limiter = limiter.with_on_error(policy.parse()?);
        }
        if let Some(&lease) = (*options).lease.as_ref() {
            limiter = limiter.with_lease(argument::duration("the lease time", lease)?)?;
        }
        if let Some(&max_hold) = (*options).max_hold.as_ref() {
            limiter = limiter.with_max_hold(argument::duration("max_hold", max_hold)?)?;
        }
        Ok(limiter.with_shadow((*options).shadow != 0))
    }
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
        let (key, destination) =
            unsafe { (argument::bytes("the key", key, key_length)?, GrantDestination::new(grant)?) };
        let timeout = argument::duration("the timeout", timeout)?;
        destination.fill(IN_FLIGHT_LIMITERS.get(limiter)?.acquire(key, timeout)?)
    })
}
