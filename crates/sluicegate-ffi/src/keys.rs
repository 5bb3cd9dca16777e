//! Listing a limiter's keys.

use sluicegate::host::{Operation, Reply, Resource};

use crate::argument::output;
use crate::guard::guard;
use crate::handle::{Handles, Tag, new_resource};
use crate::limiter::{LIMITERS, sluicegate_limiter};
use crate::status::Failure;
use crate::status::sluicegate_status;
use crate::text::{self, sluicegate_text};

/// A listing of a limiter's keys, in no particular order.
pub struct sluicegate_keys;

static LISTINGS: Handles<sluicegate_keys, Resource> = Handles::new(Tag::Keys);

/// Starts a listing of the live keys of a limiter's name or, if `blocked` is 1, of the blocked ones.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_limiter_keys(
    limiter: *const sluicegate_limiter,
    blocked: u32,
    keys: Option<&mut *mut sluicegate_keys>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let (keys, listing) = (output("the listing", keys)?, new_resource());
        listing.begin_listing(&*LIMITERS.get(limiter)?, blocked != 0);
        *keys = LISTINGS.insert(listing)?;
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
        *key = text_of(next(keys)?.run()?)?;
        Ok(())
    })
}

/// Frees a listing.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_keys_free(keys: *mut sluicegate_keys) {
    LISTINGS.free(keys);
}

pub(crate) fn next(keys: *const sluicegate_keys) -> Result<Operation, Failure> {
    Ok(Operation::NextKeys { listing: LISTINGS.get(keys)?.clone(), count: 1 })
}

/// The key in a reply, or NULL if there is none.
pub(crate) fn text_of(reply: Reply) -> Result<*mut sluicegate_text, Failure> {
    let key = if let Reply::Keys(mut keys) = reply { keys.pop() } else { None };
    key.map_or(Ok(std::ptr::null_mut()), text::new)
}
