//! The file that holds the local copy: its bound, and what may befall it. Each test has a `/dev/shm` of its own.

use std::ffi::CStr;
use std::fs;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use futures_executor::block_on;
use futures_util::future::join_all;
use sluicegate::{Limiter, Reason};
use sluicegate_servers::{Port, Proxy, Server, eventually, soak};

use super::{DAY, Stores, admitted, used};
use crate::child::Child;
use crate::growth::{memory, room_of};
use crate::namespaces::with_own_defaults;
use crate::own_servers::WAYS;
use crate::processes::set_makers_lock;
use crate::stores::{new_prefix, open};

/// The test gets the path of the copy, a way to make stores, and the proxy that stands before their server.
fn with_own_file(tmpfs: &CStr, test: impl FnOnce(PathBuf, &dyn Fn() -> Stores, &Proxy)) {
    let redis = Server::redis("");
    with_own_defaults(tmpfs, |defaults| {
        let proxy = Proxy::start([redis.port()], 1);
        let path = defaults.local_copy.clone();
        test(path, &|| Stores::on(&proxy.reroute(&redis.url())), &proxy);
    });
}

#[test]
fn a_flood_in_an_outage_stays_within_its_bound_and_lifts_no_limit() {
    with_own_file(c"size=64m", |path, stores, proxy| {
        let [limiter, witness] = stores().limiters("api", "100/day");
        assert!(room_of(&path) < 3 << 20, "the file takes its room as it fills");
        assert!(
            limiter.consume("spent", 100).unwrap().allowed()
                && limiter.consume("most", 60).unwrap().allowed()
        );
        limiter.block("banned", DAY).unwrap();
        proxy.disconnect();

        let flood: Vec<_> =
            (0..450_000).map(|key| limiter.consume(format!("key{key}"), 1).unwrap().reason()).collect();
        let served = flood.iter().filter(|&&reason| reason == Reason::Ok).count();
        assert!(served > 40_000 && flood.last() == Some(&Reason::StoreError), "{served}");
        assert!(room_of(&path) <= 16 << 20);
        assert_eq!(
            ["spent", "banned", "most", "key0"].map(|key| admitted(&limiter, key, WAYS[0])),
            [0, 0, 40, 99]
        );
        assert_eq!(admitted(&Limiter::new("other", "5/hour", &open("shared://")).unwrap(), "a", WAYS[0]), 5);

        proxy.reconnect();
        let sample: Vec<_> =
            (1..served).step_by(soak(500, 1)).filter(|&key| flood[key] == Reason::Ok).collect();
        sample
            .iter()
            .for_each(|key| eventually("it is counted", || used(&witness, &format!("key{key}")) == 1));
    });
}

/// A limiter that waits for a slow server, so that its only outage is the test's own.
fn patient_limiter(stores: &Stores) -> Limiter {
    Limiter::new("api", "100/day", &open(&format!("{}&timeout=30s", stores.url))).unwrap()
}

/// Makes one call for each of `count` numbered keys.
fn use_keys(limiter: &Limiter, count: u32, cost: impl Fn(u32) -> u64) {
    for batch in Vec::from_iter(0..count).chunks(1000) {
        let calls = batch.iter().map(|&key| limiter.consume_async(key.to_string(), cost(key)));
        assert!(block_on(join_all(calls)).into_iter().all(|it| it.unwrap().allowed()));
    }
}

/// Spends a hundred keys and blocks a hundred others, and gives them all.
fn spend_and_ban(limiter: &Limiter) -> impl Iterator<Item = String> {
    let pairs = (0..100).map(|key| [format!("spent{key}"), format!("banned{key}")]);
    for [spent, banned] in pairs.clone() {
        assert!(limiter.consume(spent, 100).unwrap().allowed());
        limiter.block(banned, DAY).unwrap();
    }
    pairs.flatten()
}

#[test]
fn a_full_copy_drops_barely_used_keys_before_spent_ones_and_blocks() {
    with_own_file(c"size=2m", |_, stores, proxy| {
        let limiter = patient_limiter(&stores());
        let keys = spend_and_ban(&limiter);
        use_keys(&limiter, 10_000, |_| 1);
        assert!(limiter.consume("late", 100).unwrap().allowed());
        proxy.disconnect();
        let keys = keys.chain(["late".to_owned()]);
        assert_eq!(keys.filter(|key| limiter.consume(key, 1).unwrap().allowed()).count(), 0);
        assert_eq!(admitted(&limiter, "new", WAYS[0]), 100);
    });
}

