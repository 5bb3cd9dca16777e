//! What a million keys add to a process's resident memory.

use std::num::NonZeroU32;

use governor::{Quota, RateLimiter};
use sluicegate::{Limiter, Store};

use crate::keys;

const COUNT: usize = 1_000_000;

pub fn report() {
    let keys = keys(COUNT);
    println!("| a million keys of 16 bytes, hit once | bytes a key |");
    println!("|---|---|");
    for algorithm in ["token_bucket", "fixed_window", "sliding_window", "sliding_log"] {
        let store = Store::open("memory://?on_error=raise").unwrap();
        let limiter = Limiter::new("bench", &format!("1/hour {algorithm}"), &store).unwrap();
        row(&format!("`memory://` {algorithm}"), &keys, |key| limiter.consume(key, 1).unwrap().allowed());
    }
    let governor = RateLimiter::keyed(Quota::per_hour(NonZeroU32::MIN));
    row("governor", &keys, |key| governor.check_key(key).is_ok());
}

fn row(name: &str, keys: &[String], allowed: impl Fn(&String) -> bool) {
    let before = resident_bytes();
    assert!(keys.iter().all(allowed));
    println!("| {name} | {} |", (resident_bytes() - before) / COUNT);
}

fn resident_bytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() * 1024
}
