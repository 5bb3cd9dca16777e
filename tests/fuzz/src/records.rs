//! Any operation on any bytes gives an answer or an error, and a record that could be read still can be.

use sluicegate_core::Shape;
use sluicegate_core::decide::{apply_growing, assess};
use sluicegate_core::edit::{self, Taken};
use sluicegate_core::lease::{self, Action, Plan};
use sluicegate_core::record::{self, Record, Unreadable};
use sluicegate_core::{Ask, Mode, Rule, parse_rules, report};

/// A time at which the golden samples are live.
pub const NOW: u64 = 1_800_000_600_000_000;
/// They count in every kind of section that those have.
pub const RULES: &str = "9/hour block=1m; 500/day; 9/hour fixed_window; 9/day align=Asia/Tokyo; 9/hour sliding_window; \
    7/hour queue=20; 2/hour burst=9 refill=step";

type Operation = fn(&[Rule], &mut Vec<u64>) -> Result<(), Unreadable>;

const OPERATIONS: [Operation; 9] = [
    |rules, words| decide(rules, words, Mode::Consume),
    |rules, words| decide(rules, words, Mode::Charge),
    |rules, words| decide(rules, words, Mode::Reserve(60_000_000)),
    |rules, words| edit::refund(rules, words, 2, Taken::Lately, NOW),
    |rules, words| edit::refund(rules, words, 2, Taken::At(NOW - 540_000_000), NOW),
    |rules, words| report::usage(rules, Record::new(words)?, NOW).try_for_each(|usage| usage.map(drop)),
    |_, words| report::sections(Record::new(words)?, None, NOW).map(drop),
    |_, words| tend(words, Action::Acquire { limit: 9, time: 1_000_000 }),
    |_, words| tend(words, Action::Release),
];

pub fn check(input: &[u8]) {
    static PARSED: std::sync::LazyLock<Vec<Rule>> =
        std::sync::LazyLock::new(|| parse_rules(RULES).unwrap().to_vec());
    let Ok(before) = record::from_bytes(&input[..input.len() / 8 * 8]) else { unreachable!() };
    let is_readable = |words: &[u64]| Record::new(words).and_then(Record::expiry).is_ok();
    for rules in PARSED.chunks(1).chain([&PARSED[..]]) {
        for operation in OPERATIONS {
            let mut words = before.clone();
            let _ = operation(rules, &mut words);
            assert!(is_readable(&words) || !is_readable(&before));
        }
    }
}

fn decide(rules: &[Rule], words: &mut Vec<u64>, mode: Mode) -> Result<(), Unreadable> {
    let ask = Ask { mode, cost: 1, now: NOW };
    let verdict = assess(rules, Record::new(words)?, ask)?;
    let outcome = apply_growing(rules, words, ask, &verdict)?;
    assert!(outcome.remaining <= outcome.limit);
    Ok(())
}

fn tend(words: &mut Vec<u64>, action: Action) -> Result<(), Unreadable> {
    loop {
        match lease::plan(Record::new(words)?, lease::Ask { id: 1, action }, NOW)? {
            Plan::Leave(_) => return Ok(()),
            Plan::Grow(slots) => Shape::Leases(slots).refit(words, NOW)?,
            Plan::Write(change) => {
                change.apply(words);
                return Ok(());
            }
        }
    }
}
