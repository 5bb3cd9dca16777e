//! Listing a limiter's keys.

use std::sync::{Mutex, PoisonError};

use sluicegate::Keys;

use crate::argument::output;
use crate::handle::{Handles, Tag};
use crate::limiter::{LIMITERS, sluicegate_limiter};
use crate::status::{guard, sluicegate_status};
use crate::text::{self, sluicegate_text};

/// A listing of a limiter's keys, in no particular order.
pub struct sluicegate_keys;

static LISTINGS: Handles<sluicegate_keys, Mutex<Keys>> = Handles::new(Tag::Keys);

/// Starts a listing of the live keys of a limiter's name or, if `blocked` is 1, of the blocked ones.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_limiter_keys(
    limiter: *const sluicegate_limiter,
    blocked: u32,
    keys: Option<&mut *mut sluicegate_keys>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let keys = output("the listing", keys)?;
        *keys = LISTINGS.insert(Mutex::new(LIMITERS.get(limiter)?.keys(blocked != 0)))?;
        Ok(())
    })
}

/// Gives the next key, or NULL at the end.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_keys_next(
    keys: *const sluicegate_keys,
    key: Option<&mut *mut sluicegate_text>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let key = output("the key", key)?;
        let next = LISTINGS.get(keys)?.lock().unwrap_or_else(PoisonError::into_inner).next().transpose()?;
        *key = next.map_or(Ok(std::ptr::null_mut()), text::new)?;
        Ok(())
    })
}

/// Frees a listing.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_keys_free(keys: *mut sluicegate_keys) {
    LISTINGS.free(keys);
}
