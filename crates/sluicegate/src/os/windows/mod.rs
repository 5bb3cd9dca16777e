//! Windows, which has no `fork`, signals or cancelled threads. `unix/` says what each of these is for.

pub(super) mod file;
pub(super) mod lock;
pub(super) mod mapping;
pub(super) mod user;

use std::ffi::OsString;
use std::io;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::io::AsRawSocket;
use std::path::{Path, PathBuf};

use socket2::Socket;
pub(super) use windows_sys::Win32::Networking::WinSock::{POLLRDNORM as READABLE, POLLWRNORM as WRITABLE};
use windows_sys::Win32::Networking::WinSock::{SOCKET_ERROR, WSAPOLLFD, WSAPoll};
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
};
use windows_sys::Win32::System::SystemInformation::{GetTickCount64, GlobalMemoryStatusEx, MEMORYSTATUSEX};

pub(super) const SEND_FLAGS: i32 = 0;

/// Does nothing here.
pub struct Uncancellable;

impl Uncancellable {
    /// Does nothing here.
    pub fn begin() -> Self {
        Self
    }
}

#[inline]
pub(crate) fn coarse_millis() -> u64 {
    // SAFETY: takes no arguments and can't fail.
    unsafe { GetTickCount64() }
}

pub(super) fn on_fork(_before: extern "C" fn(), _in_parent: extern "C" fn(), _in_child: extern "C" fn()) {}

pub(super) fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    work()
}

pub(super) fn stay_loaded() {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    // SAFETY: with these flags the name is an address in the module, and the last pointer is to a live handle.
    unsafe { GetModuleHandleExW(flags, stay_loaded as *const u16, &mut std::ptr::null_mut()) };
}

pub(super) fn poll(socket: &Socket, events: i16, millis: i32) -> io::Result<bool> {
    let mut request = WSAPOLLFD { fd: socket.as_raw_socket() as usize, events, revents: 0 };
    // SAFETY: the pointer is to one live request.
    match unsafe { WSAPoll(&mut request, 1, millis) } {
        SOCKET_ERROR => Err(io::Error::last_os_error()),
        ready => Ok(ready > 0),
    }
}

/// A library's exit handlers run here after the process's other threads have been killed, perhaps holding a lock that
/// the handler needs. So none is set: the default file is on disk, and a dead process's leases are freed without it.
pub(crate) fn at_exit(_handler: extern "C" fn()) {}

pub(crate) use at_exit as after_exit_handlers;

pub(crate) fn is_portable() -> bool {
    true
}

/// The result of a call that gives 0 when it fails.
fn checked(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// A path as the system takes it.
fn wide(path: &Path) -> Vec<u16> {
    path.as_os_str().encode_wide().chain([0]).collect()
}

/// The path that `write` puts in a buffer. Like the system's calls, that gives its length, or the room that it needs, or 0.
fn path_from(write: impl Fn(*mut u16, u32) -> u32) -> io::Result<PathBuf> {
    let mut text = vec![0; 260];
    loop {
        match write(text.as_mut_ptr(), text.len() as u32) as usize {
            0 => return Err(io::Error::last_os_error()),
            len if len < text.len() => return Ok(OsString::from_wide(&text[..len]).into()),
            needed => text.resize(needed + 1, 0),
        }
    }
}

pub(super) fn memory() -> u64 {
    let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the pointer is to a live struct, which has its own length.
    if unsafe { GlobalMemoryStatusEx(&mut status) } == 0 { u64::MAX } else { status.ullTotalPhys }
}
