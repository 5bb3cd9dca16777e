//! Kills while a shard grows, shrinks, or makes do with the room that it has.

use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;

use super::{NOW, START, Step, states};
use crate::limiter::Limiter;
use crate::model::OnError;
use crate::store::local::shared::Shared;
use crate::store::local::table::{self, Host};
use crate::store::{Engine, Store};

fn open(path: &Path, size: &str, time: u64) -> Store {
    let store =
        Store::open(&format!("shared://{}?size={size}&clock=manual&on_error=raise", path.display())).unwrap();
    store.set_time(time).unwrap();
    store
}

fn shared(store: &Store) -> &Shared {
    let Engine::Shared(shared) = store.engine() else { unreachable!() };
    shared
}

fn units(store: &Store) -> u32 {
    shared(store).current().region().latches()[0].units()
}

/// Long keys fill a shard with few records.
fn key(number: u32) -> String {
    format!("{number:0250}")
}

fn hit(store: &Store, name: &str, rules: &str, number: u32) -> bool {
    Limiter::new(name, rules, store).unwrap().consume(key(number), 1).is_ok()
}

fn used(store: &Store, name: &str, number: u32) -> u64 {
    store.inspect(name, key(number)).unwrap().map_or(0, |record| record.sections[0].used)
}

/// Opens each state as another process would, and checks that it is sound without being rebuilt.
fn in_each_state(path: &Path, size: &str, call: impl FnOnce(), check: impl Fn(&Store)) {
    for (number, state) in states(path, Step::Instruction, call).iter().enumerate() {
        let copy = path.with_file_name(number.to_string());
        std::fs::write(&copy, state).unwrap();
        let survivor = open(&copy, size, NOW);
        shared(&survivor).audit().unwrap();
        check(&survivor);
        shared(&survivor).audit().unwrap();
        assert_eq!(std::fs::read(&copy).unwrap()[..64], state[..64], "state {number}");
        std::fs::remove_file(copy).unwrap();
    }
}

#[test]
fn in_growing_into_a_new_tier() {
    let folder = TempDir::new().unwrap();
    let [trial, store] = ["trial", "limits"].map(|name| open(&folder.path().join(name), "256KB", NOW));
    let last = (0..).find(|&number| hit(&trial, "api", "9/hour", number) && units(&trial) == 2).unwrap();
    (0..last).for_each(|number| assert!(hit(&store, "api", "9/hour", number)));
    let limiter = Limiter::new("api", "9/hour", &store).unwrap();
    assert_eq!(units(&store), 1);
    let call = || drop(limiter.consume(key(last), 1));
    in_each_state(&folder.path().join("limits"), "256KB", call, |survivor| {
        assert!(
            (0..last).all(|number| used(survivor, "api", number) == 1) && used(survivor, "api", last) <= 1
        );
        assert!((last..last * 3).all(|number| hit(survivor, "api", "9/hour", number)));
    });
    assert_eq!((units(&store), used(&store, "api", last)), (2, 1));
}

#[test]
fn in_moving_records_and_their_name_down_and_giving_units_back() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("limits");
    let store = open(&path, "256KB", NOW);
    (0..130).for_each(|number| assert!(hit(&store, "flood", "1/minute", number)));
    (0..2).for_each(|number| assert!(hit(&store, "lasting", "9/hour", number)));
    let flood = Limiter::new("flood", "1/minute", &store).unwrap();
    (0..130).for_each(|number| flood.reset(key(number)).unwrap());
    assert_eq!(units(&store), 2);
    let call = || while table::shrink_step(shared(&store).current(), 0, store.clock()).unwrap() {};
    in_each_state(&path, "256KB", call, |survivor| {
        assert!((0..2).all(|number| used(survivor, "lasting", number) == 1));
        assert!((0..250).all(|number| hit(survivor, "flood", "1/minute", number)));
    });
    assert_eq!(units(&store), 1);
}

#[test]
fn in_joining_a_logs_entries_and_in_sharing_a_record() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("limits");
    let store = open(&path, "64KB", START);
    let keys = (0..).find(|&number| !hit(&store, "api", "99/hour", number)).unwrap();
    for _ in 0..30 {
        store.advance(Duration::from_micros(1)).unwrap();
        assert!((0..keys).all(|number| hit(&store, "api", "99/hour", number)));
    }
    store.set_time(NOW).unwrap();
    let limiter = Limiter::new("api", "99/hour", &store).unwrap().with_on_error(OnError::Local);
    let call = || [keys - 1, keys].into_iter().for_each(|number| drop(limiter.consume(key(number), 1)));
    in_each_state(&path, "64KB", call, |survivor| {
        assert!((31..=32).contains(&used(survivor, "api", keys - 1)) && used(survivor, "api", keys) <= 1);
    });
    assert_eq!([keys - 1, keys].map(|number| used(&store, "api", number)), [32, 1]);
    assert!(limiter.peek(key(keys), 1).unwrap().degraded());
}
