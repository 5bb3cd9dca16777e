//! Shared files that are missing, foreign or taken away.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt, symlink};
use std::path::Path;

use sluicegate::{Error, ErrorKind, Limiter, Store};
use sluicegate_servers::eventually;
use tempfile::TempDir;

use crate::stores::Fresh;

fn open(path: &Path, options: &str) -> Result<Store, Error> {
    Store::open(&format!("shared://{}?{options}", path.display()))
}

#[test]
fn a_new_file_is_small_and_has_its_mode_and_blocks() {
    for (options, most, mode) in [("", 3 << 20, 0o600), ("size=1MB&mode=660", 1 << 20, 0o660)] {
        let shared = Fresh::shared(options);
        let metadata = shared.path().metadata().unwrap();
        assert!(metadata.len() <= most && metadata.blocks() * 512 >= metadata.len());
        assert_eq!(metadata.mode() & 0o777, mode);
    }
}

#[test]
fn a_file_that_is_not_this_releases_is_named_and_left_alone() {
    let shared = Fresh::shared("size=64KB");
    let good = fs::read(shared.path()).unwrap();
    let changed = |at: usize, byte: u8| [&good[..at], &[byte], &good[at + 1..]].concat();
    let folder = TempDir::new().unwrap();
    for (number, (bytes, kind, cause)) in [
        (b"x".to_vec(), ErrorKind::Config, "not a Sluicegate file"),
        (b"important notes\n".repeat(9000), ErrorKind::Config, "not a Sluicegate file"),
        (vec![0; 1 << 20], ErrorKind::Config, "not a Sluicegate file"),
        (changed(8, 3), ErrorKind::Config, "format version 3"),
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
