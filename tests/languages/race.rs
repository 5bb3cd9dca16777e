//! Processes in different languages, on one limit.

use std::process::Command;

use sluicegate::{Limiter, Store};
use sluicegate_servers::{Cluster, Server};
use tempfile::TempDir;

use crate::{output_of, root};

const RACERS: [&str; 8] = ["rust", "c", "python", "node", "php", "dotnet", "python", "node"];

/// Nothing refills while a test runs.
const EACH_ALGORITHM: [&str; 6] = [
    "500/year sliding_log",
    "500/year fixed_window",
    "500/year sliding_window",
    "500/year token_bucket",
    "500/year token_bucket refill=step",
    "500/year leaky_bucket queue=499",
];

/// What each racer was granted.
fn race(url: &str, rules: &str, tries: u64) -> Vec<u64> {
    let mut race = Command::new(root().join("examples/race/race"));
    let printed = output_of(race.args([url, rules, &tries.to_string()]).args(RACERS));
    printed.lines().map(|line| line.split(' ').nth(2).unwrap().parse().unwrap()).collect()
}

fn shared_in(folder: &TempDir) -> String {
    format!("shared://{}/limits?size=1MB&timeout=30s&on_error=raise", folder.path().display())
}

#[test]
fn eight_processes_are_granted_exactly_the_limit() {
    for rules in EACH_ALGORITHM {
        let folder = TempDir::new().unwrap();
        // No racer can take the whole limit, so at least five of them share it.
        let granted = race(&shared_in(&folder), rules, 120);
        assert_eq!((granted.len(), granted.iter().sum()), (8, 500), "{rules}: {granted:?}");
    }
}

/// Each race starts eight runtimes, so one limiter has every algorithm, and each section is checked.
#[test]
fn eight_processes_are_granted_exactly_the_limit_through_servers() {
    let (redis, cluster, memcached) =
        (Server::redis(""), Cluster::start(), [(); 2].map(|()| Server::memcached(&[])));
    // The two buckets share a section.
    let rules = EACH_ALGORITHM[..5].join(";");
    for url in [redis.url(), cluster.url(), format!("{},{}", memcached[0].url(), memcached[1].address())] {
        let url = format!("{url}?timeout=30s&on_error=raise");
        let granted = race(&url, &rules, 120);
        assert_eq!(granted.iter().sum::<u64>(), 500, "{url}: {granted:?}");
        let usage = Limiter::new("race", &rules, &Store::open(&url).unwrap()).unwrap().usage("42").unwrap();
        assert_eq!(usage.iter().map(|rule| rule.used).collect::<Vec<_>>(), [500; 5], "{url}");
    }
}

#[test]
fn a_long_race_loses_no_count() {
    let folder = TempDir::new().unwrap();
    let granted = race(&shared_in(&folder), "1_500_000/year", 250_000);
    assert_eq!(granted.iter().sum::<u64>(), 1_500_000, "{granted:?}");
}

#[test]
fn user_42_is_one_user_in_every_language() {
    let folder = TempDir::new().unwrap();
    assert_eq!(race(&shared_in(&folder), "100/year", 1), [1; 8]);
    let limiter = Limiter::new("race", "100/year", &Store::open(&shared_in(&folder)).unwrap()).unwrap();
    assert_eq!(limiter.keys(false).map(Result::unwrap).collect::<Vec<_>>(), [b"42"]);
    assert_eq!(limiter.usage("42").unwrap()[0].used, 8);
}

#[test]
fn the_demo_runs_four_languages_and_adds_up() {
    let printed = output_of(&mut Command::new(root().join("examples/race/demo")));
    let granted = |name: &str| {
        let row = printed.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        row.into_iter().find(|row| row.len() == 4 && row[0] == name).expect(&printed)[2]
            .parse::<u64>()
            .unwrap()
    };
    assert_eq!(["Python", "Node", "PHP", "C#"].map(granted).iter().sum::<u64>(), 1_000_000, "{printed}");
}
