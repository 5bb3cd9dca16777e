//! Which entries a full copy evicts first: the keys that have used least of their limit, then spent keys, and then blocks
//! and held slots. An entry with a backlog is never evicted.

use sluicegate_core::record::Record;
use sluicegate_core::{Rule, report};

use super::glance::Glance;

/// A record's priority is the share of its tightest rule that is used, in hundredths.
pub(super) const SPENT: u8 = 100;
/// The priority of a block, of slots that are held, and of calls in doubt.
pub(super) const IMPORTANT: u8 = 200;
/// What happens in an outage evicts only keys that have more than half of their limit left. After that it is refused.
pub(super) const EVICTED_IN_AN_OUTAGE: u8 = SPENT / 2 - 1;

pub(super) fn share_used(rules: &[Rule], record: Record, now: u64) -> Option<u8> {
    let shares = report::usage(rules, record, now).zip(rules);
    shares.filter_map(|(usage, rule)| share(usage.ok()?.used, rule.capacity)).max()
}

/// The priority that a record's entry has `now`, by this machine's clock. Its block may have ended since it was written,
/// or its tightest rule have emptied, as the first of `1/second; 1000/day` soon does.
pub(super) fn of_record(entry: &[u64], written: u8, now: u64) -> u8 {
    let by_its_labels = || {
        let glance = Glance::at(entry).filter(|glance| !glance.has_more)?;
        let now = glance.freshness.store_time(now);
        let record = Record::new(glance.record).ok().filter(|record| record.block_end() <= now)?;
        let sections = report::sections(record, None, now).ok()?;
        sections.iter().try_fold(0, |most, section| Some(share(section.used, section.limit?)?.max(most)))
    };
    // Reading a record takes time, and a low priority protects nothing.
    if written > EVICTED_IN_AN_OUTAGE { by_its_labels().unwrap_or(written).min(written) } else { written }
}

fn share(used: u64, limit: u64) -> Option<u8> {
    Some((used.min(limit) * u64::from(SPENT)).checked_div(limit)? as u8)
}
