//! What belongs to one process: its threads, and the state that they share.

use std::io;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::fork;

/// A value that each process makes for itself, and that is never dropped.
///
/// A forked child doesn't touch its parent's, whose locks may be held, whose threads are gone, and
/// whose sockets are still the parent's to use.
pub(crate) struct PerProcess<T: 'static> {
    /// The value, and the generation of the process that made it.
    current: AtomicPtr<(T, u64)>,
    shared: PhantomData<&'static T>,
}

impl<T> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self { current: AtomicPtr::new(std::ptr::null_mut()), shared: PhantomData }
    }

    /// Racing threads may each call `make`. One value is kept.
    #[inline]
    pub(crate) fn get_or_init(&self, make: impl Fn() -> T) -> &'static T {
        loop {
            let current = self.current.load(Acquire);
            // SAFETY: it is null, or a box that is never freed or changed.
            if let Some((value, generation)) = unsafe { current.as_ref() }
                && *generation == fork::generation()
            {
                return value;
            }
            let new = Box::into_raw(Box::new((make(), fork::without_fork(fork::generation))));
            if self.current.compare_exchange(current, new, AcqRel, Acquire).is_err() {
                // SAFETY: no other thread has seen this box.
                drop(unsafe { Box::from_raw(new) });
            }
        }
    }
}

/// Starts a thread that nobody joins, and that takes none of the host's signals.
pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is written before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        // A fault while its signal is blocked would kill the process without running any handler.
        libc::sigdelset(all.as_mut_ptr(), libc::SIGBUS);
        libc::sigdelset(all.as_mut_ptr(), libc::SIGSEGV);
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let spawned = std::thread::Builder::new().name(name.to_owned()).spawn(work);
    // SAFETY: the call above wrote the set.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    spawned.map(drop)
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
