//! The place of `linux/` on a system that has no shared files. Their URLs are refused there, so only `resize` runs.

use std::fs::File;
use std::io;

use memmap2::{MmapOptions, MmapRaw};

use super::fault::FaultFlag;

pub(crate) const HAS_SHARED_FILES: bool = false;

pub(crate) fn user() -> u32 {
    0
}

pub(super) struct Guard;

impl Guard {
    pub(super) fn new(_start: usize, _len: usize, _flag: &FaultFlag) -> Self {
        Self
    }
}

pub(super) unsafe fn swap_for_zeros(_start: usize, _len: usize) -> bool {
    false
}

pub(super) unsafe fn map_over(_start: *mut u8, _len: usize, _file: &File, _offset: u64) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// These systems can't move pages, so the bytes are copied.
pub(super) unsafe fn resize(memory: &mut MmapRaw, len: usize) -> io::Result<()> {
    let new = MmapRaw::from(MmapOptions::new().len(len).map_anon()?);
    // SAFETY: both mappings have that many bytes, and the caller has no reference to the old one.
    unsafe { new.as_mut_ptr().copy_from_nonoverlapping(memory.as_ptr(), len.min(memory.len())) };
    *memory = new;
    Ok(())
}

pub(crate) mod file {
    use std::fs::{File, Metadata};
    use std::io;
    use std::path::Path;

    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    pub(crate) struct FileId;

    impl FileId {
        pub(crate) fn of(_: &Metadata) -> Self {
            Self
        }
    }

    pub(crate) fn owner(_: &Metadata) -> u32 {
        0
    }

    pub(crate) fn is_deleted(_: &Metadata) -> bool {
        false
    }

    pub(crate) fn room_of(_: &Metadata) -> u64 {
        0
    }

    pub(crate) fn deleted_from(_: &Path, _: &Metadata) -> impl Iterator<Item = File> {
        std::iter::empty()
    }

    pub(crate) fn max_len() -> u64 {
        0
    }

    pub(crate) struct Space {
        pub(crate) capacity: u64,
        pub(crate) free: u64,
    }

    macro_rules! unsupported {
        ($($name:ident($($argument:ty),*) -> $output:ty;)*) => {$(
            pub(crate) fn $name($(_: $argument),*) -> io::Result<$output> {
                Err(io::ErrorKind::Unsupported.into())
            }
        )*};
    }

    unsupported! {
        open(&Path) -> File;
        open_or_create(&Path, u32) -> File;
        open_to_read(&Path) -> File;
        create_private(&Path) -> File;
        create_private_folder(&Path) -> ();
        read_at(&File, &mut [u8], u64) -> usize;
        write_at(&File, &[u8], u64) -> ();
        write_zeros(&File, std::ops::Range<u64>) -> ();
        copy_sparsely(&File, &File) -> ();
        space(&File) -> Space;
        lock_shared(&File, u64) -> ();
        has_locks(&File, std::ops::Range<u64>) -> bool;
        punch(&File, std::ops::Range<u64>) -> ();
        try_lock(&File, u64) -> bool;
        unlock(&File, u64) -> ();
        is_locked(&File, u64) -> bool;
        pin(File) -> memmap2::MmapRaw;
    }
}
