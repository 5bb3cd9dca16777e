//! A table's memory: the process's own, or a file's.

use std::fs::File;
use std::io;
use std::ops::Range;

use super::fault::FaultFlag;
pub(crate) use super::system::mapping::granularity;
use super::system::mapping::{Guard, Pages, detach, join, resize, start_of, zeros};

pub(crate) struct Mapping {
    /// First, so that it ends before the addresses can be used again.
    _guard: Option<Guard>,
    memory: Pages,
}

impl Mapping {
    /// Zeros that take memory only once they are written.
    pub(crate) fn private(len: usize) -> io::Result<Self> {
        Ok(Self { memory: zeros(len)?, _guard: None })
    }

    /// The start of a file. It reads as zeros after a fault.
    pub(crate) fn shared(file: &File, len: usize, flag: &FaultFlag) -> io::Result<Self> {
        Ok(Self::guarded(start_of(file, len)?, flag))
    }

    /// Some runs of a file, one after the other. Each begins and ends at a multiple of the [`granularity`]. It reads as
    /// zeros after a fault.
    pub(crate) fn joined(
        file: &File,
        runs: impl Iterator<Item = Range<u64>>,
        flag: &FaultFlag,
    ) -> io::Result<Self> {
        Ok(Self::guarded(join(file, &Vec::from_iter(runs))?, flag))
    }

    fn guarded(memory: Pages, flag: &FaultFlag) -> Self {
        Self { _guard: Some(Guard::new(memory.as_mut_ptr() as usize, memory.len(), flag)), memory }
    }

    /// Aligned to a page.
    #[inline(always)]
    pub(crate) fn start(&self) -> *mut u8 {
        self.memory.as_mut_ptr()
    }

    pub(crate) fn len(&self) -> usize {
        self.memory.len()
    }

    /// Changes the length of a [`private`](Self::private) mapping, which may move.
    ///
    /// # Safety
    ///
    /// There is no reference to this memory.
    pub(crate) unsafe fn resize(&mut self, len: usize) -> io::Result<()> {
        // SAFETY: as the caller promises.
        unsafe { resize(&mut self.memory, len) }
    }

    /// Lets go of the file, where the system can do that. The addresses stay valid, and then read as zeros.
    ///
    /// # Safety
    ///
    /// Every live reference to this memory is to atomics.
    pub(crate) unsafe fn detach(&self) -> bool {
        // SAFETY: the range is this Mapping's, and atomics may change at any time.
        unsafe { detach(&self.memory) }
    }
}

/// `resize`, for a system that can't move pages.
///
/// # Safety
///
/// There is no reference to the memory, and it is no file's.
#[cfg(not(target_os = "linux"))]
pub(super) unsafe fn resize_by_copying(memory: &mut Pages, len: usize) -> io::Result<()> {
    let new = zeros(len)?;
    // SAFETY: both mappings have that many bytes, and the caller has no reference to the old one.
    unsafe { new.as_mut_ptr().copy_from_nonoverlapping(memory.as_mut_ptr(), len.min(memory.len())) };
    *memory = new;
    Ok(())
}