#[test]
fn a_copy_that_is_full_of_small_entries_remembers_long_logs_and_spent_keys() {
    with_own_file(c"size=16m", |_, stores, proxy| {
        let stores = stores();
        let (limiter, [_, other_machine]) = (patient_limiter(&stores), stores.limiters("api", "100/day"));
        let is_spent = |key: &u32| key.is_multiple_of(4) && *key < 16_000;
        use_keys(&limiter, 40_000, |key| if is_spent(&key) { 100 } else { 1 });
        let long_logs = 100_000..100_200;
        for key in long_logs.clone() {
            let calls = (0..100).map(|_| other_machine.consume_async(key.to_string(), 1));
            assert!(block_on(join_all(calls)).into_iter().all(|it| it.unwrap().allowed()));
            assert!(!limiter.consume(key.to_string(), 1).unwrap().allowed());
        }
        proxy.disconnect();
        let is_forgotten = |key: &u32| limiter.peek(key.to_string(), 1).unwrap().reason() != Reason::Limited;
        assert_eq!(long_logs.filter(is_forgotten).count(), 0);
        assert_eq!((0..40_000).filter(is_spent).filter(is_forgotten).count(), 0);
    });
}

#[test]
fn a_copy_that_is_full_of_small_entries_has_room_for_an_outage() {
    with_own_file(c"size=16m", |_, stores, proxy| {
        let limiter = patient_limiter(&stores());
        use_keys(&limiter, 40_000, |_| 1);
        proxy.disconnect();
        let is_refused = |key: &u32| !limiter.consume(format!("once{key}"), 1).unwrap().allowed();
        assert_eq!((0..1000).filter(is_refused).count(), 0);
        let counts = Vec::from_iter((0..200).map(|key| admitted(&limiter, &format!("busy{key}"), WAYS[0])));
        assert_eq!(counts, [100; 200]);
    });
}

#[test]
fn a_full_copy_drops_keys_whose_short_rule_has_emptied_or_whose_block_has_ended() {
    const BRIEF: Duration = Duration::from_millis(10);
    for (rules, block) in [("1/10ms; 100/day", None), ("100/day", Some(BRIEF))] {
        with_own_file(c"size=2m", |_, stores, proxy| {
            let limiter = patient_limiter(&stores());
            let spent = || (0..50).map(|key| format!("spent{key}"));
            spent().for_each(|key| assert!(limiter.consume(key, 100).unwrap().allowed()));
            let brief = Limiter::new("brief", rules, limiter.store()).unwrap();
            for key in 0..4000 {
                assert!(brief.consume(key.to_string(), 1).unwrap().allowed());
                block.into_iter().for_each(|length| brief.block(key.to_string(), length).unwrap());
            }
            // The file has no manual clock.
            std::thread::sleep(BRIEF * 2);
            proxy.disconnect();
            assert_eq!(
                (0..500).filter(|key| !limiter.consume(key.to_string(), 1).unwrap().allowed()).count(),
                0
            );
            assert_eq!(spent().filter(|key| limiter.consume(key, 1).unwrap().allowed()).count(), 0);
        });
    }
}

#[test]
fn a_block_in_an_outage_lifts_no_other_limit_when_the_copy_is_full() {
    with_own_file(c"size=2m", |_, stores, proxy| {
        let limiter = patient_limiter(&stores());
        let keys = spend_and_ban(&limiter);
        proxy.disconnect();
        let is_allowed = |key: String| limiter.consume(key, 1).unwrap().allowed();
        let served = (0..).take_while(|key| is_allowed(key.to_string())).count();
        // Keys that are known go on growing, but leave room for blocks.
        (0..20 * served).for_each(|call| _ = is_allowed((call % served).to_string()));
        let blocked = (0..5000).take_while(|key| limiter.block(format!("abuser{key}"), DAY).is_ok()).count();
        assert!((50..5000).contains(&blocked), "{blocked}");
        let keys = keys.chain((0..blocked).map(|key| format!("abuser{key}")));
        let reasons = keys.map(|key| limiter.peek(key, 1).unwrap().reason());
        assert_eq!(reasons.filter(|reason| ![Reason::Limited, Reason::Blocked].contains(reason)).count(), 0);
    });
}

#[test]
fn a_file_system_that_others_have_filled_limits_the_copy_and_crashes_nothing() {
    with_own_file(c"size=16m", |path, stores, proxy| {
        let [limiter, _] = stores().limiters("api", "100/day");
        limiter.block("banned", DAY).unwrap();
        assert!(fs::write(path.with_file_name("other"), vec![1; 16 << 20]).is_err());
        proxy.disconnect();
        let refused = (0..20_000)
            .filter(|key| limiter.consume(key.to_string(), 1).unwrap().reason() == Reason::StoreError);
        assert!(refused.count() > 10_000);
        assert_eq!(limiter.consume("banned", 1).unwrap().reason(), Reason::Blocked);
    });
}

