//! Locks with `LockFileEx`, which belong to one handle. No child process inherits that.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::windows::io::AsRawHandle;

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFileEx,
};
use windows_sys::Win32::System::IO::{OVERLAPPED, OVERLAPPED_0, OVERLAPPED_0_0};

use super::checked;

/// Nobody else can read or write a locked byte here, so each lock is this much further on, where a file has none.
const SHIFT: u64 = 1 << 62;
const SHARED: u32 = 0;

pub(crate) fn try_lock(file: &File, byte: u64) -> io::Result<bool> {
    take(file, LOCKFILE_EXCLUSIVE_LOCK, &(byte..byte + 1))
}

pub(crate) fn unlock(file: &File, byte: u64) -> io::Result<()> {
    release(file, &(byte..byte + 1))
}

pub(crate) fn lock_shared(file: &File, byte: u64) -> io::Result<()> {
    take(file, SHARED, &(byte..byte + 1))?.then_some(()).ok_or_else(|| io::ErrorKind::WouldBlock.into())
}

/// The only way to ask is to try. Those who ask take shared locks, so they don't mistake each other for holders.
pub(in crate::os) fn has_any(file: &File, bytes: Range<u64>) -> io::Result<bool> {
    if take(file, SHARED, &bytes)? { release(file, &bytes).map(|()| false) } else { Ok(true) }
}

fn take(file: &File, kind: u32, bytes: &Range<u64>) -> io::Result<bool> {
    let ((mut start, [low, high]), flags) = (arguments(bytes), kind | LOCKFILE_FAIL_IMMEDIATELY);
    // SAFETY: the handle is open and synchronous, so the call is over with the struct when it returns.
    match checked(unsafe { LockFileEx(file.as_raw_handle(), flags, 0, low, high, &mut start) }) {
        Err(error) if error.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32) => Ok(false),
        result => result.map(|()| true),
    }
}

fn release(file: &File, bytes: &Range<u64>) -> io::Result<()> {
    let (mut start, [low, high]) = arguments(bytes);
    // SAFETY: as in `take`.
    checked(unsafe { UnlockFileEx(file.as_raw_handle(), 0, low, high, &mut start) })
}

/// Where the lock begins, and the halves of its length.
fn arguments(bytes: &Range<u64>) -> (OVERLAPPED, [u32; 2]) {
    let halves = |number: u64| [number as u32, (number >> 32) as u32];
    let [low, high] = halves(SHIFT + bytes.start);
    let offset = OVERLAPPED_0 { Anonymous: OVERLAPPED_0_0 { Offset: low, OffsetHigh: high } };
    (OVERLAPPED { Anonymous: offset, ..Default::default() }, halves(bytes.end - bytes.start))
}

/// Hosts don't close handles that aren't theirs here.
pub(in crate::os) struct Keeper {
    _file: File,
}

impl Keeper {
    pub(in crate::os) fn new(file: File) -> io::Result<Self> {
        Ok(Self { _file: file })
    }

    pub(in crate::os) fn is_intact(&self) -> bool {
        true
    }
}

pub(crate) fn is_keeper(_file: &File) -> bool {
    false
}

pub(in crate::os) fn drop_inherited() {}
