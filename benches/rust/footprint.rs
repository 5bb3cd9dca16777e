//! What a million keys add to a process's resident memory.

use std::num::NonZeroU32;
use std::process::Command;

use governor::{Quota, RateLimiter};
use sluicegate::{Limiter, Store};

use crate::keys;

const COUNT: usize = 1_000_000;
const CONTENDER: &str = "BENCH_FOOTPRINT_OF";

/// Each row comes from a new process, which has no freed memory to reuse.
pub fn report() {
    if let Ok(contender) = std::env::var(CONTENDER) {
        measure(&contender);
        std::process::exit(0);
    }
    println!("| a million keys of 16 bytes, hit once | bytes a key |");
    println!("|---|---|");
    for contender in ["token_bucket", "fixed_window", "sliding_window", "sliding_log", "governor"] {
        let mut child = Command::new(std::env::current_exe().unwrap());
        assert!(child.arg("footprint").env(CONTENDER, contender).status().unwrap().success());
    }
}

fn measure(contender: &str) {
    if contender == "governor" {
        let governor = RateLimiter::keyed(Quota::per_hour(NonZeroU32::MIN));
        row("governor", |key| governor.check_key(key).is_ok());
    } else {
        let store = Store::open("memory://?on_error=raise").unwrap();
        let limiter = Limiter::new("bench", &format!("1/hour {contender}"), &store).unwrap();
        row(&format!("`memory://` {contender}"), |key| limiter.consume(key, 1).unwrap().allowed());
    }
}

fn row(name: &str, allowed: impl Fn(&String) -> bool) {
    let keys = keys(COUNT);
    let before = resident_bytes();
    assert!(keys.iter().all(allowed));
    println!("| {name} | {} |", (resident_bytes() - before) / COUNT);
}

fn resident_bytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() * 1024
}
