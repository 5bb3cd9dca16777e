//! Stores.

use std::ffi::c_char;

use sluicegate::{Error, Record, Store, host};

use crate::argument::{self, output};
use crate::guard::guard;
use crate::handle::{Handles, Tag};
use crate::report;
use crate::status::sluicegate_status;
use crate::text::{self, sluicegate_text};

/// Where limiters keep their counts.
pub struct sluicegate_store;

pub(crate) static STORES: Handles<sluicegate_store, Store> = Handles::new(Tag::Store);

/// Opens the store at `url`; for NULL, the one that SLUICEGATE_STORE names, or else `shared://`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_store_open(
    url: *const c_char,
    store: Option<&mut *mut sluicegate_store>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let store = output("the store", store)?;
        // SAFETY: the ABI's contract.
        let url = unsafe { argument::optional_setting("the URL", url) }?;
        *store = STORES.insert(url.map_or_else(Store::open_default, Store::open)?)?;
        Ok(())
    })
}

/// Opens the default store, in a host that has its own copy of the environment: `variable` is the
/// value of SLUICEGATE_STORE there, or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_store_open_default(
    variable: *const c_char,
    store: Option<&mut *mut sluicegate_store>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let store = output("the store", store)?;
        // SAFETY: the ABI's contract.
        let variable = unsafe { argument::optional_setting("SLUICEGATE_STORE", variable) }?;
        *store = STORES.insert(host::open_default(variable.unwrap_or_default())?)?;
        Ok(())
    })
}

/// Checks a URL as `sluicegate_store_open` would, but opens and makes nothing. `*is_remote`, unless that is
/// NULL, is then as `sluicegate_store_is_remote` would give.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_store_check(
    url: *const c_char,
    is_remote: Option<&mut u32>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        // SAFETY: the ABI's contract.
        let answer = host::check_url(unsafe { argument::setting("the URL", url) }?)?;
        *is_remote.unwrap_or(&mut 0) = answer.into();
        Ok(())
    })
}

/// Frees a store's handle. Its limiters go on working.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_store_free(store: *mut sluicegate_store) {
    STORES.free(store);
}

/// Gives the store's URL, without its options or password.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_store_url(
    store: *const sluicegate_store,
    url: Option<&mut *mut sluicegate_text>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let url = output("the URL", url)?;
        *url = text::new(STORES.get(store)?.url())?;
        Ok(())
    })
}

/// Gives 1 if the store's calls wait for the network. For 0, no call on it is ever pending, and the sync
/// functions are the quickest.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_store_is_remote(
    store: *const sluicegate_store,
    is_remote: Option<&mut u32>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let is_remote = output("the answer", is_remote)?;
        *is_remote = host::is_remote(&*STORES.get(store)?).into();
        Ok(())
    })
}

/// Checks that the store answers.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_store_ping(
    store: *const sluicegate_store,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || Ok(STORES.get(store)?.ping()?))
}

/// Gives `{"degraded", "records", "bytes_used", "size"}`. The last three may be null.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_store_stats(
    store: *const sluicegate_store,
    json: Option<&mut *mut sluicegate_text>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let json = output("the JSON", json)?;
        *json = report::new(STORES.get(store)?.stats())?;
        Ok(())
    })
}

/// Gives what the store holds for a limiter's name and a key: `null`, or `{"blocked_until",
/// "sections": [{"algorithm", "aligned", "stepped", "period", "used", "limit", "expires_at"}], "last_block", "overridden_by"}`.
/// `overridden_by` is as in `sluicegate_override_list`. It, `blocked_until` and `algorithm` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_store_inspect(
    store: *const sluicegate_store,
    name: *const c_char,
    key: *const c_char,
    key_length: usize,
    json: Option<&mut *mut sluicegate_text>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    // SAFETY: the ABI's contract.
    unsafe {
        describe(store, name, (key, key_length), json, error, |store, name, key| store.inspect(name, key))
    }
}

/// `sluicegate_store_inspect`, except that under `on_error=local` a store that fails gives the record that its decisions
/// are then made on. It is for an adapter that must read a count before it decides.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_store_inspect_or_recall(
    store: *const sluicegate_store,
    name: *const c_char,
    key: *const c_char,
    key_length: usize,
    json: Option<&mut *mut sluicegate_text>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    // SAFETY: the ABI's contract.
    unsafe { describe(store, name, (key, key_length), json, error, host::inspect_or_recall) }
}

unsafe fn describe(
    store: *const sluicegate_store,
    name: *const c_char,
    (key, key_length): (*const c_char, usize),
    json: Option<&mut *mut sluicegate_text>,
    error: Option<&mut *mut sluicegate_text>,
    read: impl FnOnce(&Store, &str, &[u8]) -> Result<Option<Record>, Error>,
) -> sluicegate_status {
    guard(error, || {
        let json = output("the JSON", json)?;
        // SAFETY: the ABI's contract.
        let (name, key) =
            unsafe { (argument::setting("the name", name)?, argument::bytes("the key", key, key_length)?) };
        let record = read(&*STORES.get(store)?, name, key)?;
        *json = report::new(record)?;
        Ok(())
    })
}

/// Moves a `clock=manual` store's time forward.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_store_advance(
    store: *const sluicegate_store,
    duration: i64,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || Ok(STORES.get(store)?.advance(argument::duration("the duration", duration)?)?))
}

/// Sets a `clock=manual` store's time.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_store_set_time(
    store: *const sluicegate_store,
    time: i64,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || Ok(STORES.get(store)?.set_time(argument::time("the time", time)?)?))
}
