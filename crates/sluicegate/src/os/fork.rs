//! Staying correct across `fork`, which copies locks as they are and leaves their holders behind.
//!
//! One gate keeps forks out of the library's rare, process-wide work. Tables, whose locks are too
//! busy for that, are told before and after each fork instead.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::sync::Mutex;
use super::system;

/// Something that a fork would otherwise leave broken. The gate is held during each call.
pub(crate) trait ForkAware: Send + Sync {
    fn before_fork(&self) {}
    fn after_fork(&self, in_child: bool);
}

static GATE: AtomicBool = AtomicBool::new(false);
static GENERATION: AtomicU64 = AtomicU64::new(0);
static HANDLERS_SET: AtomicBool = AtomicBool::new(false);
static WATCHERS: Gated<Watchers> = Gated::new(Watchers { all: Vec::new(), told: Vec::new(), forks: 0 });

struct Watchers {
    all: Vec<Weak<dyn ForkAware>>,
    /// Those that were told of the fork in progress.
    told: Vec<Arc<dyn ForkAware>>,
    /// How many sets of handlers are inside that fork: racing threads may each have set one.
    forks: usize,
}

thread_local! {
    /// How many times this thread has entered the gate.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// A value that is used only inside the gate, so that no child inherits it locked.
pub struct Gated<T>(Mutex<T>);

impl<T> Gated<T> {
    /// For a `static`, among other uses.
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// Runs `work` on the value, while no thread forks.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        without_fork(|| work(&mut self.0.lock()))
    }
}

/// Runs `work` while no other thread forks or is in such work. Calls may nest.
pub(crate) fn without_fork<R>(work: impl FnOnce() -> R) -> R {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            leave();
        }
    }
    let _uncancellable = system::Uncancellable::begin();
    // Not a `Once`, which a child could inherit half run.
    if !HANDLERS_SET.load(Acquire) {
        system::stay_loaded();
        system::on_fork(before, in_parent, in_child);
        HANDLERS_SET.store(true, Release);
    }
    enter();
    let _leave = Leave;
    work()
}

/// A number that differs in a child that is forked after the first [`without_fork`].
#[inline]
pub(crate) fn generation() -> u64 {
    GENERATION.load(Relaxed)
}

/// Tells `watcher` of every fork for as long as it lives.
pub(crate) fn watch<T: ForkAware + 'static>(watcher: &Arc<T>) {
    WATCHERS.with(|watchers| {
        if watchers.all.len() == watchers.all.capacity() {
            watchers.all.retain(|other| other.strong_count() > 0);
        }
        watchers.all.push(Arc::<T>::downgrade(watcher));
    });
}

fn enter() {
    if DEPTH.replace(DEPTH.get() + 1) == 0 {
        for attempt in 0u64.. {
            match attempt {
                _ if !GATE.swap(true, Acquire) => return,
                ..20 => std::thread::yield_now(),
                _ => std::thread::sleep(Duration::from_micros(100)),
            }
        }
    }
}

fn leave() {
    if DEPTH.replace(DEPTH.get() - 1) == 1 {
        GATE.store(false, Release);
    }
}

extern "C" fn before() {
    let _uncancellable = system::Uncancellable::begin();
    enter();
    let mut watchers = WATCHERS.0.lock();
    watchers.forks += 1;
    if watchers.forks == 1 {
        watchers.told = watchers.all.iter().filter_map(Weak::upgrade).collect();
        watchers.told.iter().for_each(|watcher| watcher.before_fork());
    }
}

fn after(in_child: bool) {
    let _uncancellable = system::Uncancellable::begin();
    let mut watchers = WATCHERS.0.lock();
    watchers.forks -= 1;
    let told = if watchers.forks == 0 { std::mem::take(&mut watchers.told) } else { Vec::new() };
    drop(watchers);
    told.into_iter().for_each(|watcher| watcher.after_fork(in_child));
    leave();
}

extern "C" fn in_parent() {
    after(false);
}

extern "C" fn in_child() {
    GENERATION.fetch_add(1, Relaxed);
    system::lock::drop_inherited();
    after(true);
}