#[test]
fn a_file_that_is_deleted_or_damaged_is_made_afresh() {
    let mishaps: [fn(&Path); 3] = [
        |path| fs::remove_file(path).unwrap(),
        |path| fs::File::options().write(true).open(path).unwrap().write_all_at(&[7; 4096], 24).unwrap(),
        |path| fs::File::options().write(true).open(path).unwrap().set_len(100_000).unwrap(),
    ];
    with_own_file(c"size=16m", |path, stores, proxy| {
        for (key, mishap) in ["a", "b", "c"].into_iter().zip(mishaps) {
            let [limiter, _] = stores().limiters("api", "100/day");
            let old = path.metadata().unwrap().ino();
            mishap(&path);
            eventually("there is a new file", || {
                limiter.consume("probe", 0).unwrap().allowed()
                    && path.metadata().is_ok_and(|it| it.ino() != old)
            });
            assert!(limiter.consume(key, 90).unwrap().allowed());
            proxy.disconnect();
            assert_eq!(admitted(&limiter, key, WAYS[0]), 10);
            proxy.reconnect();
        }
    });
}

#[test]
fn a_process_that_cannot_have_the_file_keeps_a_copy_of_its_own() {
    with_own_file(c"size=16m", |path, stores, proxy| {
        let file = fs::File::options().write(true).create_new(true).mode(0o600).open(path).unwrap();
        set_makers_lock(&file, libc::F_WRLCK);
        let [limiter, witness] = stores().limiters("api", "100/day");
        assert!(limiter.consume("a", 90).unwrap().allowed());
        proxy.disconnect();
        assert!(limiter.consume("a", 4).unwrap().allowed());
        // A child knows what its parent counted, and doesn't send that a second time.
        let child = crate::child::Child::fork(|| {
            let left = limiter.peek("a", 1).unwrap().remaining();
            eventually("the store decides", || !limiter.peek("a", 1).unwrap().degraded());
            left as u8
        });
        std::thread::sleep(std::time::Duration::from_millis(300));
        proxy.reconnect();
        assert_eq!(child.exit_status(), 6);
        eventually("the store decides", || !limiter.peek("a", 1).unwrap().degraded());
        assert_eq!((used(&limiter, "a"), used(&witness, "a")), (94, 94));
    });
}

#[test]
fn a_file_of_another_program_at_its_path_is_left_alone() {
    with_own_file(c"size=16m", |path, stores, proxy| {
        let [limiter, _] = stores().limiters("api", "100/day");
        fs::write(&path, "precious").unwrap();
        assert!(limiter.consume("a", 90).unwrap().allowed());
        proxy.disconnect();
        assert_eq!(admitted(&limiter, "a", WAYS[0]), 10);
        assert_eq!(fs::read(&path).unwrap(), b"precious");
    });
}

/// Gives so many stores a backlog that a healthy store shares its hint with some of them.
fn give_other_stores_backlogs() {
    let dead = Port::reserve();
    for _ in 0..200 {
        let store = open(&format!("redis://127.0.0.1:{}?prefix={}", dead.number(), new_prefix()));
        assert!(Limiter::new("api", "1/hour", &store).unwrap().consume("a", 1).unwrap().degraded());
    }
}

#[test]
fn a_healthy_stores_metrics_do_not_search_the_copy() {
    with_own_file(c"size=256m", |path, stores, _| {
        give_other_stores_backlogs();
        crate::metrics::alone(|_| {
            let limiter = patient_limiter(&stores());
            use_keys(&limiter, 50_000, |_| 1);
            let scraper = Child::fork(|| {
                assert!(sluicegate::metrics().contains("sluicegate_store_unsent_keys{"));
                // A forked child starts with none of the shared memory resident.
                (memory("RssShmem:") * 100 / room_of(&path)) as u8
            });
            let percent = scraper.exit_status();
            assert!(percent < 25, "the scrape read {percent}% of the copy");
        });
    });
}

#[test]
fn a_process_that_is_stopped_in_the_copy_delays_others_once_and_fails_no_healthy_store() {
    with_own_file(c"size=64m", |_, stores, _| {
        give_other_stores_backlogs();
        let stores = stores();
        let [limiter, _] = stores.limiters("api", "1000000000/hour");
        let keys = || (0..64).map(|key| key.to_string());
        let holder = Child::fork(|| {
            loop {
                block_on(join_all(keys().map(|key| limiter.consume_async(key, 1))));
            }
        });
        let is_slow = |key: &String| {
            let start = Instant::now();
            (limiter.consume(key, 1).unwrap().allowed(), start.elapsed() > Duration::from_millis(200))
        };
        for _ in 0..5000 {
            holder.stop();
            let calls: Vec<_> = keys().take(24).map(|key| is_slow(&key)).collect();
            let refused = calls.iter().filter(|call| !call.0).count();
            // Nothing is known of the store's backlog if its status is behind the same lock.
            if calls.iter().any(|call| call.1) && refused == 0 {
                return assert!(keys().filter(|key| is_slow(key).1).count() <= 1);
            }
            holder.resume();
            std::thread::sleep(Duration::from_micros(300));
        }
        panic!("the child was never stopped inside the copy, or always had calls refused");
    });
}
