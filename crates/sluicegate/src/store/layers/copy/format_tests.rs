//! The stored form of the copy's entries: a sample of version 1 must keep opening, and a damaged one must not panic.
//!
//! With a folder in `WRITE_GOLDEN`, a sample of today's form is written there.

use std::sync::Arc;

use sluicegate_core::backlog::Backlog;
use sluicegate_core::bounds::SECOND;
use sluicegate_core::decide::{apply_growing, assess};
use sluicegate_core::edit::Taken;
use sluicegate_core::lease::{self, Action};
use sluicegate_core::record::{self, Record};
use sluicegate_core::{Ask, Mode, Rule, parse_rules, report};

use super::cache::Locked;
use super::lease_entry::LeaseEntry;
use super::record_entry::RecordEntry;
use crate::store::backend::{Content, Snapshot, TableFailure};
use crate::store::local::table::cache::{Retention, Values};

const START: u64 = 1_800_000_000 * SECOND;
const RULES: &str = "9/hour; 500/day; 9/hour fixed_window; 9/day align=Asia/Tokyo; 9/hour sliding_window; \
    9/day queue=20; 2/hour burst=9 refill=step";
const SAMPLE: &str = include_str!("../../../../../../tests/golden/copy-entries-1.txt");

#[derive(Default)]
struct Value(Option<Vec<u64>>);

impl Values for Value {
    fn get(&self, _index: usize) -> Result<Option<&[u64]>, TableFailure> {
        Ok(self.0.as_deref())
    }

    fn put(&mut self, _index: usize, parts: &[&[u64]], _retention: Retention) -> Result<(), TableFailure> {
        self.0 = Some(parts.concat());
        Ok(())
    }

    fn update(
        &mut self,
        _index: usize,
        word: usize,
        change: &dyn Fn(u64) -> u64,
    ) -> Result<(), TableFailure> {
        self.0.iter_mut().for_each(|words| words[word] = change(words[word]));
        Ok(())
    }

    fn remove(&mut self, _index: usize) -> Result<(), TableFailure> {
        self.0 = None;
        Ok(())
    }
}

impl Value {
    fn at(&mut self, seconds: u64) -> Locked<'_> {
        Locked { values: self, owner: 7, now: START + seconds * SECOND }
    }
}

fn charge(rules: &[Rule], words: &mut Vec<u64>, cost: u64, now: u64) -> Backlog {
    let ask = Ask { mode: Mode::Charge, cost, now };
    let verdict = assess(rules, Record::new(words).unwrap(), ask).unwrap();
    apply_growing(rules, words, ask, &verdict).unwrap();
    Backlog::of_usage(rules, Record::new(words).unwrap(), cost, now).unwrap()
}

/// What the store held when it was last seen.
fn stored_record(rules: &[Rule]) -> Vec<u64> {
    let mut words = record::EMPTY.to_vec();
    charge(rules, &mut words, 3, START);
    words
}

/// Since the store had 3: a sealed backlog of 2, then a refund of 1, a block, 4 more, and 1 in doubt.
fn record_sample(rules: &[Rule]) -> Value {
    let mut value = Value::default();
    let mut entry = RecordEntry::load(&value.at(0), 0).unwrap();
    let content = Content::Record(Arc::new(stored_record(rules)));
    entry.observe(&Snapshot { item: 0, content, now: START, version: START }, START, START);
    let usage = charge(rules, &mut entry.record, 2, START + SECOND);
    entry.owe(usage);
    entry.seal();
    entry.refund(rules, 1, 1, Taken::At(START), START + 2 * SECOND).unwrap();
    entry.apply(Backlog::of_block(START + 600 * SECOND), START + 2 * SECOND).unwrap();
    let usage = charge(rules, &mut entry.record, 4, START + 3 * SECOND);
    entry.owe(usage);
    let usage = charge(rules, &mut entry.record, 1, START + 4 * SECOND);
    entry.add_doubt(START + 4 * SECOND, 1, usage.expiry());
    entry.save(&mut value.at(4), 0, rules).unwrap();
    value
}

/// Of five slots, other machines hold two. Lease 1 is in the store, 2 is to be released, and 3 is to be sent.
fn lease_sample() -> Value {
    let (mut value, acquire) = (Value::default(), Action::Acquire { limit: 5, time: 30 * SECOND });
    let mut entry = LeaseEntry::load(&value.at(0)).unwrap();
    [1, 2].into_iter().for_each(|id| entry.answered(lease::Ask { id, action: acquire }, true, None));
    entry.observe(
        &Snapshot { item: 0, content: Content::Leases(4), now: START, version: START },
        START,
        0,
        true,
    );
    entry.run(lease::Ask { id: 2, action: Action::Release }, 0, false);
    entry.run(lease::Ask { id: 3, action: acquire }, 0, false);
    entry.save(&mut value.at(0)).unwrap();
    value
}

