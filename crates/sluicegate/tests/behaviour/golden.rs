//! What a release stored opens in every later one. The samples in `tests/golden` are never rewritten.
//! With a folder in `WRITE_GOLDEN`, the tests write samples of today's formats there.

mod journal;
mod layout;
mod worn;

use std::path::Path;
use std::time::Duration;

use sluicegate::operator::audit;
use sluicegate::{Algorithm, InFlightLimiter, Limiter, Reason, Store};
use tempfile::TempDir;

use crate::leases::{LASTING, NOW, granted, slots};
use crate::random::START;
use crate::stores::{EXACT, Fresh, open};

const EVERY_SECTION: &str = "9/hour; 500/day; 9/hour fixed_window; 9/day align=Asia/Tokyo; 9/hour sliding_window; 7/hour queue=20; 2/hour burst=9 refill=step";

pub fn sample(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/golden").join(name)).expect(name)
}

/// A text sample's lines, without its comments.
pub fn rows(sample: &[u8]) -> Vec<&str> {
    let rows: Vec<_> =
        str::from_utf8(sample).unwrap().lines().filter(|line| !line.starts_with('#')).collect();
    assert!(!rows.is_empty());
    rows
}

/// Makes a new sample, if they are asked for.
pub fn keep(name: &str, make: impl FnOnce() -> Vec<u8>) {
    if let Some(folder) = std::env::var_os("WRITE_GOLDEN") {
        std::fs::write(Path::new(&folder).join(name), make()).unwrap();
    }
}

pub fn word(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(bytes.try_into().unwrap())
}

fn keys() -> Vec<Vec<u8>> {
    let plain = (0..20).map(|number| format!("user_{number}").into_bytes());
    plain.chain([vec![], vec![0xff, 0, b'{', b'}', b' ', b'%'], vec![b'k'; 256], vec![b'k'; 257]]).collect()
}

/// The calls that every sample holds the results of.
pub fn write_sample(store: &Store) {
    let limiter = Limiter::new("golden", EVERY_SECTION, store).unwrap();
    for minute in 0..3 {
        store.set_time(START + minute * 60_000_000).unwrap();
        keys().iter().for_each(|key| assert!(limiter.consume(key, minute + 1).unwrap().allowed()));
    }
    limiter.block("banned", Duration::from_secs(3600)).unwrap();
}

pub fn assert_holds_sample(store: &Store) {
    let limiter = Limiter::new("golden", EVERY_SECTION, store).unwrap();
    store.set_time(START + 600_000_000).unwrap();
    for key in keys() {
        let usage: Vec<_> =
            limiter.usage(&key).unwrap().iter().map(|row| (row.used, row.reset_after.as_secs())).collect();
        assert_eq!(
            usage,
            [(6, 3120), (6, 85_920), (6, 3000), (6, 24_599), (6, 6000), (5, 2485), (6, 10_200)]
        );
        let sections = store.inspect("golden", &key).unwrap().unwrap().sections;
        assert!(sections.iter().any(|section| section.algorithm == Some(Algorithm::LeakyBucket)));
        assert_eq!(limiter.consume(&key, 3).unwrap().remaining(), 0);
    }
    let banned = limiter.consume("banned", 1).unwrap();
    assert_eq!((banned.reason(), banned.retry_after()), (Reason::Blocked, Some(Duration::from_secs(3120))));
}

/// Leases have random ids, so their samples are apart, and are never compared byte for byte.
pub fn write_leases(store: &Store) {
    for (minute, key) in (0..3).flat_map(|minute| keys().into_iter().skip(19).map(move |key| (minute, key))) {
        store.set_time(START + minute * 60_000_000).unwrap();
        std::mem::forget(granted(&slots(store, 9, LASTING), key));
    }
}

