//! Overrides: limits for some of a limiter's keys, which are kept in the store and hold in every process.

use std::ffi::{c_char, c_void};

use sluicegate::host::{Operation, Reply};
use sluicegate::{NewOverride, Target};

use crate::argument::{self, output};
use crate::gate::any_limiter;
use crate::guard::guard;
use crate::report;
use crate::status::{Failure, sluicegate_status};
use crate::structs::{self, versioned};
use crate::text::sluicegate_text;

/// Which keys an override is for, and what they get. Removing one reads only `kind` and `pattern`.
#[repr(C)]
pub struct sluicegate_override {
    /// Set this to `sizeof(sluicegate_override)`.
    pub size: u32,
    /// "key" (the default, for NULL), "network", "prefix" or "all".
    pub kind: *const c_char,
    /// The key, the network such as "10.0.0.0/8", or the prefix. It is not read for "all".
    pub pattern: *const c_char,
    /// Its length in bytes.
    pub pattern_length: usize,
    /// Rule text or, for an in-flight limiter, a number such as "5". Both kinds take "unlimited".
    pub limit: *const c_char,
    /// How long it lasts; NULL for until it is removed.
    pub duration: *const i64,
    /// Why it is set, in up to 256 bytes, or NULL.
    pub note: *const c_char,
}
versioned!(sluicegate_override, 56);

/// Sets an override, in place of any for the same keys. `limiter` is a limiter or an in-flight limiter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_override_set(
    limiter: *const c_void,
    setting: *const sluicegate_override,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    // SAFETY: the ABI's contract.
    guard(error, || Ok(unsafe { set(limiter, setting) }?.run().map(drop)?))
}

/// Removes the override of exactly that kind and pattern. `*found` is 1 if there was one, else 0; `found` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_override_remove(
    limiter: *const c_void,
    setting: *const sluicegate_override,
    found: Option<&mut u32>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        // SAFETY: the ABI's contract.
        let reply = unsafe { remove(limiter, setting) }?.run()?;
        found.into_iter().for_each(|found| *found = matches!(reply, Reply::Flag(true)).into());
        Ok(())
    })
}

/// Gives `[{"kind", "pattern", "limit", "note", "set_at", "expires_at"}]`, an object for each override of a limiter or an
/// in-flight limiter. `expires_at` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_override_list(
    limiter: *const c_void,
    json: Option<&mut *mut sluicegate_text>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let json = output("the JSON", json)?;
        let Reply::Report(listed) = Operation::Overrides(any_limiter(limiter)?).run()? else {
            unreachable!("a listing gives a report")
        };
        *json = report::new(listed)?;
        Ok(())
    })
}

/// `setting` keeps the ABI's contract.
pub(crate) unsafe fn set(
    limiter: *const c_void,
    setting: *const sluicegate_override,
) -> Result<Operation, Failure> {
    // SAFETY: the caller's promise.
    let (new, duration) = unsafe {
        let setting = structs::read(setting)?;
        let new = NewOverride::new(target(&setting)?, argument::setting("the limit", setting.limit)?);
        (
            new.with_note(argument::optional_setting("the note", setting.note)?.unwrap_or_default()),
            setting.duration.as_ref(),
        )
    };
    let duration =
        duration.map(|&micros| argument::duration("an override's duration", micros)).transpose()?;
    Ok(Operation::SetOverride(
        any_limiter(limiter)?,
        duration.into_iter().fold(new, NewOverride::lasting).into(),
    ))
}

/// `setting` keeps the ABI's contract.
pub(crate) unsafe fn remove(
    limiter: *const c_void,
    setting: *const sluicegate_override,
) -> Result<Operation, Failure> {
    // SAFETY: the caller's promise.
    Ok(Operation::RemoveOverride(any_limiter(limiter)?, unsafe { target(&structs::read(setting)?) }?))
}

/// Its pointers keep the ABI's contract.
unsafe fn target(setting: &sluicegate_override) -> Result<Target, Failure> {
    // SAFETY: the caller's promise.
    unsafe {
        Ok(match argument::optional_setting("the kind", setting.kind)?.unwrap_or("key") {
            "all" => Target::All,
            kind => Target::from_parts(
                kind,
                argument::bytes("the pattern", setting.pattern, setting.pattern_length)?,
            )?,
        })
    }
}
