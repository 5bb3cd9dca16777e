//! Listing a limiter's keys.

use sluicegate::Keys;

use crate::argument::output;
use crate::call::Work;
use crate::handle::{Handles, Tag};
use crate::lendable::Lendable;
use crate::limiter::{LIMITERS, sluicegate_limiter};
use crate::reply::Answer;
use crate::status::{Failure, guard, sluicegate_status};
use crate::text::{self, sluicegate_text};

/// A listing of a limiter's keys, in no particular order.
pub struct sluicegate_keys;

static LISTINGS: Handles<sluicegate_keys, Lendable<Keys>> = Handles::new(Tag::Keys);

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
        *keys = LISTINGS.insert(Lendable::new(LIMITERS.get(limiter)?.keys(blocked != 0)))?;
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
        let next = LISTINGS.get(keys)?.with(Keys::next)?.transpose()?;
        *key = next.map_or(Ok(std::ptr::null_mut()), text::new)?;
        Ok(())
    })
}

/// Frees a listing.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_keys_free(keys: *mut sluicegate_keys) {
    LISTINGS.free(keys);
}

/// `SLUICEGATE_CALL_NEXT_KEY`.
pub(crate) fn next(keys: *const sluicegate_keys) -> Result<Work, Failure> {
    let held = LISTINGS.get(keys)?;
    let mut keys = held.take()?;
    Ok(Box::pin(async move {
        let next = keys.next_async().await;
        held.give_back(keys);
        Ok(next.transpose()?.map_or(Answer::Nothing, Answer::Text))
    }))
}
