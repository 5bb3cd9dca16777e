//! Kills while a cache replaces, evicts or moves a value.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use super::{Step, states};
use crate::runtime::clock::Clock;
use crate::store::local::shared::Shared;
use crate::store::local::table::cache::PINNED;
use crate::store::local::table::cache::testing::{get, put};
use crate::store::url::SharedFile;

fn open(path: &Path) -> Arc<Shared> {
    let file = SharedFile { size: Some(64 << 10), is_cache: true, ..SharedFile::new(path.into()) };
    Shared::open(file, Duration::from_secs(30), Clock::Wall).map_err(crate::Error::from).unwrap()
}

fn in_each_state(path: &Path, call: impl FnOnce(), check: impl Fn(&Shared)) {
    let copy = path.with_file_name("copy");
    for state in states(path, Step::Instruction, call) {
        std::fs::write(&copy, state).unwrap();
        let survivor = open(&copy);
        survivor.audit().unwrap();
        check(&survivor);
        std::fs::remove_file(&copy).unwrap();
    }
}

#[test]
fn in_replacing_a_value_in_place_or_elsewhere() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("cache");
    let file = open(&path);
    for (old, new) in [(vec![1; 20], vec![2; 18]), (vec![3; 20], vec![4; 60])] {
        assert!(put(file.current(), 0, &old, 0, 0));
        let call = || _ = put(file.current(), 0, &new, 0, 0);
        in_each_state(&path, call, |survivor| {
            let found = get(survivor.current(), 0).unwrap();
            assert!(found == old || found == new, "{found:?}");
        });
    }
}

#[test]
fn in_evicting_values_and_moving_the_pinned_ones_between_them() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("cache");
    let (file, large) = (open(&path), vec![7; 150]);
    let value = |key: u64| vec![key; 100];
    let priority = |key: u64| if key.is_multiple_of(2) { PINNED } else { 1 };
    let keys = (0..).find(|&key| !put(file.current(), key, &value(key), priority(key), 0)).unwrap();
    let call = || _ = put(file.current(), keys, &large, 1, 1);
    in_each_state(&path, call, |survivor| {
        for key in 0..keys {
            assert!(
                get(survivor.current(), key).map_or(priority(key) != PINNED, |found| found == value(key))
            );
        }
        assert!(get(survivor.current(), keys).is_none_or(|found| found == large));
    });
    assert_eq!(get(file.current(), keys), Some(large));
}
