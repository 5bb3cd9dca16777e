//! What belongs to one process: its threads, and the state that they share.

use std::io;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU64};

pub(crate) use super::system::{after_exit_handlers, at_exit};
use super::{fork, system};

/// How long after a thread could not be started that is tried again.
const RETRY_MILLIS: u64 = 250;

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
    system::with_signals_blocked(|| std::thread::Builder::new().name(name.to_owned()).spawn(work)).map(drop)
}

/// Keeps a process to one thread for some job. A forked child starts its own.
#[derive(Default)]
pub(crate) struct SingleThread {
    /// While there is a thread, one more than the fork generation of its process.
    running_in: AtomicU64,
    next_start: AtomicU64,
}

impl SingleThread {
    #[inline]
    pub(crate) fn is_running(&self) -> bool {
        self.running_in.load(SeqCst) == fork::generation() + 1
    }

    /// Starts the thread, unless it is running. The host may allow no more threads, so the job must not depend on it.
    #[inline]
    pub(crate) fn ensure<Job: FnOnce() + Send + 'static>(&self, name: &str, job: impl FnOnce() -> Job) {
        let own = fork::generation() + 1;
        if !self.is_running()
            && system::coarse_millis() >= self.next_start.load(Relaxed)
            && self.running_in.swap(own, SeqCst) != own
            && spawn(name, job()).is_err()
        {
            self.next_start.store(system::coarse_millis() + RETRY_MILLIS, Relaxed);
            self.note_end();
        }
    }

    /// Called by the thread when it has finished.
    pub(crate) fn note_end(&self) {
        self.running_in.store(0, SeqCst);
    }
}
