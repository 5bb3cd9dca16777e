//! A table's memory: the process's own, or a file's.

use std::fs::File;
use std::io;

use memmap2::{MmapOptions, MmapRaw};

use super::shared_files::{Guard, swap_for_zeros};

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

    /// It reads as zeros once the file is found to be cut short.
    pub(crate) fn shared(file: &File, len: usize) -> io::Result<Self> {
        let memory = MmapOptions::new().len(len).map_raw(file)?;
        Ok(Self { _guard: Some(Guard::new(memory.as_ptr() as usize, len)), memory })
    }

    /// Aligned to a page.
    #[inline(always)]
    pub(crate) fn start(&self) -> *mut u8 {
        self.memory.as_mut_ptr()
    }

    pub(crate) fn len(&self) -> usize {
        self.memory.len()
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
