//! Bytes that the caller owns: messages, JSON, keys and headers.

use std::ffi::c_char;

use sluicegate::host::Report;

use crate::handle::{Handles, Tag};
use crate::status::Failure;

/// Bytes that the caller must free: a message, JSON, a key or headers.
pub struct sluicegate_text;

pub(crate) struct Text {
    /// They end with a NUL.
    bytes: Vec<u8>,
    /// What they describe, if they are JSON.
    pub(crate) report: Option<Report>,
}

pub(crate) static TEXTS: Handles<sluicegate_text, Text> = Handles::new(Tag::Text);

pub(crate) fn new(text: impl Into<Vec<u8>>) -> Result<*mut sluicegate_text, Failure> {
    with_report(text.into(), None)
}

pub(crate) fn with_report(
    mut bytes: Vec<u8>,
    report: Option<Report>,
) -> Result<*mut sluicegate_text, Failure> {
    bytes.push(0);
    TEXTS.insert(Text { bytes, report })
}

/// The bytes, with a NUL after them, valid until the text is freed. Empty for a freed or NULL text.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_text_data(text: *const sluicegate_text) -> *const c_char {
    TEXTS.get(text).map_or(c"".as_ptr(), |text| text.bytes.as_ptr().cast())
}

/// The number of bytes. Only a key can have a NUL among them.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_text_length(text: *const sluicegate_text) -> usize {
    TEXTS.get(text).map_or(0, |text| text.bytes.len() - 1)
}

/// Frees a text.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_text_free(text: *mut sluicegate_text) {
    TEXTS.free(text);
}
