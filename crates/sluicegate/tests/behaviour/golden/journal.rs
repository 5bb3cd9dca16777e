//! A shared file whose last user was killed halfway through a call.

use std::ops::Range;

use sluicegate::{Limiter, Store};
use tempfile::TempDir;

use super::{EVERY_SECTION, assert_holds_sample, open_copy, sample, word};
use crate::random::START;

/// The bytes of the only latch's words.
const HOLDER: Range<usize> = 64..72;
const JOURNAL_LEN: Range<usize> = 80..88;

fn limiter(store: &Store) -> Limiter {
    store.set_time(START + 120_000_000).unwrap();
    Limiter::new("golden", EVERY_SECTION, store).unwrap()
}

/// What each rule has counted for the key of the call that was cut short.
fn used(bytes: &[u8]) -> Option<Vec<u64>> {
    let folder = TempDir::new().unwrap();
    let usage = limiter(&open_copy(&folder, bytes)).usage("torn").ok()?;
    Some(usage.iter().map(|row| row.used).collect())
}

/// Whether some rules have counted that call and some haven't, unless it is undone.
fn is_torn(bytes: &[u8]) -> bool {
    let mut without_journal = bytes.to_vec();
    without_journal[JOURNAL_LEN].fill(0);
    let is_mixed = |used: Vec<u64>| used.contains(&1) && used.iter().filter(|&&used| used == 3).count() > 2;
    word(&bytes[HOLDER]) != 0 && used(&without_journal).is_some_and(is_mixed)
}

#[test]
fn a_dead_holders_journal_of_version_1_is_undone() {
    let bytes = sample("shared-journal-1.bin");
    assert!(is_torn(&bytes));
    assert_eq!(used(&bytes), Some(vec![1; 7]));
    assert_holds_sample(&open_copy(&TempDir::new().unwrap(), &bytes));
}
