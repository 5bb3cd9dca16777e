//! What a shared file needs. Only Linux has locks that belong to one `open`, and mappings that no child inherits.

mod bus_errors;
pub(crate) mod file;

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

pub(super) use bus_errors::{Guard, swap_for_zeros};
use memmap2::{MmapRaw, RemapOptions};

pub(crate) const HAS_SHARED_FILES: bool = true;

/// The effective user's id.
pub(crate) fn user() -> u32 {
    // SAFETY: takes no arguments and can't fail.
    unsafe { libc::geteuid() }
}

/// Maps some of a file's pages in place of others.
///
/// # Safety
///
/// The addresses are a live Mapping's, and nothing uses them.
pub(super) unsafe fn map_over(start: *mut u8, len: usize, file: &File, offset: u64) -> io::Result<()> {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_FIXED | libc::MAP_SHARED);
    // SAFETY: it replaces those pages and no others.
    match unsafe { libc::mmap(start.cast(), len, access, flags, file.as_raw_fd(), offset as _) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// The kernel moves the pages, and copies none.
///
/// # Safety
///
/// There is no reference to the memory, and it is no file's.
pub(super) unsafe fn resize(memory: &mut MmapRaw, len: usize) -> io::Result<()> {
    // SAFETY: as the caller promises.
    unsafe { memory.remap(len, RemapOptions::new().may_move(true)) }
}
