//! Counts the calls in flight that may yet free a slot, so that an interpreter that exits can wait for them.

use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::prelude::*;

static UNFINISHED: AtomicIsize = AtomicIsize::new(0);

/// The operation, counted from its first poll to its end.
pub(crate) async fn counted<T>(operation: impl Future<Output = T>) -> T {
    UNFINISHED.fetch_add(1, Relaxed);
    let output = operation.await;
    UNFINISHED.fetch_sub(1, Relaxed);
    output
}

/// Whether any is unfinished.
#[pyfunction]
pub(crate) fn has_errands() -> bool {
    UNFINISHED.load(Relaxed) > 0
}

/// For a forked child, in which its parent's never finish.
#[pyfunction]
pub(crate) fn forget_errands() {
    UNFINISHED.store(0, Relaxed);
}
