//! Shared files that are missing, foreign, damaged or taken away.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt, symlink};
use std::path::Path;
use std::time::Duration;

use fastrand::Rng;
use sluicegate::{Error, ErrorKind, Limiter, Store};
use sluicegate_servers::eventually;
use tempfile::TempDir;

use crate::stores::Fresh;

fn open(path: &Path, options: &str) -> Result<Store, Error> {
    Store::open(&format!("shared://{}?{options}", path.display()))
}

fn good_bytes() -> Vec<u8> {
    let shared = Fresh::shared("size=64KB");
    let limiter =
        Limiter::new("api", "100/hour; 5/day burst=9; 100/hour sliding_window", &shared.store).unwrap();
    (0..300).for_each(|key| assert!(limiter.consume((key % 100).to_string(), 1).unwrap().allowed()));
    fs::read(shared.path()).unwrap()
}

#[test]
fn a_new_file_has_its_size_mode_and_blocks() {
    for (options, size, mode) in [("", 32 << 20, 0o600), ("size=1MB&mode=660", 1 << 20, 0o660)] {
        let shared = Fresh::shared(options);
        let metadata = shared.path().metadata().unwrap();
        assert_eq!((metadata.len(), metadata.mode() & 0o777), (size, mode));
        assert!(metadata.blocks() * 512 >= size);
    }
}

#[test]
fn an_existing_file_keeps_its_size() {
    let shared = Fresh::shared("size=64KB");
    assert_eq!(open(&shared.path(), "size=2MB").unwrap().stats().size, Some(64 << 10));
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_left_alone() {
    let good = good_bytes();
    let changed = |at: usize, byte: u8| [&good[..at], &[byte], &good[at + 1..]].concat();
    let folder = TempDir::new().unwrap();
    for (number, (bytes, kind, cause)) in [
        (b"x".to_vec(), ErrorKind::Config, "not a Sluicegate file"),
        (b"important notes\n".repeat(9000), ErrorKind::Config, "not a Sluicegate file"),
        (vec![0; 1 << 20], ErrorKind::Config, "not a Sluicegate file"),
        (changed(8, 2), ErrorKind::Config, "format version 2"),
        (changed(24, !good[24]), ErrorKind::Store, "damaged"),
        (good[..20].to_vec(), ErrorKind::Store, "damaged"),
        (good[..8192].to_vec(), ErrorKind::Store, "damaged"),
        ([&good[..64], &vec![0xab; good.len() - 64]].concat(), ErrorKind::Store, "damaged"),
    ]
    .into_iter()
    .enumerate()
    {
        let path = folder.path().join(format!("file-{number}"));
        fs::write(&path, &bytes).unwrap();
        let error = open(&path, "").unwrap_err();
        let message = error.to_string();
        assert!(
            error.kind() == kind && message.contains(cause) && message.contains("file-"),
            "{number}: {error}"
        );
        assert!(fs::read(&path).unwrap() == bytes);
    }
}

#[test]
fn a_path_that_is_no_regular_file_is_refused() {
    let folder = TempDir::new().unwrap();
    let (link, target) = (folder.path().join("link"), folder.path().join("target"));
    symlink(&target, &link).unwrap();
    for (path, cause) in [
        (link, "symbolic link"),
        (folder.path().to_owned(), "it is a folder"),
        (folder.path().join("missing/limits"), "folder doesn't exist"),
    ] {
        let error = open(&path, "").unwrap_err();
        assert!(error.kind() == ErrorKind::Config && error.to_string().contains(cause), "{error}");
    }
    assert!(!target.exists());
}

#[test]
fn damage_anywhere_in_the_table_gives_answers_or_errors() {
    let (good, folder) = (good_bytes(), TempDir::new().unwrap());
    let mut errors = 0;
    for seed in 0..300 {
        let (rng, mut bytes) = (&mut Rng::with_seed(seed), good.clone());
        for _ in 0..rng.usize(1..200) {
            // The shard's own state comes first, and deserves more than its share.
            let end = if rng.u8(..20) == 0 { 1024 } else { 32 << 10 };
            bytes[rng.usize(128..end)] = if rng.bool() { rng.u8(..) } else { 0xff };
        }
        let path = folder.path().join(seed.to_string());
        fs::write(&path, &bytes).unwrap();
        let store = open(&path, "on_error=raise&clock=manual").unwrap();
        let rules = ["100/hour; 5/day burst=9; 100/hour sliding_window", "100/hour"][seed as usize % 2];
        let limiter = Limiter::new("api", rules, &store).unwrap();
        for _ in 0..400 {
            let key = rng.u8(..150).to_string();
            store.advance(Duration::from_secs(rng.u64(..30))).unwrap();
            let result = match rng.u8(..20) {
                0 => limiter.reset(key),
                1 => limiter.refund(key, 1, None),
                2 => limiter.usage(key).map(drop),
                3 => store.inspect("api", key).map(drop),
                4 => limiter.keys(false).try_for_each(|key| key.map(drop)),
                5 => limiter.charge(key, 9).map(drop),
                6 => limiter.reserve(key, 1, Duration::from_secs(9)).map(drop),
                _ => limiter.consume(key, 1).map(drop),
            };
            errors += result.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Store)).is_err() as u32;
        }
        fs::remove_file(path).unwrap();
    }
    assert!(errors > 1000, "the damage was met only {errors} times");
}

#[test]
fn a_file_that_is_emptied_in_use_is_made_afresh() {
    let shared = Fresh::shared("size=1MB");
    let limiter = Limiter::new("api", "1/hour", &shared.store).unwrap();
    assert!(limiter.consume("a", 1).unwrap().allowed());
    File::create(shared.path()).unwrap();
    let decisions = [(); 2].map(|()| limiter.consume("a", 1).unwrap());
    assert_eq!(
        decisions.map(|decision| (decision.allowed(), decision.degraded())),
        [(true, false), (false, false)]
    );
}

#[test]
fn a_file_that_is_overwritten_in_use_is_a_store_failure() {
    let shared = Fresh::shared("size=1MB&on_error=raise");
    let limiter = Limiter::new("api", "1/hour", &shared.store).unwrap();
    File::options().write(true).open(shared.path()).unwrap().write_all_at(&[b'x'; 4096], 0).unwrap();
    assert!(limiter.consume("a", 1).unwrap_err().to_string().contains("not a Sluicegate file"));
}

#[test]
fn users_of_a_deleted_file_meet_again_in_a_new_one() {
    for (rules, takes) in [("5/hour", false), ("5/hour", true), ("5/hour; 9/day", true)] {
        let shared = Fresh::shared("size=64KB");
        let early = Limiter::new("api", rules, &shared.store).unwrap();
        assert!(early.consume("a", 5).unwrap().allowed());
        fs::remove_file(shared.path()).unwrap();
        let late = Limiter::new("api", rules, &open(&shared.path(), "size=128KB").unwrap()).unwrap();
        assert!(late.consume("a", 3).unwrap().allowed());
        let mut remaining = 0;
        eventually("the early user looks at the path again", || {
            remaining = if takes { early.consume("a", 1) } else { early.peek("a", 1) }.unwrap().remaining();
            remaining > 0
        });
        assert_eq!(remaining, late.peek("a", 1).unwrap().remaining());
    }
}
