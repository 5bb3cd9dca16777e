//! A client process, which makes one call at a time as it is told.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Instant;

use futures_executor::block_on;
use sluicegate::{Limiter, Reason, Store, consume_all, consume_all_async};

use super::model::{Answer, BURST, Call, LIMIT, SLOTS};
use crate::child::Child;
use crate::leases::{LASTING, NOW, slots};
use crate::outages::DAY;
use crate::stores::open;

/// A key's number picks its algorithm.
const RULES: [&str; 5] = ["", "fixed_window", "sliding_window", "token_bucket", "refill=step"];

pub fn limiter(store: &Store, key: u64) -> Limiter {
    Limiter::new("api", &format!("{LIMIT}/week {}", RULES[key as usize % RULES.len()]), store).unwrap()
}

/// No bucket is among these, because one of this size refills during a run.
pub fn hot_limiter(store: &Store, key: u64) -> Limiter {
    Limiter::new("hot", &format!("1000000/week {}", RULES[key as usize % 3]), store).unwrap()
}

pub struct Client {
    pub process: Child,
    channel: UnixStream,
    start: Instant,
}

impl Client {
    pub fn start(url: &str) -> Self {
        let (channel, other_end) = UnixStream::pair().unwrap();
        Self { process: Child::fork(|| serve(&open(url), other_end)), channel, start: Instant::now() }
    }

    pub fn begin(&mut self, call: Call, is_async: bool) {
        let words = match call {
            Call::Consume { keys: (first, second), cost } => [0, first, second.unwrap_or(first), cost],
            Call::Refund { key, cost, at } => [1, key, at, cost],
            Call::Block { key } => [2, key, 0, 0],
            Call::Acquire { key, lease } => [3, key, lease, 0],
            Call::Release { key, lease } => [4, key, lease, 0],
            Call::Burst { key } => [5, key, 0, 0],
        };
        self.start = Instant::now();
        self.channel.write_all(bytemuck::cast_slice(&[&words[..], &[is_async.into()]].concat())).unwrap();
    }

    pub fn finish(&mut self) -> Answer {
        let mut words = [0u64; 5];
        self.channel.read_exact(bytemuck::cast_slice_mut(&mut words)).expect("the client is alive");
        let [reason, is_degraded, index, remaining, at] = words;
        let reason = [Reason::Ok, Reason::Limited, Reason::Blocked, Reason::TooLarge, Reason::StoreError]
            [reason as usize];
        Answer {
            reason,
            is_degraded: is_degraded == 1,
            index: index as usize,
            remaining,
            at,
            took: self.start.elapsed(),
        }
    }
}

fn serve(store: &Store, mut channel: UnixStream) -> u8 {
    let (mut leases, mut words) = (HashMap::new(), [0u64; 5]);
    while channel.read_exact(bytemuck::cast_slice_mut(&mut words)).is_ok() {
        // SAFETY: takes only a number. The process then dies a minute after its last call, not after its first.
        unsafe { libc::alarm(60) };
        let ([operation, key, other, cost, is_async], mut answer) = (words, [0; 5]);
        let (name, limiters) = (key.to_string(), [key, other].map(|key| limiter(store, key)));
        match operation {
            0 => {
                let items = [(&limiters[0], name, cost), (&limiters[1], other.to_string(), cost)];
                let items = &items[..if key == other { 1 } else { 2 }];
                let it = if is_async == 1 { block_on(consume_all_async(items)) } else { consume_all(items) }
                    .unwrap();
                answer =
                    [it.reason() as u64, it.degraded().into(), it.index() as u64, it.remaining(), it.at()];
            }
            1 => limiters[0].refund(name, cost, Some(other)).unwrap(),
            2 => limiters[0].block(name, DAY).unwrap(),
            3 => {
                let lease = slots(store, SLOTS, LASTING).acquire(name, NOW).unwrap();
                answer = [lease.reason() as u64, lease.degraded().into(), 0, lease.remaining(), 0];
                leases.insert(other, lease);
            }
            4 => drop(leases.remove(&other)),
            _ => {
                let hot = hot_limiter(store, key);
                for _ in 0..BURST {
                    let it = if is_async == 1 {
                        block_on(hot.consume_async(&name, 1))
                    } else {
                        hot.consume(&name, 1)
                    }
                    .unwrap();
                    let degraded = u64::from(it.degraded());
                    answer =
                        [answer[0].max(it.reason() as u64), answer[1] | degraded, 0, answer[3] + degraded, 0];
                }
            }
        }
        channel.write_all(bytemuck::cast_slice(&answer)).unwrap();
    }
    0
}
