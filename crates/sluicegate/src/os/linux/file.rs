//! Opening, sizing and locking a shared file.

use std::fs::{DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use memmap2::{Advice, MmapOptions, MmapRaw};

/// Which file a path or a descriptor leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

/// The bytes that a file takes, which leaves out its holes.
pub(crate) fn room_of(metadata: &Metadata) -> u64 {
    metadata.blocks() * 512
}

/// The longest that this process may make a file. Writing beyond that would kill it.
pub(crate) fn max_len() -> u64 {
    crate::os::system::limit(libc::RLIMIT_FSIZE as _)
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

/// The files that were at `path` until they were deleted, and that a process which this one may inspect has open. Each is
/// on the same file system as `successor` and has its owner, since another container can have the same path.
pub(crate) fn deleted_from(path: &Path, successor: &Metadata) -> impl Iterator<Item = File> {
    let list = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut name = path.file_name().unwrap_or_default().to_owned();
    name.push(" (deleted)");
    let is_former = |old: &Metadata| {
        old.is_file() && is_deleted(old) && (old.dev(), old.uid()) == (successor.dev(), successor.uid())
    };
    list(Path::new("/proc"))
        .flat_map(move |process| list(&process.join("fd")))
        .filter(move |link| link.read_link().is_ok_and(|target| target.file_name() == Some(&name)))
        .filter(move |link| link.metadata().is_ok_and(|old| is_former(&old)))
        .filter_map(|link| options().custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(link).ok())
        .filter(move |file| file.metadata().is_ok_and(|old| is_former(&old)))
}

pub(crate) fn open_to_read(path: &Path) -> io::Result<File> {
    options().write(false).open(path)
}

/// Makes a new file that only this user can read.
pub(crate) fn create_private(path: &Path) -> io::Result<File> {
    options().create_new(true).mode(0o600).open(path)
}

/// Makes a folder, and any above it, that only this user can enter. Those that exist stay as they are.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Says how many bytes it read, which is fewer than asked for only at the file's end.
pub(crate) fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
    let mut done = 0;
    while done < bytes.len() {
        match file.read_at(&mut bytes[done..], offset + done as u64) {
            Ok(0) => break,
            Ok(count) => done += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(done)
}

pub(crate) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

const CHUNK: usize = 32 << 10;
static ZEROS: [u8; CHUNK] = [0; CHUNK];

pub(crate) fn write_zeros(file: &File, bytes: Range<u64>) -> io::Result<()> {
    if bytes.end > max_len() {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut starts = bytes.clone().step_by(CHUNK);
    starts.try_for_each(|at| write_at(file, &ZEROS[..(bytes.end - at).min(CHUNK as u64) as usize], at))
}

/// Copies a file's bytes to a new file, which has holes for its runs of zeros.
pub(crate) fn copy_sparsely(from: &File, to: &File) -> io::Result<()> {
    let (len, mut chunk) = (from.metadata()?.len(), vec![0; CHUNK]);
    to.set_len(len)?;
    for at in (0..len).step_by(CHUNK) {
        let count = read_at(from, &mut chunk, at)?;
        if chunk[..count] != ZEROS[..count] {
            write_at(to, &chunk[..count], at)?;
        }
    }
    Ok(())
}

/// A file system's bytes. One that has no bound has a capacity of 0.
pub(crate) struct Space {
    pub(crate) capacity: u64,
    pub(crate) free: u64,
}

/// Of the file system that holds a file or a folder.
pub(crate) fn space(file: &File) -> io::Result<Space> {
    let mut figures = std::mem::MaybeUninit::<libc::statvfs>::uninit();
    // SAFETY: takes an open descriptor and room for the struct, which it fills unless it fails.
    let figures = unsafe {
        if libc::fstatvfs(file.as_raw_fd(), figures.as_mut_ptr()) != 0 {
            return Err(io::Error::last_os_error());
        }
        figures.assume_init()
    };
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between C libraries")]
    let [capacity, free] =
        [figures.f_blocks, figures.f_bavail].map(|count| count as u64 * figures.f_frsize as u64);
    Ok(Space { capacity, free: if capacity == 0 { u64::MAX } else { free } })
}

/// Gives blocks back, whoever has the file open. Its length stays, so mapping it stays safe.
pub(crate) fn punch(file: &File, bytes: Range<u64>) -> io::Result<()> {
    let (mode, len) =
        (libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE, bytes.end.saturating_sub(bytes.start));
    // SAFETY: takes only an open descriptor and numbers.
    match unsafe { libc::fallocate(file.as_raw_fd(), mode, bytes.start as _, len as _) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Locks one byte for this `open` of the file, unless another has it.
pub(crate) fn try_lock(file: &File, byte: u64) -> io::Result<bool> {
    match byte_lock(file, libc::F_OFD_SETLK, libc::F_WRLCK, byte, 1) {
        Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => Ok(false),
        result => result.map(|_| true),
    }
}

pub(crate) fn unlock(file: &File, byte: u64) -> io::Result<()> {
    byte_lock(file, libc::F_OFD_SETLK, libc::F_UNLCK, byte, 1).map(drop)
}

/// Whether another `open` of the file has the byte locked.
pub(crate) fn is_locked(file: &File, byte: u64) -> io::Result<bool> {
    has_locks(file, byte..byte + 1)
}

/// Whether another `open` of the file has any of these bytes locked.
pub(crate) fn has_locks(file: &File, bytes: Range<u64>) -> io::Result<bool> {
    let test = || byte_lock(file, libc::F_OFD_GETLK, libc::F_WRLCK, bytes.start, bytes.end - bytes.start);
    Ok(!bytes.is_empty() && test()? != libc::F_UNLCK)
}

/// Takes a lock on one byte of a file or a folder that any number of others can take too.
pub(crate) fn lock_shared(file: &File, byte: u64) -> io::Result<()> {
    byte_lock(file, libc::F_OFD_SETLK, libc::F_RDLCK, byte, 1).map(drop)
}

/// Keeps this `open` of the file, and so its locks, for as long as the result and this process live.
/// Unlike a descriptor, no child inherits it and no host can close it.
pub(crate) fn pin(file: File) -> io::Result<MmapRaw> {
    let page = MmapOptions::new().len(1).map_raw_read_only(&file)?;
    page.advise(Advice::DontFork)?;
    Ok(page)
}

fn byte_lock(
    file: &File,
    command: libc::c_int,
    kind: libc::c_int,
    byte: u64,
    len: u64,
) -> io::Result<libc::c_int> {
    // SAFETY: a flock is plain numbers, for which zero is valid.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    (lock.l_type, lock.l_whence, lock.l_start, lock.l_len) =
        (kind as _, libc::SEEK_SET as _, byte as _, len as _);
    // SAFETY: these commands take a pointer to a flock, and this one is live.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(lock.l_type.into()),
    }
}
