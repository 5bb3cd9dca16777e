//! What 100,000 overrides add to a local decision, and to the calls on the Redis that `SERVER_URL` names.

use std::hint::black_box;
use std::time::{Instant, SystemTime};

use sluicegate::{Limiter, NewOverride, Store, Target, operator};

const TARGET: f64 = 0.15;
const OVERRIDES: usize = 100_000;
const KEYS: usize = 10_000;
const ROUNDS: usize = 101;
/// No call is refused, and no record expires between two rounds.
const BUCKET: &str = "10000/day token_bucket";
const LOG: &str = "1000/hour";

fn main() {
    println!(
        "| store and rule | the 10,000 keys that are called | with no overrides | with 100,000 | added, target 15% |"
    );
    println!("|---|---|---|---|---|");
    let folder = tempfile::TempDir::new().unwrap();
    let (customers, addresses) =
        (texts(|key| format!("user:{key:011}")), texts(|key| format!("10.{}.{}.7", key >> 8, key & 255)));
    let of_keys = |first: usize, step: usize| {
        Vec::from_iter((0..OVERRIDES).map(|it| Target::key(format!("user:{:011}", first + it * step))))
    };
    let networks = Vec::from_iter(
        (0..OVERRIDES)
            .map(|it| Target::network(format!("{}.{}.{}.0/24", 11 + (it >> 16), (it >> 8) & 255, it & 255))),
    );
    let cases = [
        ("have none", &customers, of_keys(KEYS, 1)),
        ("each have one", &customers, of_keys(0, 1)),
        ("are addresses, and the overrides networks", &addresses, networks),
    ];
    for (run, (kind, rules)) in
        [("memory", BUCKET), ("shared", BUCKET), ("shared", LOG)].into_iter().enumerate()
    {
        for (case, (title, keys, targets)) in cases.iter().enumerate() {
            let url = |side| {
                if kind == "memory" {
                    "memory://".to_owned()
                } else {
                    format!("shared://{}/{run}{case}{side}", folder.path().display())
                }
            };
            let [without, with] = [0, 1].map(|side| limiter(&url(side), rules));
            fill(&with, targets, rules);
            let mut rounds = Vec::from_iter(
                (0..ROUNDS).map(|_| [&without, &with].map(|limiter| nanoseconds(limiter, keys))),
            );
            rounds.sort_by(|[a, b], [c, d]| (b / a).total_cmp(&(d / c)));
            let [without, with] = rounds[ROUNDS / 2];
            let added = with / without - 1.0;
            let verdict = if added > TARGET { ", missed" } else { "" };
            println!(
                "| `{kind}://`, `{rules}` | {title} | {without:.0} ns | {with:.0} ns | {:.0}%{verdict} |",
                added * 100.0
            );
        }
    }
    on_redis(&customers, &cases[1].2);
}

fn texts(text: impl Fn(usize) -> String) -> Vec<String> {
    (0..KEYS).map(text).collect()
}

fn limiter(url: &str, rules: &str) -> Limiter {
    Limiter::new("bench", rules, &Store::open(url).unwrap()).unwrap()
}

fn fill(limiter: &Limiter, targets: &[Target], rules: &str) {
    let new = Vec::from_iter(targets.iter().map(|target| NewOverride::new(target.clone(), rules)));
    operator::set_overrides(limiter.store(), limiter.name(), &new).unwrap();
}

/// The first pass brings the limiter's own data back into the processor's caches.
fn nanoseconds(limiter: &Limiter, keys: &[String]) -> f64 {
    let pass = || {
        let start = Instant::now();
        assert!(keys.iter().all(|key| black_box(limiter.consume(key, 1)).is_ok_and(|it| it.allowed())));
        start.elapsed().as_secs_f64() * 1e9 / keys.len() as f64
    };
    pass();
    pass()
}

fn on_redis(keys: &[String], targets: &[Target]) {
    let (server, run) = (
        std::env::var("SERVER_URL").expect("a Redis's URL"),
        SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros(),
    );
    let url = format!("{server}?prefix={run:x}:&timeout=30s");
    fill(
        &Limiter::new("bench", BUCKET, &operator::open_without_copy(&url).unwrap()).unwrap(),
        targets,
        BUCKET,
    );
    let (limiter, start) = (limiter(&url, BUCKET), Instant::now());
    assert!(limiter.consume("first", 1).unwrap().allowed());
    let first_call = start.elapsed().as_secs_f64() * 1e3;

    let mut connection = redis::Client::open(server).unwrap().get_connection().unwrap();
    let mut scripts = || {
        let info: redis::InfoDict = redis::cmd("INFO").arg("commandstats").query(&mut connection).unwrap();
        let statistics: String = info.get("cmdstat_evalsha").unwrap();
        statistics.split([',', '=']).nth(1).unwrap().parse::<usize>().unwrap()
    };
    let before = scripts();
    (0..5).for_each(|_| _ = nanoseconds(&limiter, keys));
    let (calls, round_trips) = (10 * keys.len(), scripts() - before);
    let added = (round_trips as f64 / calls as f64 - 1.0) * 100.0;
    println!("| Redis, round trips for {calls} calls | each have one | | {round_trips} | {added:.2}% |");
    println!("| Redis, a machine's first call, which reads them all | | | {first_call:.0} ms | |");
}
