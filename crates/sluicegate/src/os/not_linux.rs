//! The place of `linux/` on a system that has no shared files. Their URLs are refused there, so none of this runs.

pub(crate) const HAS_SHARED_FILES: bool = false;

pub(crate) fn user() -> u32 {
    0
}

pub(super) struct Guard;

impl Guard {
    pub(super) fn new(_start: usize, _len: usize) -> Self {
        Self
    }
}

pub(super) unsafe fn swap_for_zeros(_start: usize, _len: usize) -> bool {
    false
}

pub(crate) mod file {
    use std::fs::{File, Metadata};
    use std::io;
    use std::path::Path;

    #[derive(Clone, Copy, PartialEq, Eq)]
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
        read_at(&File, &mut [u8], u64) -> ();
        write_at(&File, &[u8], u64) -> ();
        reserve(&File, u64) -> ();
        fill_holes(&File) -> ();
        fill_range(&File, std::ops::Range<u64>) -> ();
        capacity(&Path) -> u64;
        punch(&File, std::ops::Range<u64>) -> ();
        try_lock(&File, u64) -> bool;
        unlock(&File, u64) -> ();
        is_locked(&File, u64) -> bool;
        pin(File) -> memmap2::MmapRaw;
    }
}
