//! Opening, sizing and locking a shared file.

use std::fs::{File, Metadata, OpenOptions, Permissions};
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use memmap2::{Advice, MmapOptions, MmapRaw};

/// Which file a path or a descriptor leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileId(u64, u64);

impl FileId {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }
}

pub(crate) fn owner(metadata: &Metadata) -> u32 {
    metadata.uid()
}

pub(crate) fn is_deleted(metadata: &Metadata) -> bool {
    metadata.nlink() == 0
}

fn options() -> OpenOptions {
    let mut options = OpenOptions::new();
    // Whatever else is at the path, opening it must not follow it, wait on it or adopt it.
    options.read(true).write(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY);
    options
}

pub(crate) fn open(path: &Path) -> io::Result<File> {
    options().open(path)
}

/// Tries without `O_CREAT` first, which `fs.protected_regular` refuses on another user's file.
pub(crate) fn open_or_create(path: &Path, mode: u32) -> io::Result<File> {
    match open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        result => return result,
    }
    match options().create_new(true).mode(mode).open(path) {
        Ok(file) => file.set_permissions(Permissions::from_mode(mode)).map(|()| file),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => open(path),
        Err(error) => Err(error),
    }
}

pub(crate) fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(bytes, offset)
}

pub(crate) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Takes a new file's blocks now: touching a hole in a file on a full disk is `SIGBUS`.
pub(crate) fn reserve(file: &File, len: u64) -> io::Result<()> {
    // SAFETY: takes only an open descriptor and numbers.
    in_steps(len, |at, len| match unsafe { libc::posix_fallocate(file.as_raw_fd(), at as _, len as _) } {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    })
}

/// [`reserve`], for a file that may be in use: a copy of a file can have holes where that had zeros.
pub(crate) fn fill_holes(file: &File) -> io::Result<()> {
    let metadata = file.metadata()?;
    if metadata.blocks() * 512 >= metadata.len() {
        return Ok(());
    }
    fill_range(file, 0..metadata.len())
}

/// [`fill_holes`], for some of a file's bytes.
pub(crate) fn fill_range(file: &File, bytes: Range<u64>) -> io::Result<()> {
    // Where the file system can't do it, `posix_fallocate` would write zeros over others' writes.
    match in_steps(bytes.end - bytes.start, |at, len| allocate(file, 0, bytes.start + at, len)) {
        Err(error) if matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::OutOfMemory) => {
            Err(error)
        }
        _ => Ok(()),
    }
}

/// The size in bytes of the file system that holds a folder.
pub(crate) fn capacity(folder: &Path) -> io::Result<u64> {
    let (folder, mut figures) = (File::open(folder)?, std::mem::MaybeUninit::<libc::statvfs>::uninit());
    // SAFETY: takes an open descriptor and room for the struct, which it fills unless it fails.
    let figures = unsafe {
        if libc::fstatvfs(folder.as_raw_fd(), figures.as_mut_ptr()) != 0 {
            return Err(io::Error::last_os_error());
        }
        figures.assume_init()
    };
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between C libraries")]
    Ok(figures.f_blocks as u64 * figures.f_frsize as u64)
}

/// Gives blocks back, whoever has the file open. Its length stays, so mapping it stays safe.
pub(crate) fn punch(file: &File, bytes: Range<u64>) -> io::Result<()> {
    allocate(
        file,
        libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE,
        bytes.start,
        bytes.end - bytes.start,
    )
}

/// tmpfs gives back all of a call's blocks when a signal interrupts it, so no call takes many.
fn in_steps(len: u64, take: impl Fn(u64, u64) -> io::Result<()>) -> io::Result<()> {
    const STEP: u64 = 1 << 20;
    let mut done = 0;
    while done < len {
        match take(done, STEP.min(len - done)) {
            Ok(()) => done += STEP,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            failed => return failed,
        }
    }
    Ok(())
}

fn allocate(file: &File, mode: libc::c_int, at: u64, len: u64) -> io::Result<()> {
    // SAFETY: takes only an open descriptor and numbers.
    match unsafe { libc::fallocate(file.as_raw_fd(), mode, at as _, len as _) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Locks one byte for this `open` of the file, unless another has it.
pub(crate) fn try_lock(file: &File, byte: u64) -> io::Result<bool> {
    match byte_lock(file, libc::F_OFD_SETLK, libc::F_WRLCK, byte) {
        Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => Ok(false),
        result => result.map(|_| true),
    }
}

pub(crate) fn unlock(file: &File, byte: u64) -> io::Result<()> {
    byte_lock(file, libc::F_OFD_SETLK, libc::F_UNLCK, byte).map(drop)
}

/// Whether another `open` of the file has the byte locked.
pub(crate) fn is_locked(file: &File, byte: u64) -> io::Result<bool> {
    Ok(byte_lock(file, libc::F_OFD_GETLK, libc::F_WRLCK, byte)? != libc::F_UNLCK)
}

/// Keeps this `open` of the file, and so its locks, for as long as the result and this process live.
/// Unlike a descriptor, no child inherits it and no host can close it.
pub(crate) fn pin(file: File) -> io::Result<MmapRaw> {
    let page = MmapOptions::new().len(1).map_raw_read_only(&file)?;
    page.advise(Advice::DontFork)?;
    Ok(page)
}

fn byte_lock(file: &File, command: libc::c_int, kind: libc::c_int, byte: u64) -> io::Result<libc::c_int> {
    // SAFETY: a flock is plain numbers, for which zero is valid.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    (lock.l_type, lock.l_whence, lock.l_start, lock.l_len) = (kind as _, libc::SEEK_SET as _, byte as _, 1);
    // SAFETY: these commands take a pointer to a flock, and this one is live.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(lock.l_type.into()),
    }
}
