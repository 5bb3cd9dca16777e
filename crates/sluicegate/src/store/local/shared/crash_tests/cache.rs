//! Kills while a cache replaces, evicts or moves a value.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use super::{NOW, START, Step, states};
use crate::model::identity::{Id, Name};
use crate::runtime::clock::Clock;
use crate::store::local::shared::Shared;
use crate::store::local::table::cache::{self, PINNED, Retention, Values};
use crate::store::url::SharedFile;

fn open(path: &Path) -> Arc<Shared> {
    let file = SharedFile { size: Some(64 << 10), is_cache: true, ..SharedFile::new(path.into()) };
    Shared::open(file, Duration::from_secs(30), Clock::Wall).map_err(crate::Error::from).unwrap()
}

fn with_value<T>(file: &Shared, key: u8, work: impl FnOnce(&mut dyn Values) -> T) -> T {
    let ids = [Id { name: &Name::new("store").unwrap(), key: &[key] }];
    cache::with_values(file.current(), &ids, START, &|_, _, written| written, |values| Ok(work(values)))
        .unwrap()
}

fn get(file: &Shared, key: u8) -> Option<Vec<u64>> {
    with_value(file, key, |values| values.get(0).unwrap().map(<[u64]>::to_vec))
}

/// Says whether there was room.
fn put(file: &Shared, key: u8, value: &[u64], (priority, evicts_up_to): (u8, u8)) -> bool {
    let retention = Retention { evicts_up_to, ..Retention::new(NOW, priority) };
    with_value(file, key, |values| values.put(0, &[value], retention).is_ok())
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
        assert!(put(&file, 0, &old, (0, 0)));
        let call = || _ = put(&file, 0, &new, (0, 0));
        in_each_state(&path, call, |survivor| {
            let found = get(survivor, 0).unwrap();
            assert!(found == old || found == new, "{found:?}");
        });
    }
}

#[test]
fn in_evicting_values_and_moving_the_pinned_ones_between_them() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("cache");
    let (file, large) = (open(&path), vec![7; 150]);
    let value = |key: u8| vec![u64::from(key); 100];
    let priority = |key: u8| if key.is_multiple_of(2) { PINNED } else { 1 };
    let keys = (0..).find(|&key| !put(&file, key, &value(key), (priority(key), 0))).unwrap();
    let call = || _ = put(&file, keys, &large, (1, 1));
    in_each_state(&path, call, |survivor| {
        for key in 0..keys {
            assert!(get(survivor, key).map_or(priority(key) != PINNED, |found| found == value(key)));
        }
        assert!(get(survivor, keys).is_none_or(|found| found == large));
    });
    assert_eq!(get(&file, keys), Some(large));
}
