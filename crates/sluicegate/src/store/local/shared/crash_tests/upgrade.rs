//! Kills while a file of version 1 is upgraded, and again while the next process finishes that.
//!
//! The upgrade's steps are system calls. Between them it adds records as any call does, which the other tests cover.

use std::collections::BTreeMap;
use std::path::Path;

use tempfile::TempDir;

use super::{Step, states};
use crate::operator;
use crate::store::Store;

const SAMPLES: [&[u8]; 3] = [
    include_bytes!("../../../../../../../tests/golden/shared-1.bin"),
    include_bytes!("../../../../../../../tests/golden/shared-journal-1.bin"),
    include_bytes!("../../../../../../../tests/golden/shared-leases-1.bin"),
];

fn open(path: &Path) -> Store {
    let store = Store::open(&format!("shared://{}?size=64KB&clock=manual", path.display())).unwrap();
    store.set_time(0).unwrap();
    store
}

/// How many records there are, leases too, and what each key's holds.
fn contents(path: &Path, bytes: &[u8]) -> (Option<u64>, BTreeMap<Vec<u8>, String>) {
    std::fs::write(path, bytes).unwrap();
    let store = open(path);
    operator::audit(&store).unwrap();
    let mut entries = Vec::new();
    let keep = |entry| {
        entries.push(entry);
        Ok::<_, crate::Error>(())
    };
    operator::each_entry(&store, None, keep).unwrap();
    let contents = (
        store.stats().records,
        entries.into_iter().map(|entry| (entry.key, format!("{:?}", entry.record))).collect(),
    );
    std::fs::remove_file(path).unwrap();
    contents
}

#[test]
fn in_upgrading_each_sample_of_version_1() {
    let (folder, mut names) = (TempDir::new().unwrap(), 0..);
    let mut new_path = || folder.path().join(names.next().unwrap().to_string());
    for sample in SAMPLES {
        let expected = contents(&new_path(), sample);
        assert!(expected.0 >= Some(5));
        let upgrade = |path: &Path, bytes: &[u8]| {
            std::fs::write(path, bytes).unwrap();
            states(path, Step::SystemCall, || drop(open(path)))
        };
        let first = upgrade(&new_path(), sample);
        let second = upgrade(&new_path(), &first[2]);
        for (number, state) in first.iter().chain(&second).enumerate() {
            assert_eq!(contents(&new_path(), state), expected, "state {number}");
        }
    }
}
