//! Bytes that the caller owns: messages, JSON, keys and headers.

use std::ffi::c_char;

use crate::handle::{Handles, Tag};
use crate::status::Failure;

/// Bytes that the caller must free: a message, JSON, a key or headers.
pub struct sluicegate_text;

/// Each ends with a NUL.
static TEXTS: Handles<sluicegate_text, Vec<u8>> = Handles::new(Tag::Text);

pub(crate) fn new(text: impl Into<Vec<u8>>) -> Result<*mut sluicegate_text, Failure> {
    let mut bytes = text.into();
    bytes.push(0);
    TEXTS.insert(bytes)
}

/// The bytes, with a NUL after them, valid until the text is freed. Empty for a freed or NULL text.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_text_data(text: *const sluicegate_text) -> *const c_char {
    TEXTS.get(text).map_or(c"".as_ptr(), |bytes| bytes.as_ptr().cast())
}

/// The number of bytes. Only a key can have a NUL among them.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_text_length(text: *const sluicegate_text) -> usize {
    TEXTS.get(text).map_or(0, |bytes| bytes.len() - 1)
}

/// Frees a text.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_text_free(text: *mut sluicegate_text) {
    TEXTS.free(text);
}
