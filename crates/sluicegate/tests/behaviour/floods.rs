//! Floods of keys against a small table, in a child that is killed if it takes too much memory or time.

use std::time::{Duration, Instant};

use sluicegate::{Limiter, OnError, Reason, Store};
use sluicegate_servers::soak;

use crate::child::Child;
use crate::leases::{LASTING, NOW, granted, slots};
use crate::stores::on_each_table;

const SMALL: &str = "size=128KB&clock=manual&on_error=raise";
const LARGEST_KEY: usize = 64 << 10;
const HOUR: Duration = Duration::from_secs(3600);

/// The tables are mapped already, so whatever else grows with the flood soon meets the cap.
fn cap_memory_and_time(time: Duration) {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let kilobytes = status.split_once("VmData:").unwrap().1.split_whitespace().next().unwrap();
    let memory = (kilobytes.parse::<u64>().unwrap() << 10) + (2 << 20);
    for (resource, most) in [(libc::RLIMIT_DATA, memory), (libc::RLIMIT_CPU, 2 + time.as_secs())] {
        // SAFETY: takes a number and a live struct.
        assert_eq!(unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) }, 0);
    }
}

fn withstands(store: &Store, keys: u64, key_length: usize, time_for_each: Duration) {
    let login = Limiter::new("login", "5/hour; 9/hour token_bucket", store).unwrap();
    let flood = Limiter::new("flood", "9/hour", store).unwrap().with_on_error(OnError::Local);
    let child = Child::fork(|| {
        assert!(login.consume("victim", 3).unwrap().allowed());
        login.block("banned", HOUR).unwrap();
        let _held = granted(&slots(store, 1, LASTING), "victim");
        let (mut key, mut degraded) = (vec![b'k'; key_length], 0);

        cap_memory_and_time(time_for_each * keys as u32);
        let start = Instant::now();
        for number in 0..keys {
            key[key_length - 8..].copy_from_slice(&number.to_le_bytes());
            store.advance(Duration::from_micros(1)).unwrap();
            degraded += u64::from(flood.consume(&key, 1).unwrap().degraded());
        }
        let each = start.elapsed() / keys as u32;
        // The harness would swallow a child's `println!`.
        let line = format!("{keys} keys of {key_length} bytes on {}: {each:?} each\n", store.url());
        std::io::Write::write_all(&mut std::io::stdout(), soak("", &line).as_bytes()).unwrap();

        assert!(degraded > keys / 2, "the table was full for {degraded} keys");
        assert_eq!(login.consume("banned", 1).unwrap().reason(), Reason::Blocked);
        assert_eq!([(); 3].map(|()| login.consume("victim", 1).unwrap().allowed()), [true, true, false]);
        assert!(!slots(store, 1, LASTING).acquire("victim", NOW).unwrap().allowed());
        1
    });
    assert_eq!(child.exit_status(), 1);
}

#[test]
fn distinct_keys_erase_no_count_block_or_lease() {
    on_each_table(SMALL, |store| withstands(store, soak(500_000, 10_000_000), 16, Duration::from_micros(10)));
}

#[test]
fn keys_of_the_largest_size_erase_none_either() {
    on_each_table(SMALL, |store| {
        withstands(store, soak(800, 100_000), LARGEST_KEY, Duration::from_millis(20))
    });
}
