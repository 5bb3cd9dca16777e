//! How a mapping's owner learns that reading or writing it has failed.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

/// A word that is set to [`FAULTED`] when a mapping's file is found to be cut short, or to have no room for a page.
pub(crate) type FaultFlag = Arc<AtomicU64>;
pub(crate) const FAULTED: u64 = u64::MAX;
