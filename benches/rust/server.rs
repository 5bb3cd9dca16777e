//! What calls cost the Redis that `SERVER_URL` names, and how many of them the local copy spares it.

use std::time::{Instant, SystemTime};

use redis::{Connection, cmd};
use sluicegate::{Limiter, Store};

const ROUNDS: usize = 41;
const CALLS: usize = 500;
/// With two hits a round, no key reaches a limit of 100.
const KEYS: usize = CALLS / 2;
/// A round of these lasts long enough for several checks with the server.
const SPARED_CALLS: usize = 200_000;
/// The least that a script which decides can do.
const BARE: &str = "local now = redis.call('TIME') local old = redis.call('GET', KEYS[1]) \
    redis.call('SET', KEYS[1], now[2], 'PX', '60000') return old";

struct Bench {
    connection: Connection,
    url: String,
}

fn main() {
    let server = std::env::var("SERVER_URL").expect("a Redis's URL");
    let run = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros();
    let connection = redis::Client::open(&*server).unwrap().get_connection().unwrap();
    let mut bench = Bench { connection, url: format!("{server}?prefix={run:x}:&timeout=30s&on_error=raise") };
    println!("| one Rust thread | beside | that takes | Sluicegate takes | ratio | target |");
    println!("|---|---|---|---|---|---|");
    bench.spared("A flood of refusals", "1/hour", "", false);
    bench.spared("One hot key, `prefetch=20ms`", "1000000000/minute", "&prefetch=20ms", true);
    bench.servers_time();
}

impl Bench {
    fn limiter(&self, rules: &str, options: &str) -> Limiter {
        Limiter::new(rules, rules, &Store::open(&format!("{}{options}", self.url)).unwrap()).unwrap()
    }

    fn spared(&mut self, title: &str, rules: &str, options: &str, is_admitted: bool) {
        const TARGET: f64 = 25.0;
        let limiter = self.limiter(rules, options);
        assert!(limiter.consume("hot", 1).unwrap().allowed());
        let before = self.scripts_run();
        let mut round = || {
            let round_trip =
                microseconds(CALLS, || cmd("INCR").arg("counter").exec(&mut self.connection).unwrap());
            [
                microseconds(SPARED_CALLS, || {
                    assert_eq!(limiter.consume("hot", 1).unwrap().allowed(), is_admitted)
                }),
                round_trip,
            ]
        };
        let [own, round_trip] = median(Vec::from_iter((0..ROUNDS).map(|_| round())));
        let (ratio, reaching) =
            (round_trip / own, (self.scripts_run() - before) as f64 / (ROUNDS * SPARED_CALLS) as f64);
        let verdict = missed(ratio < TARGET || reaching >= 0.01);
        println!(
            "| {title} | one round trip | {round_trip:.1} µs | {own:.2} µs, and {:.3}% reach Redis | {ratio:.0} times as fast{verdict} | {TARGET} |",
            reaching * 100.0
        );
    }

    fn servers_time(&mut self) {
        let keys = Vec::from_iter((0..CALLS).map(|call| format!("user:{:011}", call % KEYS)));
        let hash: String = cmd("SCRIPT").arg("LOAD").arg(BARE).query(&mut self.connection).unwrap();
        for (rules, target) in
            [("100/minute", 1.25), ("100/day fixed_window", 1.15), ("100/day token_bucket", 1.15)]
        {
            let limiter = self.limiter(rules, "");
            let mut bare =
                |key: &String| cmd("EVALSHA").arg(&hash).arg(1).arg(key).exec(&mut self.connection).unwrap();
            let own = |key: &String| assert!(limiter.consume(key, 1).unwrap().allowed());
            let mut round =
                || [in_redis(|| keys.iter().for_each(&mut bare)), in_redis(|| keys.iter().for_each(own))];
            let [bare, own] = median(Vec::from_iter((0..ROUNDS).map(|_| round())));
            println!(
                "| Redis's time for `{rules}` | a script of `TIME`, `GET` and `SET` | {bare:.1} µs | {own:.1} µs | {:.2} times as long{} | {target} |",
                own / bare,
                missed(own / bare > target)
            );
        }
    }

    fn scripts_run(&mut self) -> u64 {
        let info: redis::InfoDict = cmd("INFO").arg("commandstats").query(&mut self.connection).unwrap();
        let statistics: Option<String> = info.get("cmdstat_evalsha");
        statistics.map_or(0, |it| it.split([',', '=']).nth(1).unwrap().parse().unwrap())
    }
}

/// For one of that many calls.
fn microseconds(calls: usize, mut call: impl FnMut()) -> f64 {
    let start = Instant::now();
    (0..calls).for_each(|_| call());
    start.elapsed().as_secs_f64() * 1e6 / calls as f64
}

/// The microseconds of the server's processor time for one of a round's calls.
fn in_redis(round: impl FnOnce()) -> f64 {
    let path = format!("/proc/{}/schedstat", std::env::var("SERVER_ID").expect("a Redis's process id"));
    let nanos = || std::fs::read_to_string(&path).unwrap().split(' ').next().unwrap().parse::<f64>().unwrap();
    let before = nanos();
    round();
    (nanos() - before) / 1e3 / CALLS as f64
}

/// The round with the median ratio.
fn median(mut rounds: Vec<[f64; 2]>) -> [f64; 2] {
    rounds.sort_by(|[a, b], [c, d]| (b / a).total_cmp(&(d / c)));
    rounds[rounds.len() / 2]
}

fn missed(is_missed: bool) -> &'static str {
    if is_missed { ", missed" } else { "" }
}
