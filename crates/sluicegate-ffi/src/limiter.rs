//! Making limiters.

use std::ffi::{CStr, c_char};

use sluicegate::Limiter;
use sluicegate::host::{self, OptionValue};

use crate::argument::{self, output};
use crate::guard::guard;
use crate::handle::{Handles, Tag};
use crate::report;
use crate::status::sluicegate_status;
use crate::store::{STORES, sluicegate_store};
use crate::structs::{self, versioned};
use crate::text::sluicegate_text;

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
    /// What headers call the limiter; NULL for its name.
    pub label: *const c_char,
    /// For an adapter that counts under keys which it has made from the user's: the user's key, by which overrides are
    /// then looked up. NULL looks them up by each call's key.
    pub override_key: *const c_char,
    /// Its length in bytes.
    pub override_key_length: usize,
    /// 1 to keep to the limiter's own rules, whatever overrides there are.
    pub ignores_overrides: u32,
    /// For an adapter whose keys are hashes: the client's address or id, perhaps after a `|`, which the command then shows
    /// beside the key. Only its first 128 bytes are kept. NULL for none.
    pub alias: *const c_char,
}
versioned!(sluicegate_limiter_options, 16);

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
        let (name, rules, options) = unsafe {
            (
                argument::setting("the name", name)?,
                argument::setting("the rules", rules)?,
                structs::read_options(options)?,
            )
        };
        // SAFETY: the ABI's contract.
        let (on_error, label, alias, override_key) = unsafe {
            (
                argument::text_option("on_error", options.on_error)?,
                argument::optional_setting("the label", options.label)?,
                (!options.alias.is_null()).then(|| CStr::from_ptr(options.alias).to_bytes()),
                argument::optional_bytes(
                    "the override key",
                    options.override_key,
                    options.override_key_length,
                )?,
            )
        };
        let shadow = Some(("shadow", OptionValue::Flag(options.shadow != 0)));
        let mut new =
            argument::configure(Limiter::new(name, rules, &*STORES.get(store)?)?, [shadow, on_error])?;
        if options.ignores_overrides != 0 || override_key.is_some() {
            new = host::with_override_key(new, override_key.filter(|_| options.ignores_overrides == 0))?;
        }
        new = alias.into_iter().fold(new, host::with_alias);
        *limiter = LIMITERS.insert(label.into_iter().try_fold(new, host::with_label)?)?;
        Ok(())
    })
}

/// Frees a limiter. Its counts stay in the store.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_limiter_free(limiter: *mut sluicegate_limiter) {
    LIMITERS.free(limiter);
}

/// Gives `[{"text", "algorithm", "count", "period", "limit", "burst", "queue", "stepped", "align",
/// "anchor", "block", "block_max"}]`, an object for each of the limiter's own rules. `align` and `anchor` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_limiter_rules(
    limiter: *const sluicegate_limiter,
    json: Option<&mut *mut sluicegate_text>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let json = output("the JSON", json)?;
        *json = report::new(LIMITERS.get(limiter)?.rules())?;
        Ok(())
    })
}
