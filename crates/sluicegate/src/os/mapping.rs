//! A table's memory: the process's own, or a file's.

use std::fs::File;
use std::io;
use std::ops::Range;

use memmap2::{MmapOptions, MmapRaw};

use super::fault::FaultFlag;
use super::memory::page_size;
use super::shared_files::{Guard, map_over, resize, swap_for_zeros};

pub(crate) struct Mapping {
    /// First, so that it ends before the addresses can be used again.
    _guard: Option<Guard>,
    memory: MmapRaw,
}

impl Mapping {
    /// Zeros that take memory only once they are written.
    pub(crate) fn private(len: usize) -> io::Result<Self> {
        Ok(Self { memory: MmapOptions::new().len(len).no_reserve_swap().map_anon()?.into(), _guard: None })
    }

    /// The start of a file. It reads as zeros after a fault.
    pub(crate) fn shared(file: &File, len: usize, flag: &FaultFlag) -> io::Result<Self> {
        Ok(Self::guarded(MmapOptions::new().len(len).map_raw(file)?, flag))
    }

    /// Some runs of a file's pages, one after the other. It reads as zeros after a fault.
    pub(crate) fn joined(
        file: &File,
        runs: impl Iterator<Item = Range<u64>>,
        flag: &FaultFlag,
    ) -> io::Result<Self> {
        let runs = Vec::from_iter(runs);
        // With a page over, mappings of one size don't compete for one set of the processor's cache of addresses.
        let len = runs.iter().map(|run| run.end - run.start).sum::<u64>() + page_size();
        let memory = Self::private(usize::try_from(len).map_err(io::Error::other)?)?.memory;
        let mut at = memory.as_mut_ptr();
        for run in runs {
            let len = (run.end - run.start) as usize;
            // SAFETY: those addresses are inside the new mapping, which nothing uses yet.
            unsafe { map_over(at, len, file, run.start)? };
            at = at.wrapping_add(len);
        }
        Ok(Self::guarded(memory, flag))
    }

    fn guarded(memory: MmapRaw, flag: &FaultFlag) -> Self {
        Self { _guard: Some(Guard::new(memory.as_ptr() as usize, memory.len(), flag)), memory }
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

    /// Lets go of the file. The addresses stay valid, and read as zeros.
    ///
    /// # Safety
    ///
    /// Every live reference to this memory is to atomics.
    pub(crate) unsafe fn detach(&self) -> bool {
        // SAFETY: the range is this Mapping's, and atomics may change at any time.
        unsafe { swap_for_zeros(self.start() as usize, self.len()) }
    }
}