pub fn assert_holds_leases(store: &Store) {
    let limiter = InFlightLimiter::new("downloads", 9, store).unwrap();
    for (seconds, remaining) in [(3599, 5), (3600, 6), (3719, 7), (3720, 8)] {
        store.set_time(START + seconds * 1_000_000).unwrap();
        for key in keys().iter().skip(19) {
            assert_eq!(limiter.acquire(key, NOW).unwrap().remaining(), remaining);
        }
    }
}

/// What a look-up doesn't read: a table's counts, its whole index, and the free blocks that new records go in.
fn assert_empties(limiter: &Limiter, records: usize) {
    let listed = || limiter.keys(false).collect::<Result<Vec<_>, _>>().unwrap();
    let counts = || (listed().len(), limiter.store().stats().records.unwrap() as usize);
    assert_eq!(counts(), (records, records));
    (0..60).for_each(|key| assert!(limiter.consume(format!("new_{key}"), 1).unwrap().allowed()));
    assert_eq!(counts(), (records + 60, records + 60));
    let (hashed, short): (Vec<_>, Vec<_>) = listed().into_iter().partition(|key| key.len() > 256);
    short.iter().for_each(|key| limiter.reset(key).unwrap());
    assert_eq!(counts(), (hashed.len(), hashed.len()));
}

fn open_copy(folder: &TempDir, bytes: &[u8]) -> Store {
    let path = folder.path().join("limits");
    std::fs::write(&path, bytes).unwrap();
    Store::open(&format!("shared://{}?size=128KB&clock=manual&on_error=raise", path.display())).unwrap()
}

#[test]
fn a_shared_file_of_version_1_opens_whole() {
    let folder = TempDir::new().unwrap();
    let store = open_copy(&folder, &sample("shared-1.bin"));
    assert_holds_sample(&store);
    assert_empties(&Limiter::new("golden", EVERY_SECTION, &store).unwrap(), keys().len() + 1);
}

#[test]
fn a_shared_file_with_leases_of_version_1_opens_whole() {
    let folder = TempDir::new().unwrap();
    assert_holds_leases(&open_copy(&folder, &sample("shared-leases-1.bin")));
}

/// Each shard has grown into its third tier. The sample holds the pages that aren't zeros, each after its offset.
#[test]
fn a_shared_file_of_version_2_opens_whole_and_a_new_one_holds_the_same() {
    const PAGE: usize = 4096;
    let filler = |store: &Store| Limiter::new("filler", "1/hour", store).unwrap();
    let long_key = |number: u32| format!("{number:0256}");
    let new = Fresh::shared(&format!("size=1MB&{EXACT}"));
    new.store.set_time(START).unwrap();
    (0..420).for_each(|key| assert!(filler(&new.store).consume(long_key(key), 1).unwrap().allowed()));
    write_sample(&new.store);
    write_leases(&new.store);
    keep("shared.bin", || {
        let bytes = std::fs::read(new.path()).unwrap();
        let pages = (0_u64..).step_by(PAGE).zip(bytes.chunks(PAGE));
        let kept = pages.filter(|&(at, page)| page != [0; PAGE] || at as usize + PAGE == bytes.len());
        kept.flat_map(|(at, page)| [&at.to_le_bytes(), page].concat()).collect()
    });

    let (folder, mut bytes) = (TempDir::new().unwrap(), Vec::new());
    for page in sample("shared-2.bin").chunks(8 + PAGE) {
        bytes.resize(word(&page[..8]) as usize, 0);
        bytes.extend(&page[8..]);
    }
    let path = folder.path().join("limits");
    std::fs::write(&path, &bytes).unwrap();
    for store in [open(&format!("shared://{}?size=1MB&{EXACT}", path.display())), new.store.clone()] {
        audit(&store).unwrap();
        assert_holds_sample(&store);
        assert!((0..420).all(|key| !filler(&store).consume(long_key(key), 1).unwrap().allowed()));
        assert_holds_leases(&store);
    }
    assert_eq!(std::fs::read(&path).unwrap()[..64], bytes[..64], "it was not rebuilt");
}
