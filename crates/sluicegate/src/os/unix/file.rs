//! Files, through descriptors.

use std::fs::{DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::user::user;
use super::{is_portable, kernel};
use crate::os::file::{FileId, Space, Status};

pub(crate) fn status(file: &File) -> io::Result<Status> {
    file.metadata().map(status_from)
}

/// Of a symbolic link itself.
pub(crate) fn status_at(path: &Path) -> io::Result<Status> {
    path.symlink_metadata().map(status_from)
}

fn status_from(metadata: Metadata) -> Status {
    Status {
        id: FileId { volume: metadata.dev(), number: metadata.ino() },
        len: metadata.len(),
        room: metadata.blocks() * 512,
        is_regular: metadata.is_file(),
        is_deleted: metadata.nlink() == 0,
    }
}

/// Who has the file, unless this user does.
pub(crate) fn other_owner(file: &File) -> io::Result<Option<String>> {
    let owner = file.metadata()?.uid();
    Ok((owner != user()).then(|| owner.to_string()))
}

/// The longest that this process may make a file. Writing beyond that would kill it.
pub(crate) fn max_len() -> u64 {
    super::limit(libc::RLIMIT_FSIZE as _)
}

/// The path that a URL's decoded path stands for. `None` unless that is absolute.
pub(crate) fn path_from_url(text: &str) -> Option<PathBuf> {
    Some(text.into())
}

/// A path as a URL has it, before it is percent-encoded.
pub(crate) fn path_in_url(path: &Path) -> String {
    path.to_string_lossy().into_owned()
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

pub(crate) fn open_to_read(path: &Path) -> io::Result<File> {
    options().write(false).open(path)
}

/// Makes a new file, whose mode the umask doesn't change.
pub(in crate::os) fn create(path: &Path, mode: u32) -> io::Result<File> {
    let file = options().create_new(true).mode(mode).open(path)?;
    file.set_permissions(Permissions::from_mode(mode)).map(|()| file)
}

/// Makes a new file that only this user can read.
pub(crate) fn create_private(path: &Path) -> io::Result<File> {
    options().create_new(true).mode(0o600).open(path)
}

/// Makes a folder, and any above it, that only this user can enter. Those that exist stay as they are.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// The files that were at `path` until they were deleted, and that a process which this one may inspect has open. Each is
/// on the same file system as `successor` and has its owner, since another container can have the same path.
pub(crate) fn deleted_from(path: &Path, successor: &File) -> io::Result<Vec<File>> {
    if is_portable() {
        return Ok(Vec::new());
    }
    let list = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let (mut name, new) = (path.file_name().unwrap_or_default().to_owned(), successor.metadata()?);
    name.push(" (deleted)");
    let is_former =
        |old: Metadata| old.is_file() && old.nlink() == 0 && (old.dev(), old.uid()) == (new.dev(), new.uid());
    Ok(list(Path::new("/proc"))
        .flat_map(|process| list(&process.join("fd")))
        .filter(|link| link.read_link().is_ok_and(|target| target.file_name() == Some(&name)))
        .filter(|link| link.metadata().is_ok_and(is_former))
        .filter_map(|link| options().custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(link).ok())
        .filter(|file| file.metadata().is_ok_and(is_former))
        .collect())
}

pub(in crate::os) fn read_some(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(bytes, offset)
}

pub(in crate::os) fn write_some(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    file.write_at(bytes, offset)
}

/// Of the file system that holds a folder.
pub(crate) fn space_at(folder: &Path) -> io::Result<Space> {
    space_of(&File::open(folder)?)
}

/// Of the file system that holds a file.
pub(crate) fn space_of(file: &File) -> io::Result<Space> {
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

/// Has the parts of a file that are never written take no room. Here that needs no asking.
pub(crate) fn allow_holes(_file: &File) {}

/// Gives blocks back, whoever has the file open. Its length stays, so mapping it stays safe.
pub(crate) fn punch(file: &File, bytes: Range<u64>) -> io::Result<()> {
    if kernel::punch(file, bytes) == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
