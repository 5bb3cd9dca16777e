//! What macOS does differently from Linux. `linux.rs` says what each of these is for.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::path::Path;

use memmap2::MmapRaw;

pub(crate) use super::at_exit as after_exit_handlers;
pub(in crate::os) use crate::os::mapping::resize_by_copying as resize;

pub(super) const COARSE_CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;
pub(super) const PTHREAD_CANCEL_DISABLE: c_int = 0;
/// Apple's own processors have pages of this size, and their programs share files with emulated ones that have smaller.
pub(super) const LEAST_GRANULARITY: u64 = 16 << 10;
/// APFS frees only whole blocks.
const BLOCK: u64 = 4 << 10;

pub(crate) fn is_portable() -> bool {
    true
}

/// The system clears idle files out of `/tmp` and `TMPDIR`, and a service's user may have no home.
pub(super) fn common_folder() -> &'static Path {
    Path::new("/var/tmp")
}

/// A mapping doesn't keep an `open` of its file here.
pub(super) fn pin(_file: &File) -> io::Result<Option<MmapRaw>> {
    Ok(None)
}

pub(super) fn punch(file: &File, bytes: Range<u64>) -> c_int {
    let end = file.metadata().map_or(bytes.end, |metadata| metadata.len().min(bytes.end));
    let start = bytes.start.next_multiple_of(BLOCK);
    let len = end.saturating_sub(start) / BLOCK * BLOCK;
    let hole = libc::fpunchhole_t { fp_flags: 0, reserved: 0, fp_offset: start as _, fp_length: len as _ };
    // SAFETY: this command takes a pointer to that struct, and this one is live.
    if len == 0 { 0 } else { unsafe { libc::fcntl(file.as_raw_fd(), libc::F_PUNCHHOLE, &raw const hole) } }
}
