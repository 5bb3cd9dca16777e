//! Linux and macOS.

mod bus_errors;
pub(super) mod file;
pub(super) mod lock;
pub(super) mod mapping;
pub(super) mod user;

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod kernel;

use std::ffi::c_int;
use std::io;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;

use socket2::Socket;

use kernel::{COARSE_CLOCK, PTHREAD_CANCEL_DISABLE};
pub(crate) use kernel::{after_exit_handlers, is_portable};
pub(super) use libc::{MSG_NOSIGNAL as SEND_FLAGS, POLLIN as READABLE, POLLOUT as WRITABLE};

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, before: *mut c_int) -> c_int;
}

/// Puts off a `pthread_cancel` of this thread while it lives. Acting on one inside Rust would abort the process.
pub struct Uncancellable(c_int, PhantomData<*const ()>);

impl Uncancellable {
    /// Costs about 10 ns, with its end.
    pub fn begin() -> Self {
        let mut before = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut before) };
        Self(before, PhantomData)
    }
}

impl Drop for Uncancellable {
    fn drop(&mut self) {
        // SAFETY: the state is one that the system gave, and the pointer is to a live integer.
        unsafe { pthread_setcancelstate(self.0, &mut 0) };
    }
}

/// Milliseconds on a monotonic clock that is very cheap to read, and a few of them coarse.
#[inline]
pub(crate) fn coarse_millis() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live timespec.
    unsafe { libc::clock_gettime(COARSE_CLOCK, &mut time) };
    time.tv_sec as u64 * 1000 + time.tv_nsec as u64 / 1_000_000
}

pub(super) fn on_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: the handlers are plain functions, in a library that is never unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// A thread that `work` starts inherits the mask.
pub(super) fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is written before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        // A fault while its signal is blocked would kill the process without running any handler.
        libc::sigdelset(all.as_mut_ptr(), libc::SIGBUS);
        libc::sigdelset(all.as_mut_ptr(), libc::SIGSEGV);
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let result = work();
    // SAFETY: the call above wrote the set.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    result
}

/// Keeps the object that holds this code from being unloaded under its threads and its signal handler. That may be
/// a plugin which links the library statically.
pub(super) fn stay_loaded() {
    let mut object = MaybeUninit::uninit();
    // SAFETY: `dladdr` fills the struct, with a live name, unless it returns 0. `RTLD_NOLOAD` runs no code.
    unsafe {
        if libc::dladdr(stay_loaded as *const _, object.as_mut_ptr()) != 0 {
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
            if libc::dlopen(object.assume_init().dli_fname, flags).is_null() {
                // It is the program itself, and the host has no use for that error.
                libc::dlerror();
            }
        }
    }
}

/// Whether one of the events came in time.
pub(super) fn poll(socket: &Socket, events: i16, millis: i32) -> io::Result<bool> {
    let mut request = libc::pollfd { fd: socket.as_raw_fd(), events, revents: 0 };
    // SAFETY: the pointer is to one live request.
    match unsafe { libc::poll(&mut request, 1, millis) } {
        -1 => Err(io::Error::last_os_error()),
        ready => Ok(ready > 0),
    }
}

pub(crate) fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is a plain function, in a library that is never unloaded.
    unsafe { libc::atexit(handler) };
}

fn page_size() -> u64 {
    // SAFETY: takes only a number.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// The machine's memory in bytes, or what `ulimit` leaves this process if that is less.
pub(super) fn memory() -> u64 {
    // SAFETY: takes only a number.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) } as u64;
    pages.saturating_mul(page_size()).min(limit(libc::RLIMIT_AS as _)).min(limit(libc::RLIMIT_DATA as _))
}

/// One of this process's limits, which is very large if there is none.
fn limit(resource: c_int) -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is to a live struct.
    unsafe { libc::getrlimit(resource as _, &mut limit) };
    limit.rlim_cur as _
}
