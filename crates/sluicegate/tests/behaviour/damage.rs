//! A damaged shared file is set aside and rebuilt from every record that can still be read.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::Duration;

use fastrand::Rng;
use sluicegate::operator::audit;
use sluicegate::{ErrorKind, Limiter, Reason, Store};
use sluicegate_servers::eventually;
use tempfile::TempDir;

use crate::child::Child;
use crate::golden::{sample, word};
use crate::logging::lines_about;
use crate::stores::{EXACT, Fresh, open};

const RULES: &str = "100/hour; 5/day burst=9; 100/hour sliding_window";
const DAY: Duration = Duration::from_secs(86_400);

fn writable(path: &Path) -> File {
    File::options().write(true).open(path).unwrap()
}

fn with_banned_keys(options: &str, count: u64) -> (Fresh, Limiter) {
    let shared = Fresh::shared(options);
    let limiter = Limiter::new("api", "5/hour", &shared.store).unwrap();
    (0..count).for_each(|key| limiter.block(format!("banned{key:06}"), DAY).unwrap());
    (shared, limiter)
}

fn banned(limiter: &Limiter, count: u64) -> BTreeSet<u64> {
    let is_banned = |key: &u64| {
        let decision = limiter.peek(format!("banned{key:06}"), 1).unwrap();
        assert!(!decision.degraded());
        decision.reason() == Reason::Blocked
    };
    (0..count).filter(is_banned).collect()
}

/// The banned keys whose nodes are in one piece in some bytes of a file. That leaves out any that cross a page's end.
fn readable(bytes: &[u8]) -> BTreeSet<u64> {
    let key_of =
        |node: &[u8]| str::from_utf8(node[16..].strip_prefix(b"banned")?.get(..6)?).ok()?.parse().ok();
    bytes.chunks(4096).flat_map(|page| page.windows(40).step_by(8).filter_map(key_of)).collect()
}

#[test]
fn a_file_that_is_cut_in_use_keeps_every_record_before_the_cut_and_works_on() {
    for count in [2000, 150_000] {
        let (shared, limiter) = with_banned_keys("timeout=30s", count);
        let half = shared.path().metadata().unwrap().len() / 2;
        writable(&shared.path()).set_len(half).unwrap();
        let (cut, inode) = (fs::read(shared.path()).unwrap(), shared.path().metadata().unwrap().ino());
        let kept = readable(&cut);
        assert!(kept.len() as u64 > count / 3);

        let other_process = Child::fork(|| banned(&limiter, count).is_superset(&kept).into());
        let found = banned(&limiter, count);
        assert!(found.is_superset(&kept), "{} of {} in {count}", found.len(), kept.len());
        assert_eq!(other_process.exit_status(), 1);
        assert_eq!((0..9).filter(|_| limiter.consume("new", 1).unwrap().allowed()).count(), 5);
        audit(&shared.store).unwrap();
        assert!(readable(&fs::read(shared.path().with_extension("damaged")).unwrap()) == kept);
        assert_eq!(shared.path().metadata().unwrap().ino(), inode, "a mount of the file still leads to it");
    }
}

#[test]
fn damage_to_what_is_not_a_record_loses_no_record() {
    // The header's checksum, the description, the latches, and the index of the first shard.
    for (at, len) in [(40, 1), (64, 8), (1024, 4096), (536_576, 4096)] {
        let (shared, limiter) = with_banned_keys("on_error=raise", 5000);
        writable(&shared.path()).write_all_at(&vec![0xab; len], at).unwrap();
        let reopened =
            Limiter::new("api", "5/hour", &open(&format!("{}?timeout=9s", shared.store.url()))).unwrap();
        assert_eq!([&reopened, &limiter].map(|limiter| banned(limiter, 5000).len()), [5000; 2], "at {at}");
        audit(&shared.store).unwrap();
        let lines = lines_about(shared.path().to_str().unwrap());
        assert_eq!(lines.iter().filter(|line| line.contains("limits.damaged")).count(), 1, "{lines:?}");
    }
}

