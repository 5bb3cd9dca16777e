//! Remote stores give the core's answers and keep its state, on random rules and calls.

use std::time::Duration;

use fastrand::Rng;
use futures_executor::block_on;
use futures_util::future::join_all;
use sluicegate::{Decision, Error, Limiter, Store, consume_all_async};
use sluicegate_servers::{Lua54Redis, Server};

use crate::random::{self, START, magnitude};
use crate::stores::{CLUSTER, EXACT, Fresh, REDIS, memcached_url, remote};

const MAX_COST: u64 = 1_000_000_000_000;
const MAX_DURATION: u64 = 366 * 86_400_000_000;
/// Ten years before the last time that a clock takes.
const LATE: u64 = 6_942_585_600_000_000;
const KEYS: [&str; 3] = ["a", "b", "c"];

/// One call, on the limiter at some position.
#[derive(Clone, Debug)]
enum Call {
    Consume(u64),
    Peek(u64),
    Reserve(u64, u64),
    Charge(u64),
    Refund(u64, Option<u64>),
    Block(u64),
    Reset,
    /// Each item's limiter, key and cost.
    All(Vec<(usize, &'static str, u64)>),
}

/// The same limiters on the core's store, then on the one under test.
struct Pair {
    limiters: [Vec<Limiter>; 2],
    rng: Rng,
    now: u64,
    times: Vec<u64>,
}

impl Pair {
    /// The second limiter shares the first one's record, and its sections too, with other counts.
    fn new(seed: u64, stores: [&Store; 2]) -> Self {
        let mut rng = Rng::with_seed(seed);
        let text =
            |limiter: Limiter| limiter.rules().iter().map(|rule| rule.text.clone()).collect::<Vec<_>>();
        let most_rules = if seed.is_multiple_of(2) { 1 } else { 4 };
        let first = text(random::limiter(&mut rng, "x", stores[0], most_rules, true));
        let recounted = (0..20).find_map(|_| {
            let recount = |rule: &String| {
                format!("{}/{}", magnitude(&mut rng, MAX_COST + 1) - 1, rule.split_once('/').unwrap().1)
            };
            Limiter::new("x", &first.iter().map(recount).collect::<Vec<_>>().join(";"), stores[0]).ok()
        });
        let second = recounted.map_or(first.clone(), text);
        let (third, fourth) = (text(random::limiter(&mut rng, "x", stores[0], 2, true)), first.clone());
        let limiters = stores.map(|store| {
            let make = |name, rules: &[String]| {
                Limiter::new(&format!("{name}{seed}"), &rules.join(";"), store).unwrap()
            };
            vec![
                make("x", &first),
                make("x", &second),
                make("x", &third),
                make("shadow", &fourth).with_shadow(true),
            ]
        });
        let now = *rng.choice(&[START, START, START, 0, LATE]).unwrap();
        Self { limiters, rng, now, times: vec![now] }
    }

    fn cost(&mut self, limiter: usize) -> u64 {
        let capacity = self.limiters[0][limiter].rules().iter().map(|rule| rule.limit).min().unwrap();
        match self.rng.u8(..20) {
            0 => 0,
            1 => magnitude(&mut self.rng, MAX_COST),
            2..8 => 1,
            _ => magnitude(&mut self.rng, capacity.max(1)),
        }
    }

    fn pick(&mut self) -> (usize, &'static str, Call) {
        let limiter = *self.rng.choice(&[0, 0, 0, 0, 0, 1, 1, 2]).unwrap();
        let cost = self.cost(limiter);
        let call = match self.rng.u8(..40) {
            0..3 => Call::Peek(cost),
            3..9 => Call::Reserve(cost, magnitude(&mut self.rng, MAX_DURATION) - 1),
            9..13 => Call::Charge(cost),
            13..15 => Call::Refund(cost, None),
            15..19 => Call::Refund(cost, self.rng.choice(self.times.iter().rev().take(6)).copied()),
            19 => Call::Block(if self.rng.bool() { 0 } else { magnitude(&mut self.rng, 1_000_000_000) }),
            20 => Call::Reset,
            21..26 => {
                let items = [(limiter, "a"), (2, "b"), (3, "a"), (0, "c")];
                Call::All(
                    items[..self.rng.usize(2..=4)]
                        .iter()
                        .map(|&(at, key)| (at, key, self.cost(at)))
                        .collect(),
                )
            }
            _ => Call::Consume(cost),
        };
        (limiter, if self.rng.u8(..5) == 0 { "b" } else { "a" }, call)
    }

    async fn run(
        &self,
        side: usize,
        (position, key, call): &(usize, &str, Call),
    ) -> Result<Option<Decision>, Error> {
        let (limiters, micros) = (&self.limiters[side], Duration::from_micros);
        let limiter = &limiters[*position];
        match *call {
            Call::Consume(cost) => limiter.consume_async(key, cost).await.map(Some),
            Call::Peek(cost) => limiter.peek_async(key, cost).await.map(Some),
            Call::Reserve(cost, max_wait) => {
                limiter.reserve_async(key, cost, micros(max_wait)).await.map(Some)
            }
            Call::Charge(cost) => limiter.charge_async(key, cost).await.map(Some),
            Call::Refund(cost, at) => limiter.refund_async(key, cost, at).await.map(|()| None),
            Call::Block(duration) => limiter.block_async(key, micros(duration)).await.map(|()| None),
            Call::Reset => limiter.reset_async(key).await.map(|()| None),
            Call::All(ref items) => {
                let items: Vec<_> = items.iter().map(|&(at, key, cost)| (&limiters[at], key, cost)).collect();
                consume_all_async(&items).await.map(Some)
            }
        }
    }

    async fn state(&self, side: usize) -> String {
        let limiter = &self.limiters[side][0];
        let records = join_all(KEYS.map(|key| limiter.store().inspect_async(limiter.name(), key))).await;
        let mut records: Vec<_> = records.into_iter().map(Result::unwrap).collect();
        for record in records.iter_mut().flatten() {
            record.sections.sort_by_key(|section| format!("{section:?}"));
        }
        format!("{records:?}")
    }

    /// Makes calls at one instant, all in flight at once, and moves on: often to the edge of a wait.
    fn step(&mut self, calls: &[(usize, &str, Call)]) {
        self.limiters.iter().for_each(|limiters| limiters[0].store().set_time(self.now).unwrap());
        let [(expected, core), (actual, remote)] = [0, 1].map(|side| {
            block_on(async {
                (join_all(calls.iter().map(|call| self.run(side, call))).await, self.state(side).await)
            })
        });
        let context = || format!("{calls:?} at {} on {:?}", self.now, self.limiters[1]);
        assert_eq!(format!("{actual:?}"), format!("{expected:?}"), "{}", context());
        assert_eq!(remote, core, "{}", context());
        self.times.push(self.now);
        let waits = expected.last().unwrap().as_ref().unwrap().as_ref().map(|decision| {
            [decision.retry_after().unwrap_or_default(), decision.reset_after()]
                .map(|wait| wait.as_micros() as u64)
        });
        self.now += match (self.rng.u8(..12), waits) {
            (0..2, Some([retry_after, _])) => retry_after.saturating_sub(self.rng.u64(..2)),
            (2, Some([_, reset_after])) => reset_after.saturating_sub(self.rng.u64(..2)),
            _ => random::cost_and_pause(&mut self.rng, &self.limiters[0][0]).1,
        }
        .min(80 * 86_400_000_000);
    }
}

fn compare(url: &str, seeds: u64, most_in_flight: usize) {
    let seeds = std::env::var("SEEDS").map_or(seeds, |more| more.parse().unwrap());
    let remote = remote(url, EXACT);
    for seed in 0..seeds {
        let core = Fresh::memory(EXACT);
        let mut pair = Pair::new(seed, [&core.store, &remote]);
        for _ in 0..40 {
            let calls: Vec<_> = (0..pair.rng.usize(1..=most_in_flight)).map(|_| pair.pick()).collect();
            // Like calls in a row are one step for the script.
            let repeats = if pair.rng.u8(..3) == 0 { pair.rng.usize(..most_in_flight) * 2 } else { 0 };
            pair.step(&[&calls[..], &vec![calls[0].clone(); repeats]].concat());
        }
    }
}

/// One server runs the calls in the order in which they were made, however they fall into batches.
#[test]
fn the_script_answers_as_the_core_does() {
    compare(&REDIS.url(), 200, 5);
}

#[test]
fn a_cluster_answers_as_the_core_does() {
    compare(&CLUSTER.url(), 20, 1);
}

#[test]
fn the_script_answers_the_same_in_lua_5_4() {
    let server = Lua54Redis::start(true);
    compare(&server.url(), 40, 5);
}

#[test]
fn shards_behind_twemproxy_answer_as_the_core_does() {
    let shards = [(); 3].map(|()| Server::redis(""));
    let proxy = Server::twemproxy(&shards);
    compare(&proxy.url(), 10, 1);
}

#[test]
fn memcached_answers_as_the_core_does() {
    compare(&memcached_url(), 20, 1);
}

/// Charges that reach the most that a section holds, in more entries than a log keeps, with a clock that
/// sometimes steps back.
#[test]
fn the_script_cuts_usage_and_joins_entries_as_the_core_does() {
    let rules = "3/366d; 999999999989/365d; 7/366d fixed_window; 7/366d sliding_window; 999999999989/366d token_bucket; \
                 3/1ms leaky_bucket queue=5; 999999999989/1d burst=5 refill=step";
    let (core, mut rng) = (Fresh::memory(EXACT), Rng::with_seed(1));
    let limiters = [&core.store, &remote(&REDIS.url(), EXACT)].map(|store| super::limiter(store, rules));
    let mut now = START;
    for step in 0..1200 {
        now = now + rng.u64(..1000) - if step % 50 == 49 { 2000 } else { 0 };
        let [expected, actual] = limiters.each_ref().map(|limiter| {
            limiter.store().set_time(now).unwrap();
            format!("{:?} {:?}", limiter.charge("a", MAX_COST - step).unwrap(), limiter.usage("a").unwrap())
        });
        assert_eq!(actual, expected, "step {step}");
    }
    assert_eq!(limiters[1].usage("a").unwrap()[0].used, 1_000_000_000_000_000);
}

/// Periods and costs on both sides of each bound of a log's narrower entries.
#[test]
fn a_log_keeps_exact_times_and_costs_however_its_entries_are_packed() {
    let (core, redis) = (Fresh::memory(EXACT), remote(&REDIS.url(), EXACT));
    for (seed, period) in
        [60_000_000, 67_108_000, 67_109_000, 1_099_511_627_000, 1_099_511_628_000].into_iter().enumerate()
    {
        for store in [&core.store, &redis] {
            let (rng, mut now, mut hits) = (&mut Rng::with_seed(seed as u64), START, Vec::new());
            let limiter = super::limiter(store, &format!("128/{}ms", period / 1000));
            for step in 0..300 {
                now += 1 + rng.u64(..period / 8);
                store.set_time(now).unwrap();
                let cost =
                    *rng.choice(&[1, 1, 1, 1, 63, 64, (1 << 24) - 1, 1 << 24][..4 + step / 60]).unwrap();
                assert_eq!(limiter.charge("a", cost).unwrap().cost(), cost);
                hits.retain(|&(time, _)| now < time + period);
                hits.push((now, cost));
                if rng.u8(..4) == 0 {
                    let (time, cost) = hits.remove(rng.usize(..hits.len()));
                    limiter.refund("a", cost, Some(time)).unwrap();
                }
                assert_eq!(limiter.usage("a").unwrap()[0].used, hits.iter().map(|hit| hit.1).sum::<u64>());
                let later = |index: usize| hits[index..].iter().map(|hit| hit.1).sum::<u64>();
                let last_to_go = (0..hits.len()).rfind(|&index| later(index) >= 4);
                let wait = last_to_go.map_or(0, |index| hits[index].0 + period - now);
                let retry_after = limiter.peek("a", 125).unwrap().retry_after().unwrap_or_default();
                assert_eq!(retry_after, Duration::from_micros(wait), "step {step} of {period}");
            }
        }
    }
}
