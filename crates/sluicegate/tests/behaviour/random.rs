//! Random rules and numbers, leaning towards the edges of their ranges.

use fastrand::Rng;
use sluicegate::{Limiter, Store};

pub const START: u64 = 1_800_000_000_123_456;

/// From 1 to `most`, and as likely to have few digits as many.
pub fn magnitude(rng: &mut Rng, most: u64) -> u64 {
    match rng.u8(..10) {
        0 => most,
        _ => {
            let bits = rng.u32(1..=most.ilog2() + 1);
            rng.u64(1..=most.min((1 << bits) - 1))
        }
    }
}

/// One rule's text, which may be out of range.
pub fn rule(rng: &mut Rng) -> String {
    let most = if rng.u8(..4) == 0 { 1_000_000_000_000 } else { 300 };
    let count = magnitude(rng, most);
    let period = format!("{}ms", magnitude(rng, 366 * 86_400_000));
    let (burst, queue) = (magnitude(rng, most), if rng.bool() { 0 } else { magnitude(rng, most) });
    match rng.u8(..7) {
        0 => format!("{count}/{period} sliding_log"),
        1 => format!("{count}/{period} fixed_window"),
        2 => format!("{count}/{period} sliding_window"),
        3 => format!("{count}/{period} token_bucket burst={burst} queue={queue}"),
        4 => format!("{count}/{period} token_bucket burst={burst} queue={queue} refill=step"),
        5 => format!("{count}/{period} leaky_bucket queue={queue}"),
        _ => {
            let unit = rng.choice(["second", "minute", "hour", "day", "week", "month", "year"]).unwrap();
            let zone = rng.choice(["UTC", "Europe/Berlin", "Australia/Lord_Howe", "Asia/Kathmandu"]).unwrap();
            let from = format!(
                "from=20{:02}-0{}-{}T0{}:30",
                rng.u8(..60),
                rng.choice([1, 3, 8]).unwrap(),
                rng.u8(27..=31),
                rng.u8(..4)
            );
            if rng.bool() {
                format!("{count}/{unit} align={zone}")
            } else {
                format!("{count}/{} {unit} align={zone} {from}", rng.u8(1..4))
            }
        }
    }
}

/// A limiter with 1 to `most_rules` rules, some of which have a block if `blocks` is set.
pub fn limiter(rng: &mut Rng, name: &str, store: &Store, most_rules: usize, blocks: bool) -> Limiter {
    loop {
        let rules: Vec<String> = (0..rng.usize(1..=most_rules))
            .map(|_| match rule(rng) {
                rule if blocks && rng.u8(..4) == 0 => format!("{rule} block={}ms", magnitude(rng, 3_600_000)),
                rule if blocks && rng.u8(..4) == 0 => {
                    format!(
                        "{rule} block={}ms block_max={}ms",
                        magnitude(rng, 3_600_000),
                        magnitude(rng, 366 * 86_400_000)
                    )
                }
                rule => rule,
            })
            .collect();
        if let Ok(limiter) = Limiter::new(name, &rules.join("; "), store) {
            return limiter;
        }
    }
}

/// A cost that the limiter's rules can all admit, and a pause that suits one of them.
pub fn cost_and_pause(rng: &mut Rng, limiter: &Limiter) -> (u64, u64) {
    let rules = limiter.rules();
    let period = rng.choice(&rules).unwrap().period.as_micros() as u64;
    let pause = if rng.u8(..3) == 0 { 0 } else { magnitude(rng, period.min(30 * 86_400_000_000)) };
    (magnitude(rng, rules.iter().map(|rule| rule.limit).min().unwrap()), pause)
}
