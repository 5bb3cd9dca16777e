//! Rules as plain numbers, for a script that changes records inside a server.

use crate::record::Label;
use crate::rule::{Algorithm, Rule};

/// First the longest block of the rules that keep no state. Then, for each other: its kind of section,
/// whether it is a leaky bucket, its count, period, capacity, burst, block, the width of a log's cells,
/// the most that a bucket holds, its time to refill, its `block_max` and its label's length in bytes; that label; and for
/// `align=`, the four edges of the window that holds `now` and of its neighbours.
///
/// A label is as it is stored. Each other word is a double, which is exact for all that a rule can make.
pub fn words(rules: &[Rule], now: u64) -> Vec<u64> {
    let (mut words, double) = (Vec::with_capacity(1 + rules.len() * 18), |number| (number as f64).to_bits());
    words.push(double(
        rules.iter().filter(|rule| !rule.keeps_state()).map(|rule| rule.block).max().unwrap_or(0),
    ));
    for rule in rules.iter().filter(|rule| rule.keeps_state()) {
        let Rule { kind, count, period, capacity, burst, block, cell, max_level, .. } = *rule;
        let is_leaky = u64::from(rule.algorithm == Algorithm::LeakyBucket);
        words.extend(
            [kind as u64, is_leaky, count, period, capacity, burst, block, cell, max_level].map(double),
        );
        words.extend(
            [rule.refill_time(), rule.block_max, rule.label().map_or(0, Label::len) as u64 * 8].map(double),
        );
        words.extend(rule.label().into_iter().flat_map(Label::words));
        if let Some(calendar) = &rule.calendar {
            let window = |time| calendar.window(period, time).unwrap_or_default();
            let (start, end) = window(now);
            words.extend([window(start.saturating_sub(1)).0, start, end, window(end).1].map(double));
        }
    }
    words
}
