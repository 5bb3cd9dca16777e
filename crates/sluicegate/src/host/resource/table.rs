//! All of one host's resources, so that its end can free their slots and refund their waits.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use slab::Slab;

use super::content::Content;
use super::{Inner, Resource};
use crate::os::process::{self, PerProcess};
use crate::os::sync::Mutex;
use crate::os::{Uncancellable, fork};
use crate::runtime::log;
use crate::runtime::task::{self, Via};

/// How long a host that is ending waits for its stores, in all. After that its leases run out by themselves.
pub(super) const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);
const POLL_EVERY: Duration = Duration::from_millis(1);

/// The live resources of a process, or of one JavaScript thread. Clones are the same table.
#[derive(Clone)]
pub struct ResourceTable(Arc<Table>);

struct Table {
    resources: Mutex<Slab<Weak<Inner>>>,
    /// The operations in flight that may yet take or free something.
    pending: AtomicUsize,
    /// Set when the process exits. Its other threads run on for a moment, and must take nothing more.
    is_closed: AtomicBool,
    /// The microseconds that `shutdown` has waited so far.
    waited: AtomicU64,
    /// Of the process that made it. A forked child leaves its parent's table alone.
    generation: u64,
}

/// Makes [`ResourceTable::shutdown`] wait until this is dropped.
pub(super) struct Pending(ResourceTable, Via);

thread_local! {
    /// How many of the pending operations are blocking this thread.
    static BLOCKING: Cell<usize> = const { Cell::new(0) };
}

impl Default for ResourceTable {
    fn default() -> Self {
        let generation = fork::without_fork(fork::generation);
        Self(Arc::new(Table {
            resources: Mutex::default(),
            pending: 0.into(),
            is_closed: false.into(),
            waited: 0.into(),
            generation,
        }))
    }
}

impl ResourceTable {
    /// This process's table, which is shut down when the process exits.
    pub fn of_process() -> &'static Self {
        static TABLE: PerProcess<ResourceTable> = PerProcess::new();
        // A forked child inherits both this and the handler.
        static HAS_HANDLER: AtomicBool = AtomicBool::new(false);
        extern "C" fn at_exit() {
            let _ = std::panic::catch_unwind(|| ResourceTable::of_process().shut_down_at_exit());
        }
        TABLE.get_or_init(|| {
            let table = Self::default();
            if !HAS_HANDLER.swap(true, Relaxed) {
                process::after_exit_handlers(at_exit);
            }
            table
        })
    }

    /// Frees every slot, cancels every wait that isn't over, and waits for the stores to confirm that.
    ///
    /// All calls on one table together wait at most two seconds.
    pub fn shutdown(&self) {
        let (_uncancellable, start) = (Uncancellable::begin(), Instant::now());
        let time_left = SHUTDOWN_TIMEOUT.saturating_sub(Duration::from_micros(self.0.waited.load(Relaxed)));
        // Twice, because a request that was being admitted gets its permit only when the store answers.
        for _ in 0..2 {
            let live: Vec<_> =
                self.0.resources.lock().iter().filter_map(|(_, inner)| inner.upgrade()).collect();
            live.into_iter().for_each(|inner| Resource(inner).shut_down());
            while self.0.pending.load(Acquire) > 0 && start.elapsed() < time_left {
                std::thread::sleep(POLL_EVERY);
            }
        }
        self.0.waited.fetch_add(start.elapsed().as_micros() as u64, Relaxed);
    }

    /// Shuts down on another thread, and waits for that. A signal handler may have called `exit` while this thread holds
    /// one of the library's locks, so this thread must not wait for any.
    fn shut_down_at_exit(&'static self) {
        static IS_DONE: AtomicBool = AtomicBool::new(false);
        self.0.is_closed.store(true, SeqCst);
        // An operation that such a handler has interrupted will never end.
        let interrupted = BLOCKING.get().min(self.0.pending.load(SeqCst));
        let is_idle = self.0.pending.fetch_sub(interrupted, SeqCst) == interrupted;
        if is_idle && self.0.resources.try_lock().is_some_and(|resources| resources.is_empty()) {
            return;
        }
        let (_uncancellable, start) = (Uncancellable::begin(), Instant::now());
        let thread = process::spawn("sluicegate-exit", || {
            log::use_standard_error();
            self.shutdown();
            IS_DONE.store(true, Release);
        });
        while thread.is_ok() && !IS_DONE.load(Acquire) && start.elapsed() < SHUTDOWN_TIMEOUT {
            std::thread::sleep(POLL_EVERY);
        }
    }

    pub(super) fn is_of_this_process(&self) -> bool {
        self.0.generation == fork::generation()
    }

    pub(super) fn insert(&self, resource: &Resource) -> Option<usize> {
        self.is_of_this_process().then(|| self.0.resources.lock().insert(Arc::downgrade(&resource.0)))
    }

    pub(super) fn remove(&self, key: usize) {
        if self.is_of_this_process() {
            self.0.resources.lock().remove(key);
        }
    }

    pub(super) fn pending(&self, via: Via) -> Pending {
        self.0.pending.fetch_add(1, SeqCst);
        if via == Via::Thread {
            BLOCKING.set(BLOCKING.get() + 1);
        }
        Pending(self.clone(), via)
    }

    /// Ask this while holding a [`Pending`]. If it is false then, the exit waits for that operation.
    pub(super) fn is_closed(&self) -> bool {
        self.0.is_closed.load(SeqCst)
    }

    /// Never waits for the network and never panics, so a garbage collector may call it.
    pub(super) fn release_in_background(&self, content: Content) {
        if content.needs_release() {
            let pending = self.pending(Via::Waker);
            drop(task::start(async move { (content.release(Via::Waker).await, drop(pending)) }, drop));
        } else if let Content::Busy(Some(signal)) = content {
            signal.set();
        }
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if self.1 == Via::Thread {
            BLOCKING.set(BLOCKING.get() - 1);
        }
        self.0.0.pending.fetch_sub(1, Release);
    }
}
