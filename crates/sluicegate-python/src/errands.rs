//! Counts the calls in flight that may yet free a slot, so that an interpreter that exits can wait for them.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::prelude::*;

static UNFINISHED: AtomicUsize = AtomicUsize::new(0);
static FORKS: AtomicUsize = AtomicUsize::new(0);

/// Counted until it is dropped, which a panic does too.
pub(crate) struct Errand {
    forks: usize,
}

impl Errand {
    pub(crate) fn begin() -> Self {
        UNFINISHED.fetch_add(1, Relaxed);
        Self { forks: FORKS.load(Relaxed) }
    }
}

impl Drop for Errand {
    fn drop(&mut self) {
        if self.forks == FORKS.load(Relaxed) {
            UNFINISHED.fetch_sub(1, Relaxed);
        }
    }
}

/// The operation, counted from its first poll to its end.
pub(crate) async fn counted<T>(operation: impl Future<Output = T>) -> T {
    let _errand = Errand::begin();
    operation.await
}

/// Whether any is unfinished.
#[pyfunction]
pub(crate) fn has_errands() -> bool {
    UNFINISHED.load(Relaxed) > 0
}

/// For a forked child, in which its parent's never finish.
#[pyfunction]
pub(crate) fn forget_errands() {
    FORKS.fetch_add(1, Relaxed);
    UNFINISHED.store(0, Relaxed);
}
