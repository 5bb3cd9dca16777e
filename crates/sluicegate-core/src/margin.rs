//! Rules for a client, whose calls the provider counts when they arrive and not when they are sent.
//!
//! Calls that are sent one period apart can arrive less than that apart. These rules leave room for that.

use crate::bounds::{MAX_DURATION, SECOND};
use crate::rule::{Algorithm, Kind, Rule};

/// By default the margin is this share of a rule's period, up to [`MAX_DEFAULT_MARGIN`].
const PERIODS_PER_MARGIN: u64 = 20;
const MAX_DEFAULT_MARGIN: u64 = 2 * SECOND;

/// Rules under which calls still keep to `rules` if each is late by up to `margin`. The first are in the same positions
/// as `rules`, and count in the same sections of a record.
///
/// A bucket keeps part of its burst in reserve, if that leaves half of it and room for `cost`. Any other rule gets a
/// companion with a longer period. A calendar window has none, since that would hold on to usage after the quota's reset.
pub fn with_margin(rules: &[Rule], margin: Option<u64>, cost: u64) -> Vec<Rule> {
    // A client waits, and its corrections to the count must not lock it out.
    let mut all: Vec<Rule> =
        rules.iter().map(|rule| Rule { block: 0, block_max: 0, ..rule.clone() }).collect();
    for (position, rule) in rules.iter().enumerate().filter(|(_, rule)| rule.keeps_state()) {
        let margin = margin.unwrap_or(MAX_DEFAULT_MARGIN.min(rule.period / PERIODS_PER_MARGIN));
        let reserve = (u128::from(rule.count) * u128::from(margin)).div_ceil(rule.period.into());
        let period = MAX_DURATION.min(rule.period + margin);
        let companion = match rule.kind {
            Kind::Bucket if reserve <= u128::from((rule.burst / 2).min(rule.burst.saturating_sub(cost))) => {
                all[position].burst -= reserve as u64;
                all[position].queue += reserve as u64;
                continue;
            }
            Kind::Bucket | Kind::SteppedBucket => Rule {
                burst: rule.burst,
                queue: rule.queue,
                capacity: rule.capacity,
                ..Rule::plain(rule.algorithm, rule.kind, rule.count, period)
            },
            Kind::Log | Kind::FixedWindow | Kind::SlidingWindow => {
                Rule::plain(Algorithm::SlidingLog, Kind::Log, rule.count, period)
            }
            Kind::AlignedWindow => continue,
        };
        if all.iter().all(|other| (other.kind, other.period) != (companion.kind, companion.period)) {
            all.push(Rule { text: rule.text.clone(), ..companion });
        }
    }
    all
}

/// The position of the user's own rule, for one of the `rules` that [`with_margin`] gave.
pub fn rule_as_written(rules: &[Rule], position: u8) -> u8 {
    let first =
        rules.get(usize::from(position)).and_then(|it| rules.iter().position(|rule| rule.text == it.text));
    first.map_or(position, |first| first as u8)
}
