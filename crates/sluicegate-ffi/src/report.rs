//! Reports: as JSON, and field by field for a host that has no JSON reader. Later versions may add members.

use std::ffi::c_char;

use serde_json::Value;
use sluicegate::host::Report;

use crate::guard::guard;
use crate::status::{Failure, sluicegate_status};
use crate::structs::{Destination, Versioned, versioned};
use crate::text::{self, TEXTS, sluicegate_text};

/// JSON's null.
pub const SLUICEGATE_FIELD_NULL: u32 = 0;
/// `number` is 1 for true, and 0 for false.
pub const SLUICEGATE_FIELD_FLAG: u32 = 1;
/// `number` is a count or a time.
pub const SLUICEGATE_FIELD_NUMBER: u32 = 2;
/// `number` is a duration.
pub const SLUICEGATE_FIELD_DURATION: u32 = 3;
/// `text` is a string of `number` bytes, with no NUL after them.
pub const SLUICEGATE_FIELD_TEXT: u32 = 4;
/// An array. Its `number` elements come next.
pub const SLUICEGATE_FIELD_LIST: u32 = 5;
/// An object. Its `number` members come next.
pub const SLUICEGATE_FIELD_OBJECT: u32 = 6;

/// One value of a JSON text. Its pointers are valid until that text is freed.
#[repr(C)]
pub struct sluicegate_field {
    /// Set this to `sizeof(sluicegate_field)`.
    pub size: u32,
    /// A `SLUICEGATE_FIELD_`.
    pub kind: u32,
    /// The name of an object's member, with no NUL after it.
    pub name: *const c_char,
    /// Its length in bytes; 0 for a value that is not a member.
    pub name_length: usize,
    /// As the kind says.
    pub number: i64,
    /// As the kind says.
    pub text: *const c_char,
}
versioned!(sluicegate_field, 40);

/// Reads a JSON text that the library gave, without parsing it. Values are numbered depth first, and 0 is the whole.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_text_field(
    json: *const sluicegate_text,
    index: usize,
    field: *mut sluicegate_field,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        // SAFETY: the ABI's contract.
        let (json, destination) = (TEXTS.get(json)?, unsafe { Destination::new(field) }?);
        let found = json.report.as_ref().and_then(|report| find("", report, &mut { index }));
        let (name, value) = found.ok_or_else(|| Failure::config(format!("the text has no field {index}")))?;
        let mut text = std::ptr::null();
        let (kind, number) = match value {
            Report::Null => (SLUICEGATE_FIELD_NULL, 0),
            Report::Flag(flag) => (SLUICEGATE_FIELD_FLAG, i64::from(*flag)),
            Report::Number(number) => (SLUICEGATE_FIELD_NUMBER, *number as i64),
            Report::Duration(duration) => (SLUICEGATE_FIELD_DURATION, duration.as_micros() as i64),
            Report::Text(string) => {
                text = string.as_ptr().cast();
                (SLUICEGATE_FIELD_TEXT, string.len() as i64)
            }
            Report::List(elements) => (SLUICEGATE_FIELD_LIST, elements.len() as i64),
            Report::Object(_, members) => (SLUICEGATE_FIELD_OBJECT, members.len() as i64),
        };
        let (name, name_length) = (name.as_ptr().cast(), name.len());
        destination.write(sluicegate_field { kind, name, name_length, number, text, ..Versioned::empty() });
        Ok(())
    })
}

/// The value that comes after `skip` others, with its name.
fn find<'a>(name: &'static str, report: &'a Report, skip: &mut usize) -> Option<(&'static str, &'a Report)> {
    let Some(rest) = skip.checked_sub(1) else { return Some((name, report)) };
    *skip = rest;
    match report {
        Report::List(elements) => elements.iter().find_map(|element| find("", element, skip)),
        Report::Object(_, members) => members.iter().find_map(|(name, member)| find(name, member, skip)),
        _ => None,
    }
}

pub(crate) fn new(report: impl Into<Report>) -> Result<*mut sluicegate_text, Failure> {
    let report = report.into();
    text::with_report(to_json(&report).to_string().into(), Some(report))
}

fn to_json(report: &Report) -> Value {
    match report {
        Report::Null => Value::Null,
        Report::Flag(flag) => (*flag).into(),
        Report::Number(number) => (*number).into(),
        Report::Duration(duration) => (duration.as_micros() as u64).into(),
        Report::Text(text) => text.as_str().into(),
        Report::List(elements) => elements.iter().map(to_json).collect(),
        Report::Object(_, members) => members.iter().map(|(name, member)| (*name, to_json(member))).collect(),
    }
}
