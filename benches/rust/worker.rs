//! One Rust contender. `benches/driver/worker.py` is the other end.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hint::black_box;
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use governor::{Quota, RateLimiter};
use serde_json::{Value, json};
use sluicegate::{Limiter, Store};

fn main() {
    let job: Value = serde_json::from_str(&std::env::args().nth(1).expect("a job, as JSON")).unwrap();
    let (text, number) = (|name: &str| job[name].as_str().unwrap(), |name: &str| job[name].as_u64().unwrap());
    let (limit, start) = (number("limit"), Instant::now());
    match text("contender") {
        "sluicegate" => {
            let store = Store::open(text("store")).unwrap();
            let limiter = Limiter::new(text("name"), text("rules"), &store).unwrap();
            // The whole decision is made, though only one part of it is read.
            serve(&job, start, "", |key| black_box(&limiter.consume(key, 1)).as_ref().unwrap().allowed());
        }
        "governor" => {
            let quota = Quota::with_period(Duration::from_secs(number("seconds")) / limit as u32).unwrap();
            let governor = RateLimiter::keyed(quota.allow_burst(NonZeroU32::new(limit as u32).unwrap()));
            serve(&job, start, "governor 0.10", |key| black_box(&governor.check_key(key)).is_ok());
        }
        "INCR" => {
            thread_local!(static CONNECTION: RefCell<Option<redis::Connection>> = const { RefCell::new(None) });
            CONNECTION.set(redis::Client::open(text("store")).unwrap().get_connection().ok());
            serve(&job, start, "redis 1.8", |key| {
                let command = redis::cmd("INCR").arg(format!("{}:{key}", text("name"))).take();
                CONNECTION.with_borrow_mut(|it| command.query::<u64>(it.as_mut().unwrap()).unwrap() <= limit)
            });
        }
        other => panic!("there is no contender {other}"),
    }
}

fn serve(job: &Value, start: Instant, version: &str, allows: impl Fn(&String) -> bool + Sync) {
    assert!(allows(&"first".to_owned()));
    let first = start.elapsed().as_nanos() as u64;
    let file = std::fs::read(job["keys"].as_str().unwrap()).unwrap();
    let listed: Vec<String> = serde_json::from_slice(&file).unwrap();
    // One string for each key, as a program would have. With a string for each call, reading those from memory would add
    // the same time to every contender, and so bring their ratio nearer to 1.
    let mut firsts = HashMap::new();
    let keys = Vec::from_iter(listed.iter().map(|key| *firsts.entry(key).or_insert(key)));
    let lanes = job["lanes"].as_u64().unwrap() as usize;
    println!("{}", json!({ "version": version, "loading": 0, "first": first }));

    for line in std::io::stdin().lines().map(Result::unwrap) {
        let Some((from, count)) = line.split_once(' ') else {
            println!("{{}}");
            continue;
        };
        let keys = &keys[from.parse().unwrap()..][..count.parse().unwrap()];
        let (nanos, allowed) = in_lanes(keys, lanes, &allows);
        println!("{}", json!({ "nanos": nanos, "allowed": allowed }));
    }
}

/// Shares `keys` among threads that begin together. Gives the longest time, and how many were allowed.
fn in_lanes(keys: &[&String], lanes: usize, allows: &(impl Fn(&String) -> bool + Sync)) -> (u64, usize) {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    let mut shares = keys.chunks(keys.len().div_ceil(lanes));
    let absent = AtomicUsize::new(shares.len());
    let lane = |share: &[&String]| {
        // A thread that slept here would take longer to wake than the others take to finish.
        absent.fetch_sub(1, Relaxed);
        while absent.load(Relaxed) > 0 {
            std::hint::spin_loop();
        }
        let start = Instant::now();
        let allowed = share.iter().filter(|key| allows(key)).count();
        (start.elapsed().as_nanos() as u64, allowed)
    };
    std::thread::scope(|scope| {
        let own = shares.next().unwrap();
        let others: Vec<_> = shares.map(|share| scope.spawn(|| lane(share))).collect();
        let own = lane(own);
        others.into_iter().map(|it| it.join().unwrap()).fold(own, |a, b| (a.0.max(b.0), a.1 + b.1))
    })
}
