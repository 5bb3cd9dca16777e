//! A file on disk after a reboot. Only the portable form looks for that: Linux's default files are in memory.
//!
//! The system writes a mapped file's pages when it likes. So after a power cut some may be older than others, which the
//! journal can't undo, and all may be older than the saved records.

use std::sync::atomic::Ordering::Relaxed;

use sluicegate_core::bounds::{MILLISECOND, SECOND};

use super::attachment::Attachment;
use crate::os;
use crate::runtime::clock::Clock;
use crate::store::backend::TableFailure;
use crate::store::local::table::{self, Host};

/// No machine boots twice in this time. A larger step of the clock looks like a reboot, and costs one needless audit.
const TOLERANCE: u64 = 5 * SECOND;

/// Whether the table has not been checked since the machine started.
pub(super) fn is_unchecked(table: &Attachment) -> bool {
    os::is_portable() && table.region().control().booted_at.load(Relaxed).abs_diff(booted_at()) > TOLERANCE
}

pub(super) fn note_checked(table: &Attachment) {
    if os::is_portable() {
        table.region().control().booted_at.store(booted_at(), Relaxed);
    }
}

/// Whether the table's pages don't fit together. A lock that a living process holds shows that there was no reboot.
pub(super) fn is_torn(table: &Attachment) -> bool {
    table::audit(table).is_err_and(|fault| !matches!(fault.downcast_ref(), Some(TableFailure::LockHeld(_))))
}

/// The time of the last call that the table shows. Records that were saved later may have what it lost.
pub(super) fn last_call(table: &Attachment) -> u64 {
    table.region().latches().iter().map(|latch| latch.last_call()).max().unwrap_or(0)
}

fn booted_at() -> u64 {
    Clock::Wall.now().saturating_sub(os::coarse_millis() * MILLISECOND)
}
