//! Mapping with `mmap`.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;

use memmap2::MmapOptions;
pub(in crate::os) use memmap2::MmapRaw as Pages;

pub(in crate::os) use super::bus_errors::Guard;
use super::bus_errors::swap_for_zeros;
pub(in crate::os) use super::kernel::resize;
use super::{kernel, page_size};

/// The smallest part of a file that can be mapped by itself.
pub(crate) fn granularity() -> u64 {
    page_size().max(kernel::LEAST_GRANULARITY)
}

pub(in crate::os) fn zeros(len: usize) -> io::Result<Pages> {
    Ok(MmapOptions::new().len(len).no_reserve_swap().map_anon()?.into())
}

pub(in crate::os) fn start_of(file: &File, len: usize) -> io::Result<Pages> {
    MmapOptions::new().len(len).map_raw(file)
}

pub(in crate::os) fn join(file: &File, runs: &[Range<u64>]) -> io::Result<Pages> {
    // With a page over, mappings of one size don't compete for one set of the processor's cache of addresses.
    let len = runs.iter().map(|run| run.end - run.start).sum::<u64>() + page_size();
    let pages = zeros(usize::try_from(len).map_err(io::Error::other)?)?;
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_FIXED | libc::MAP_SHARED);
    let mut at = pages.as_mut_ptr();
    for run in runs {
        let len = (run.end - run.start) as usize;
        // SAFETY: it replaces only pages of the new mapping, which nothing uses yet.
        if unsafe { libc::mmap(at.cast(), len, access, flags, file.as_raw_fd(), run.start as _) }
            == libc::MAP_FAILED
        {
            return Err(io::Error::last_os_error());
        }
        at = at.wrapping_add(len);
    }
    Ok(pages)
}

/// False if that has to be tried again.
///
/// # Safety
///
/// Every live reference to this memory is to atomics.
pub(in crate::os) unsafe fn detach(pages: &Pages) -> bool {
    // SAFETY: the range is a live mapping's, and atomics may change at any time.
    unsafe { swap_for_zeros(pages.as_mut_ptr() as usize, pages.len()) }
}
