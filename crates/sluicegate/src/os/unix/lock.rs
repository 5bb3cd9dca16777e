//! Open-file-description locks, and keeping them from a forked child.
//!
//! Such a lock lasts while any process has its `open` of the file. So a child that inherited the descriptor would make a
//! dead parent look alive. Linux keeps the `open` through a page that no child gets. In the portable form a descriptor
//! keeps it, and a child closes its copy before it runs any code of the host's.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, RawFd};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::MmapRaw;

use super::file::status;
use super::{is_portable, kernel};
use crate::os::file::FileId;
use crate::os::fork::{self, Gated};

/// Every descriptor that keeps a lock for this process.
static KEPT: Gated<Vec<Kept>> = Gated::new(Vec::new());

/// Locks one byte for this `open` of the file, unless another has it.
pub(crate) fn try_lock(file: &File, byte: u64) -> io::Result<bool> {
    match control(file, libc::F_OFD_SETLK, libc::F_WRLCK as _, byte..byte + 1) {
        Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => Ok(false),
        result => result.map(|_| true),
    }
}

pub(crate) fn unlock(file: &File, byte: u64) -> io::Result<()> {
    control(file, libc::F_OFD_SETLK, libc::F_UNLCK as _, byte..byte + 1).map(drop)
}

/// Takes a lock on one byte that any number of others can take too.
pub(crate) fn lock_shared(file: &File, byte: u64) -> io::Result<()> {
    control(file, libc::F_OFD_SETLK, libc::F_RDLCK as _, byte..byte + 1).map(drop)
}

pub(in crate::os) fn has_any(file: &File, bytes: Range<u64>) -> io::Result<bool> {
    let none: i16 = libc::F_UNLCK as _;
    Ok(control(file, libc::F_OFD_GETLK, libc::F_WRLCK as _, bytes)? != none)
}

fn control(file: &File, command: c_int, kind: i16, bytes: Range<u64>) -> io::Result<i16> {
    // SAFETY: a flock is plain numbers, for which zero is valid.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    (lock.l_type, lock.l_whence, lock.l_start, lock.l_len) =
        (kind, libc::SEEK_SET as _, bytes.start as _, (bytes.end - bytes.start) as _);
    // SAFETY: these commands take a pointer to a flock, and this one is live.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(lock.l_type),
    }
}

/// Keeps an `open` of a file, and so its locks, in the process that made this value.
pub(in crate::os) struct Keeper {
    generation: u64,
    means: ManuallyDrop<Means>,
}

enum Means {
    Page { _mapping: MmapRaw },
    Descriptor(Kept),
}

impl Keeper {
    pub(in crate::os) fn new(file: File) -> io::Result<Self> {
        let means = match kernel::pin(&file)? {
            Some(page) => Means::Page { _mapping: page },
            None => Means::Descriptor(Kept::register(file)?),
        };
        Ok(Self { generation: fork::generation(), means: ManuallyDrop::new(means) })
    }

    pub(in crate::os) fn is_intact(&self) -> bool {
        self.generation == fork::generation()
            && !matches!(*self.means, Means::Descriptor(kept) if !kept.is_open())
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // A child has neither the page nor the descriptor, and may have others in their place.
        if self.generation != fork::generation() {
            return;
        }
        if let Means::Descriptor(own) = *self.means {
            KEPT.with(|all| all.extract_if(.., |kept| *kept == own).for_each(Kept::close));
        }
        // SAFETY: it is not used again.
        unsafe { ManuallyDrop::drop(&mut self.means) };
    }
}

/// A descriptor that the host may close, and whose number may then come to mean anything, even the same file.
///
/// A shared file is read and written only at given offsets. So its position is free to tell one `open` from the others.
#[derive(Clone, Copy, PartialEq)]
struct Kept {
    number: RawFd,
    id: FileId,
    position: u64,
}

impl Kept {
    fn register(mut file: File) -> io::Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        // Every file system can seek this far.
        let position = file.seek(SeekFrom::Start(1 + COUNT.fetch_add(1, Relaxed) % (1 << 30)))?;
        let kept = Self { id: status(&file)?.id, position, number: file.into_raw_fd() };
        KEPT.with(|all| all.push(kept));
        Ok(kept)
    }

    fn is_open(self) -> bool {
        // SAFETY: the file is only asked about and is never closed, so it does no harm if the number is now another's.
        let mut file = ManuallyDrop::new(unsafe { File::from_raw_fd(self.number) });
        status(&file).is_ok_and(|found| found.id == self.id)
            && file.stream_position().ok() == Some(self.position)
    }

    fn close(self) {
        if self.is_open() {
            // SAFETY: it is still the descriptor that `register` took over, and it has just left the list.
            unsafe { libc::close(self.number) };
        }
    }
}

/// Whether a descriptor of a shared file is one that keeps a lock. It may have the number of one that the host closed.
pub(crate) fn is_keeper(mut file: &File) -> bool {
    is_portable() && file.stream_position().is_ok_and(|position| position != 0)
}

/// Called first in a forked child. The parent's own descriptors keep its locks.
pub(in crate::os) fn drop_inherited() {
    KEPT.with(|all| all.drain(..).for_each(Kept::close));
}
