//! `explain`.

use serde_json::json;
use sluicegate::{Limiter, Store};

use crate::process::Place;

const MINUTE: u64 = 60_000_000;
/// A whole minute.
const START: u64 = 1_800_000_000_000_000;

fn explain(arguments: &[&str]) -> crate::process::Ran {
    let place = Place::shared("1MB");
    let ran = place.run_with(["explain"].iter().chain(arguments));
    assert!(!place.has_file("limits"));
    ran
}

/// When each call goes ahead, for a caller who makes one if `primed`, and from `from` on takes all it can.
fn attack(rules: &str, primed: bool, from: u64) -> Vec<u64> {
    let limiter = Limiter::new("api", rules, &Store::open("memory://?clock=manual").unwrap()).unwrap();
    let (mut times, mut now) = (Vec::new(), if primed { 0 } else { from });
    while now < from + 3 * MINUTE {
        limiter.store().set_time(START + now).unwrap();
        let decision = limiter.consume("a", 1).unwrap();
        times.extend(decision.allowed().then(|| now + decision.delay().as_micros() as u64));
        now = from.max(now + decision.retry_after().unwrap().as_micros() as u64);
    }
    times
}

#[test]
fn the_worst_cases_are_what_a_caller_can_get() {
    let options = [
        "",
        "fixed_window",
        "align=UTC",
        "sliding_window",
        "token_bucket",
        "burst=20",
        "burst=3",
        "leaky_bucket",
    ];
    let more = [
        "queue=9",
        "burst=3 queue=9",
        "refill=step",
        "refill=step burst=20",
        "refill=step burst=3",
        "token_bucket refill=step burst=3 queue=2",
    ];
    for rules in [1, 7]
        .iter()
        .flat_map(|count| options.iter().chain(&more).map(move |it| format!("{count}/minute {it}")))
    {
        let starts = [0, 1, MINUTE / 2, MINUTE - 1, MINUTE, 2 * MINUTE - 1];
        let attacks: Vec<_> =
            starts.iter().flat_map(|&from| [true, false].map(|it| attack(&rules, it, from))).collect();
        let most_within = |span: u64| {
            let from = |times: &[u64], start: u64| {
                times.iter().filter(|time| (start..start + span).contains(time)).count()
            };
            attacks.iter().flat_map(|times| times.iter().map(|&start| from(times, start))).max()
        };
        let said = explain(&[&rules, "--json"]).json(0);
        let said = [&said["worst_burst"], &said["rules"][0]["worst_period"]];
        assert_eq!(said, [&json!(most_within(1000)), &json!(most_within(MINUTE))], "{rules}");
    }
}

#[test]
fn rules_are_put_in_words() {
    let expected = "\
10/s burst=50 queue=5
  A key can save up 50 calls, and gets back 10 every second, a little at a time.
  Up to 5 more calls can be queued, and each is told how long to wait for its turn.
  At worst: 50 calls at once, and 59 within one second.

1000/month align=Europe/Berlin block=90m
  Up to 1000 calls in each calendar month in Europe/Berlin. The count starts afresh with the next.
  A refusal blocks the key for 1h 30m.
  At worst: 2000 calls at once, and 2000 within 30 days.

A call must fit every rule, and a refused one counts in none.
No burst is more than 50 calls.
";
    assert_eq!(
        explain(&["10/s burst=50 queue=5; 1000/month align=Europe/Berlin block=90m"]).ending(0),
        expected
    );
    assert!(
        explain(&["100", "per", "15", "minutes"])
            .ending(0)
            .contains("Never more than 100 calls in any 15 minutes.")
    );
    assert_eq!(explain(&["0/s"]).ending(0), "0/s\n  Every call is refused.\n");
    assert_eq!(explain(&["unlimited", "--json"]).json(0), json!({ "rules": [], "worst_burst": null }));
    explain(&["0.5/s"]).fails_with("1/2s");
}