fn golden_samples() -> [Value; 2] {
    let words = |row: &str| row.split(' ').map(|word| u64::from_str_radix(word, 16).unwrap()).collect();
    let mut rows = SAMPLE.lines().filter(|line| !line.starts_with('#')).map(|row| Value(Some(words(row))));
    [(); 2].map(|()| rows.next().unwrap())
}

/// Sends each of an entry's backlogs twice, and gives the store's record afterwards.
fn deliver(entry: &mut RecordEntry, rules: &[Rule], now: u64) -> Result<Vec<u64>, TableFailure> {
    let mut stored = stored_record(rules);
    while let Some((backlog, receipt)) = entry.seal() {
        (0..2).try_for_each(|_| backlog.merge_into(&mut stored, Some(receipt), now))?;
        entry.confirm(receipt);
    }
    Ok(stored)
}

fn assert_hold_the_samples([mut records, mut leases]: [Value; 2], rules: &[Rule]) {
    let (mut entry, now) = (RecordEntry::load(&records.at(10), 0).unwrap(), START + 10 * SECOND);
    let summary = |words: &[u64]| {
        let record = Record::new(words).unwrap();
        (report::usage(rules, record, now).map(|usage| usage.unwrap().used).collect(), record.block_end())
    };
    assert_eq!(summary(&entry.record), (vec![9; 7], START + 600 * SECOND));
    assert_eq!(summary(&deliver(&mut entry, rules, now).unwrap()), (vec![8; 7], START + 600 * SECOND));
    assert_eq!(entry.take_from_doubts(5, Some(START + 4 * SECOND)), 1);

    let mut entry = LeaseEntry::load(&leases.at(10)).unwrap();
    let unsent: Vec<_> = entry.unsent(9).into_iter().map(|(ask, _)| (ask.id, ask.action)).collect();
    assert_eq!(unsent, [(2, Action::Release), (3, Action::Acquire { limit: 9, time: 20 * SECOND })]);
    assert_eq!(
        entry.run(lease::Ask { id: 4, action: Action::Acquire { limit: 5, time: 1 } }, 0, false).count,
        5
    );
}

#[test]
fn new_entries_hold_what_the_sample_does() {
    let rules = parse_rules(RULES).unwrap();
    let samples = [record_sample(&rules), lease_sample()];
    if let Some(folder) = std::env::var_os("WRITE_GOLDEN") {
        let row = |value: &Value| {
            value.0.iter().flatten().map(|word| format!("{word:x}")).collect::<Vec<_>>().join(" ")
        };
        let text = format!(
            "# The words of a record's entry, and of a key's leases.\n{}\n",
            samples.each_ref().map(row).join("\n")
        );
        std::fs::write(std::path::Path::new(&folder).join("copy-entries.txt"), text).unwrap();
    }
    assert_hold_the_samples(samples, &rules);
}

#[test]
fn entries_of_version_1_open_whole() {
    assert_hold_the_samples(golden_samples(), &parse_rules(RULES).unwrap());
}

#[test]
fn a_damaged_entry_is_an_error_or_a_wrong_count_and_never_a_panic() {
    let (rules, mut rng, mut errors) = (parse_rules(RULES).unwrap(), fastrand::Rng::with_seed(1), 0);
    for _ in 0..sluicegate_servers::soak(5000, 500_000) {
        let [mut records, mut leases] = golden_samples();
        for words in [&mut records, &mut leases].into_iter().flat_map(|value| value.0.as_mut()) {
            let (place, other) = (rng.usize(..words.len()), words[rng.usize(..words.len())]);
            let flipped = words[place] ^ 1 << rng.u32(..64);
            words[place] = rng.choice([0, u64::MAX, flipped, flipped, other]).unwrap();
        }
        let seconds = rng.u64(..10_000);
        let mut use_record = || {
            let mut entry = RecordEntry::load(&records.at(seconds), 0)?;
            let now = entry.freshness.store_time(START + seconds * SECOND);
            entry.refund(&rules, 2, 2, Taken::Lately, now)?;
            entry.save(&mut records.at(seconds), 0, &rules)?;
            deliver(&mut entry, &rules, now)
        };
        errors += u32::from(use_record().is_err());
        let mut entry = LeaseEntry::load(&leases.at(seconds % 40)).unwrap();
        entry.run(lease::Ask { id: 4, action: Action::Acquire { limit: 5, time: SECOND } }, 0, false);
        entry.save(&mut leases.at(seconds % 40)).unwrap();
    }
    assert!(errors > 0);
}
