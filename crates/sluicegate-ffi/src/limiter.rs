//! Making limiters.

use std::ffi::c_char;

use serde_json::Value;
use sluicegate::Limiter;

use crate::argument::{self, output};
use crate::handle::{Handles, Tag};
use crate::json;
use crate::status::{Failure, guard, sluicegate_status};
use crate::store::{STORES, sluicegate_store};
use crate::text::{self, sluicegate_text};

/// Applies rules to keys. Limiters of one name on one store count together, in any language.
pub struct sluicegate_limiter;

pub(crate) static LIMITERS: Handles<sluicegate_limiter, Limiter> = Handles::new(Tag::Limiter);

/// A limiter's options. Zero is each one's default.
#[repr(C)]
pub struct sluicegate_limiter_options {
    /// Set this to `sizeof(sluicegate_limiter_options)`.
    pub size: u32,
    /// 1 to count as usual but allow every call.
    pub shadow: u32,
    /// "local", "allow", "deny" or "raise"; NULL for the store's.
    pub on_error: *const c_char,
}

/// Makes a limiter from rule text such as "100/minute". `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_limiter_new(
    name: *const c_char,
    rules: *const c_char,
    store: *const sluicegate_store,
    options: *const sluicegate_limiter_options,
    limiter: Option<&mut *mut sluicegate_limiter>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let limiter = output("the limiter", limiter)?;
        // SAFETY: the ABI's contract.
        let (name, rules) =
            unsafe { (argument::setting("the name", name)?, argument::setting("the rules", rules)?) };
        let plain = Limiter::new(name, rules, &*STORES.get(store)?)?;
        // SAFETY: the ABI's contract.
        let configured = unsafe { configure(plain, options) }?;
        *limiter = LIMITERS.insert(configured)?;
        Ok(())
    })
}

unsafe fn configure(
    limiter: Limiter,
    options: *const sluicegate_limiter_options,
) -> Result<Limiter, Failure> {
    if options.is_null() {
        return Ok(limiter);
    }
    // SAFETY: the ABI's contract, and the check of the size.
    let (shadow, on_error) = unsafe {
        argument::check_size("sluicegate_limiter_options", options)?;
        ((*options).shadow != 0, argument::optional_setting("on_error", (*options).on_error)?)
    };
    let limiter = limiter.with_shadow(shadow);
    Ok(match on_error {
        Some(policy) => limiter.with_on_error(policy.parse()?),
        None => limiter,
    })
}

/// Frees a limiter. Its counts stay in the store.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_limiter_free(limiter: *mut sluicegate_limiter) {
    LIMITERS.free(limiter);
}

/// Gives `[{"text", "algorithm", "count", "period", "limit", "burst", "queue", "stepped", "align",
/// "block"}]`, an object for each rule. `align` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_limiter_rules(
    limiter: *const sluicegate_limiter,
    json: Option<&mut *mut sluicegate_text>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let json = output("the JSON", json)?;
        let rules = LIMITERS.get(limiter)?.rules();
        *json = text::new(Value::from_iter(rules.into_iter().map(json::rule)).to_string())?;
        Ok(())
    })
}
