//! A key's bytes, from a string or a `Uint8Array`.

use std::mem::MaybeUninit;
use std::{ptr, slice};

use napi::bindgen_prelude::{FromNapiValue, Unknown, Utf16String};
use napi::{JsValue, Status, check_status, sys};
use napi_derive::napi;
use sluicegate::host;

use crate::error::Result;

/// A string of up to this many UTF-16 units, or an array of thrice as many bytes, needs no allocation.
const SHORT: usize = 128;

/// The most bytes in a key.
#[napi]
pub const MAX_KEY: u32 = host::MAX_KEY as u32;

/// JavaScript asks about a long string, because reading any part of one can make V8 copy all of it.
#[napi(catch_unwind)]
pub fn check_key_length(length: u32) -> Result<()> {
    Ok(host::check_key_length(length as usize)?)
}

/// A key for a call that outlasts its export.
pub fn to_vec(key: Unknown) -> Result<Vec<u8>> {
    Ok(host::copy_key(KeyBuffer::new().read(key)?)?)
}

/// Room for one key.
pub struct KeyBuffer {
    short: [MaybeUninit<u8>; 3 * SHORT],
    long: Vec<u8>,
}

impl KeyBuffer {
    #[inline]
    pub fn new() -> Self {
        Self { short: [const { MaybeUninit::uninit() }; 3 * SHORT], long: Vec::new() }
    }

    /// Strings are read as UTF-16, because Node's UTF-8 turns every lone surrogate into U+FFFD, which
    /// would merge different keys.
    #[inline(always)]
    pub fn read(&mut self, key: Unknown) -> Result<&[u8]> {
        // One more unit shows that the string goes on, and Node adds a terminator.
        let mut units = [const { MaybeUninit::<u16>::uninit() }; SHORT + 2];
        let mut length = 0;
        // SAFETY: the value is live, and Node writes no more units than it is told there is room for.
        let status = unsafe {
            let start = units.as_mut_ptr().cast();
            sys::napi_get_value_string_utf16(key.value().env, key.raw(), start, units.len(), &mut length)
        };
        if status == sys::Status::napi_string_expected {
            return self.read_array(key);
        }
        check_status!(status)?;
        if length > SHORT {
            return self.read_long_string(key);
        }
        // SAFETY: Node wrote `length` units.
        let units = unsafe { slice::from_raw_parts(units.as_ptr().cast::<u16>(), length) };

        let mut bits = 0;
        for (byte, &unit) in self.short.iter_mut().zip(units) {
            byte.write(unit as u8);
            bits |= unit;
        }
        if bits >= 0x80 {
            return self.encode_short(units);
        }
        // SAFETY: the loop wrote a byte for each unit.
        Ok(unsafe { self.written(length) })
    }

    fn encode_short(&mut self, units: &[u16]) -> Result<&[u8]> {
        let mut length = 0;
        for character in characters(units) {
            for byte in character?.encode_utf8(&mut [0; 4]).bytes() {
                self.short[length].write(byte);
                length += 1;
            }
        }
        // SAFETY: the loop wrote `length` bytes.
        Ok(unsafe { self.written(length) })
    }

    fn read_long_string(&mut self, key: Unknown) -> Result<&[u8]> {
        let units = Utf16String::from_unknown(key)?;
        self.long = characters(&units).collect::<Result<String>>()?.into_bytes();
        Ok(&self.long)
    }

    /// Takes a copy, since another thread may write to a `SharedArrayBuffer` while the key is in use.
    fn read_array(&mut self, key: Unknown) -> Result<&[u8]> {
        let (mut kind, mut length, mut start) = (0, 0, ptr::null_mut());
        // SAFETY: the value is live, and Node skips the null outputs.
        check_status!(unsafe {
            let (env, buffer, offset) = (key.value().env, ptr::null_mut(), ptr::null_mut());
            sys::napi_get_typedarray_info(env, key.raw(), &mut kind, &mut length, &mut start, buffer, offset)
        })?;
        if kind != sys::TypedarrayType::uint8_array {
            return Err(napi::Error::from_status(Status::InvalidArg).into());
        }
        if length == 0 {
            return Ok(&[]);
        }
        host::check_key_length(length)?;
        let room = if length <= self.short.len() {
            &mut self.short[..]
        } else {
            self.long.reserve(length);
            self.long.spare_capacity_mut()
        };
        // SAFETY: the array has `length` bytes at `start`, and `room` holds at least as many.
        unsafe {
            ptr::copy_nonoverlapping(start.cast::<u8>(), room.as_mut_ptr().cast(), length);
            Ok(slice::from_raw_parts(room.as_ptr().cast(), length))
        }
    }

    /// # Safety
    ///
    /// The first `length` bytes of `short` must have been written.
    #[inline]
    unsafe fn written(&self, length: usize) -> &[u8] {
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts(self.short.as_ptr().cast(), length) }
    }
}

fn characters(units: &[u16]) -> impl Iterator<Item = Result<char>> {
    char::decode_utf16(units.iter().copied()).map(|character| {
        character.map_err(|error| {
            host::config_error(format_args!(
                "the key has a lone surrogate, \\u{:04x}, so it has no UTF-8 form: pass well-formed text, or bytes",
                error.unpaired_surrogate()
            ))
            .into()
        })
    })
}
