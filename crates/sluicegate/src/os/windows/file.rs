//! Files, through handles.
//!
//! A shared file is opened so that nobody can delete or rename it meanwhile. Whether a mapped file can be deleted would
//! otherwise depend on the version of Windows and on the file system.

use std::ffi::c_void;
use std::fs::{File, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::path::{Path, PathBuf};
use std::ptr;

use windows_sys::Win32::Foundation::{GENERIC_READ, GENERIC_WRITE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_DIRECTORY,
    FILE_ATTRIBUTE_NORMAL, FILE_ATTRIBUTE_REPARSE_POINT, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_OPEN_REPARSE_POINT, FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_STANDARD_INFO,
    FileStandardInfo, GetDiskFreeSpaceExW, GetFileInformationByHandle, GetFileInformationByHandleEx,
    GetFinalPathNameByHandleW,
};
use windows_sys::Win32::System::IO::DeviceIoControl;
use windows_sys::Win32::System::Ioctl::{FILE_ZERO_DATA_INFORMATION, FSCTL_SET_SPARSE, FSCTL_SET_ZERO_DATA};

pub(crate) use super::user::other_owner;
use super::user::with_private_access;
use super::{checked, path_from, wide};
use crate::os::file::{FileId, Space, Status};

const UNDELETABLE: u32 = FILE_SHARE_READ | FILE_SHARE_WRITE;

pub(crate) fn status(file: &File) -> io::Result<Status> {
    let (mut found, mut sizes) = (BY_HANDLE_FILE_INFORMATION::default(), FILE_STANDARD_INFO::default());
    let (handle, room) = (file.as_raw_handle(), size_of_val(&sizes) as u32);
    // SAFETY: each takes an open handle, and a live struct of the kind that it fills.
    unsafe {
        checked(GetFileInformationByHandle(handle, &mut found))?;
        checked(GetFileInformationByHandleEx(handle, FileStandardInfo, (&raw mut sizes).cast(), room))?;
    }
    let number = u64::from(found.nFileIndexHigh) << 32 | u64::from(found.nFileIndexLow);
    Ok(Status {
        id: FileId { volume: found.dwVolumeSerialNumber.into(), number },
        len: sizes.EndOfFile as u64,
        room: sizes.AllocationSize as u64,
        is_regular: found.dwFileAttributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT) == 0,
        is_deleted: sizes.DeletePending,
    })
}

pub(crate) fn status_at(path: &Path) -> io::Result<Status> {
    status(&open_entry(path, 0)?)
}

/// Opens a file, a folder or a link itself, to ask about it.
pub(super) fn open_entry(path: &Path, access: u32) -> io::Result<File> {
    let flags = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
    OpenOptions::new().access_mode(access).custom_flags(flags).open(path)
}

pub(crate) fn max_len() -> u64 {
    u64::MAX
}

/// `/C:/data/limits` is `C:\data\limits`.
pub(crate) fn path_from_url(text: &str) -> Option<PathBuf> {
    Some(PathBuf::from(text.strip_prefix('/')?.replace('/', "\\"))).filter(|path| path.is_absolute())
}

pub(crate) fn path_in_url(path: &Path) -> String {
    format!("/{}", path.to_string_lossy().replace('\\', "/"))
}

fn options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT);
    options
}

pub(crate) fn open(path: &Path) -> io::Result<File> {
    options().write(true).share_mode(UNDELETABLE).open(path).map_err(|error| match error.kind() {
        io::ErrorKind::PermissionDenied if path.is_dir() => io::ErrorKind::IsADirectory.into(),
        _ => error,
    })
}

pub(crate) fn open_to_read(path: &Path) -> io::Result<File> {
    options().open(path)
}

/// A mode that admits others gives the file its folder's permissions.
pub(in crate::os) fn create(path: &Path, mode: u32) -> io::Result<File> {
    match mode & 0o077 {
        0 => create_for_user(path, UNDELETABLE),
        _ => options().write(true).share_mode(UNDELETABLE).create_new(true).open(path),
    }
}

pub(crate) fn create_private(path: &Path) -> io::Result<File> {
    create_for_user(path, UNDELETABLE | FILE_SHARE_DELETE)
}

fn create_for_user(path: &Path, sharing: u32) -> io::Result<File> {
    let (path, access) = (wide(path), GENERIC_READ | GENERIC_WRITE);
    let flags = FILE_ATTRIBUTE_NORMAL | FILE_FLAG_OPEN_REPARSE_POINT;
    // SAFETY: the path ends with a zero, and the attributes are live. A handle that it gives is new, and ours to close.
    with_private_access(|security| unsafe {
        match CreateFileW(path.as_ptr(), access, sharing, security, CREATE_NEW, flags, ptr::null_mut()) {
            INVALID_HANDLE_VALUE => Err(io::Error::last_os_error()),
            handle => Ok(File::from_raw_handle(handle)),
        }
    })
}

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    path.parent().map(create_private_folder).transpose()?;
    // SAFETY: the path ends with a zero, and the attributes are live.
    match with_private_access(|security| checked(unsafe { CreateDirectoryW(wide(path).as_ptr(), security) }))
    {
        Err(_) if path.is_dir() => Ok(()),
        result => result,
    }
}

pub(crate) fn deleted_from(_path: &Path, _successor: &File) -> io::Result<Vec<File>> {
    Ok(Vec::new())
}

pub(in crate::os) fn read_some(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(bytes, offset)
}

pub(in crate::os) fn write_some(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    file.seek_write(bytes, offset)
}

pub(crate) fn space_at(folder: &Path) -> io::Result<Space> {
    let (folder, mut free, mut capacity) = (wide(&folder.join("")), 0, 0);
    // SAFETY: the path ends with a zero, and the other pointers are to live integers or are null.
    checked(unsafe { GetDiskFreeSpaceExW(folder.as_ptr(), &mut free, &mut capacity, ptr::null_mut()) })?;
    Ok(Space { capacity, free })
}

pub(crate) fn space_of(file: &File) -> io::Result<Space> {
    // SAFETY: takes an open handle, and a buffer with its length.
    let path =
        path_from(|text, room| unsafe { GetFinalPathNameByHandleW(file.as_raw_handle(), text, room, 0) })?;
    space_at(path.parent().unwrap_or(&path))
}

/// A file system that has no sparse files gives them room instead.
pub(crate) fn allow_holes(file: &File) {
    let _ = control(file, FSCTL_SET_SPARSE, &());
}

/// NTFS may only write zeros while the file is mapped.
pub(crate) fn punch(file: &File, bytes: Range<u64>) -> io::Result<()> {
    let end = bytes.end.min(status(file)?.len).max(bytes.start);
    let hole = FILE_ZERO_DATA_INFORMATION { FileOffset: bytes.start as i64, BeyondFinalZero: end as i64 };
    control(file, FSCTL_SET_ZERO_DATA, &hole)
}

fn control<Input>(file: &File, code: u32, input: &Input) -> io::Result<()> {
    let len = size_of::<Input>() as u32;
    let input: *const c_void = if len == 0 { ptr::null() } else { ptr::from_ref(input).cast() };
    // SAFETY: the handle is open and synchronous, the input has that length, and there is no output.
    checked(unsafe {
        DeviceIoControl(file.as_raw_handle(), code, input, len, ptr::null_mut(), 0, &mut 0, ptr::null_mut())
    })
}