#[test]
fn a_pardoned_key_stays_pardoned_and_a_key_that_looks_like_a_record_is_not_one() {
    let (shared, limiter) = with_banned_keys("size=64KB&on_error=raise", 300);
    let bytes = fs::read(shared.path()).unwrap();
    let at = bytes.windows(12).position(|key| key == b"banned000007").unwrap() - 16;
    let forged = [&bytes[at..at + 16], b"banned000999", &bytes[at + 28..at + 40]].concat();
    assert!(limiter.consume(&forged, 1).unwrap().allowed());
    limiter.reset(&forged).unwrap();
    (100..300).for_each(|key| limiter.reset(format!("banned{key:06}")).unwrap());
    writable(&shared.path()).write_all_at(&[1], 41).unwrap();
    assert_eq!(banned(&limiter, 1000), BTreeSet::from_iter(0..100));
}

#[test]
fn a_file_of_version_1_that_is_cut_gives_what_is_left() {
    let (folder, whole) = (TempDir::new().unwrap(), sample("shared-1.bin"));
    let keys = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        open(&format!("shared://{}/{name}?{EXACT}", folder.path().display())).stats().records.unwrap()
    };
    assert_eq!(keys("unused-end", &whole[..48 << 10]), 25);
    assert!((1..25).contains(&keys("half", &whole[..12 << 10])));
    assert_eq!(keys("stub", &whole[..20]), 0);
}

#[test]
fn a_process_that_is_killed_while_it_rebuilds_a_file_loses_nothing() {
    let (shared, limiter) = with_banned_keys("on_error=raise&timeout=30s", 40_000);
    let (mut rng, mut caught) = (Rng::with_seed(1), 0);
    let header = || {
        let mut header = [0; 64];
        File::open(shared.path()).unwrap().read_exact_at(&mut header, 0).unwrap();
        header
    };
    let is_ready = || header()[48..56] == *b"ready...";
    for _ in 0..sluicegate_servers::soak(4, 100) {
        // The first latch's mark.
        writable(&shared.path()).write_all_at(&[0xab; 4], word(&header()[16..24]) + 1024 + 24).unwrap();
        for _ in 0..3 {
            let _rebuilder = Child::fork(|| banned(&limiter, 1).len() as u8);
            std::thread::sleep(Duration::from_micros(rng.u64(..40_000)));
        }
        caught += u32::from(!is_ready());
        eventually("it is rebuilt", || audit(&shared.store).is_ok() && is_ready());
        assert_eq!(banned(&limiter, 40_000).len(), 40_000);
    }
    assert!(caught > 0, "no process was killed in time");
}

#[test]
fn damage_anywhere_in_the_table_gives_answers_or_errors_for_single_records() {
    let (shared, folder) = (Fresh::shared("size=64KB"), TempDir::new().unwrap());
    let limiter = Limiter::new("api", RULES, &shared.store).unwrap();
    (0..300).for_each(|key| assert!(limiter.consume((key % 100).to_string(), 1).unwrap().allowed()));
    let (good, mut rebuilt) = (fs::read(shared.path()).unwrap(), 0);
    for seed in 0..300 {
        let (rng, mut bytes) = (&mut Rng::with_seed(seed), good.clone());
        for _ in 0..rng.usize(1..200) {
            // The control words, the latch and the shard's own state deserve more than their share.
            let place = match rng.u8(..60) {
                0 => rng.usize(128..320),
                1 => rng.usize(1024..1088),
                2..5 => rng.usize(16_384..16_768),
                _ => rng.usize(12_288..40_000),
            };
            bytes[place] = if rng.bool() { rng.u8(..) } else { 0xff };
        }
        let path = folder.path().join(seed.to_string());
        fs::write(&path, &bytes).unwrap();
        let store = Store::open(&format!("shared://{}?{EXACT}", path.display())).unwrap();
        let limiter = Limiter::new("api", [RULES, "100/hour"][seed as usize % 2], &store).unwrap();
        for _ in 0..400 {
            let key = rng.u8(..120).to_string();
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
            if let Err(error) = result {
                assert!(
                    error.kind() == ErrorKind::Store && error.to_string().contains("the key's record"),
                    "{seed}: {error}"
                );
            }
        }
        rebuilt += u32::from(fs::remove_file(path.with_extension("damaged")).is_ok());
        fs::remove_file(path).unwrap();
    }
    assert!(rebuilt > 200, "only {rebuilt} files were rebuilt");
}
