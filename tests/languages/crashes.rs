//! Processes in five languages are killed while they work on one shared file, beside one that never is.
//!
//! A victim is given the file's URL and a key of its own. In each turn it takes 1 from that key and from `all` in one
//! call, hits a log that grows and expires, and takes a lease and releases it. It prints a dot after each round of turns.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use sluicegate::{InFlightLimiter, Limiter, Store, operator};
use sluicegate_servers::{eventually, soak};
use tempfile::TempDir;

use crate::root;

const QUOTA: u64 = 1_000_000_000_000;
const RULES: &str = "1000000000000/year fixed_window; 1000000000000/year";
const TURNS_IN_ROUND: u64 = 10;
const LANES: u64 = 3;
/// C is there more often, because it starts quickly.
const VICTIMS: [&str; 8] = [
    "python/tests/victim.py",
    "c/tests/programs/victim.c",
    "node/test/programs/victim.mjs",
    "c/tests/programs/victim.c",
    "php/tests/programs/victim.php",
    "c/tests/programs/victim.c",
    "dotnet/programs/victim.cs",
    "c/tests/programs/victim.c",
];

/// Gives the rounds that it had reported.
fn kill_one(url: &str, number: u64) -> u64 {
    let (bindings, victim) = (root().join("bindings"), VICTIMS[number as usize % VICTIMS.len()]);
    let mut run = Command::new(bindings.join(victim.split('/').next().unwrap()).join("run"));
    let mut child = run
        .arg(bindings.join(victim))
        .args([url, &number.to_string()])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut output = child.stdout.take().unwrap();
    output.read_exact(&mut [0]).expect(victim);
    thread::sleep(Duration::from_micros(fastrand::Rng::with_seed(number).u64(..3000)));
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(9), "{victim} ended by itself");
    1 + output.read_to_end(&mut Vec::new()).unwrap() as u64
}

/// A call is counted by both rules or by neither.
fn used(total: &Limiter, key: &str) -> u64 {
    let usage = total.usage(key).unwrap();
    assert_eq!(usage[0].used, usage[1].used, "{key}");
    usage[0].used
}

#[test]
fn killed_processes_leave_no_lock_no_leak_and_no_call_uncounted() {
    let (folder, kills) = (TempDir::new().unwrap(), soak(200, 10_000));
    // Three shards, so that a call may hold two locks.
    let url = format!("shared://{}/limits?size=1536KB&timeout=30s&on_error=raise", folder.path().display());
    let store = Store::open(&url).unwrap();
    let (total, next, own_counts) =
        (Limiter::new("total", RULES, &store).unwrap(), AtomicU64::new(0), AtomicU64::new(0));
    let lane = || {
        while let number = next.fetch_add(1, Relaxed)
            && number < kills
        {
            let reported = kill_one(&url, number) * TURNS_IN_ROUND;
            let counted = used(&total, &number.to_string());
            assert!(
                (reported..=reported + TURNS_IN_ROUND).contains(&counted),
                "{counted} of {reported} in {number}"
            );
            own_counts.fetch_add(counted, Relaxed);
            total.reset(number.to_string()).unwrap();
        }
    };
    let mut survivors_calls = 0;
    thread::scope(|scope| {
        let lanes: Vec<_> = (0..LANES).map(|_| scope.spawn(lane)).collect();
        while !lanes.iter().all(|lane| lane.is_finished()) {
            for _ in 0..20 {
                survivors_calls += 1;
                assert_eq!(total.consume("survivor", 1).unwrap().remaining(), QUOTA - survivors_calls);
                assert!(total.consume("all", 1).unwrap().allowed());
            }
            thread::sleep(Duration::from_micros(200));
        }
    });

    // A victim that dies inside `consume_all` may have charged only its first item.
    let halves = used(&total, "all").checked_sub(survivors_calls + own_counts.load(Relaxed));
    println!("{kills} kills in {} turns; {halves:?} fell between two items", own_counts.load(Relaxed));
    assert!(halves.is_some_and(|halves| halves <= kills), "{halves:?}");
    let one_slot = InFlightLimiter::new("slots", 1, &store).unwrap();
    eventually("the leases have run out", || one_slot.acquire("all", Duration::ZERO).unwrap().allowed());

    ["all", "survivor"].iter().for_each(|key| total.reset(key).unwrap());
    (0..50).for_each(|key| operator::reset(&store, "logs", key.to_string().as_bytes()).unwrap());
    // Every word is in a record or is free. All that is left is the record of leases.
    operator::audit(&store).unwrap();
    assert!(store.stats().records <= Some(1), "{:?}", store.stats());
}
