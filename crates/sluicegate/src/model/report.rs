//! Plain descriptions of rules, usage, records and stores.

use std::time::Duration;

use sluicegate_core::record::{self, Unreadable};
use sluicegate_core::report::{self, SectionReport};
use sluicegate_core::{Algorithm, Reason};

use super::Override;

/// One of a limiter's rules, with its defaults filled in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// The rule as it was written, with single spaces.
    pub text: String,
    /// How it counts.
    pub algorithm: Algorithm,
    /// The cost allowed in each period.
    pub count: u64,
    /// The period.
    pub period: Duration,
    /// Its capacity: the count, or `burst + queue` for a bucket.
    pub limit: u64,
    /// A bucket's burst; 0 for other algorithms.
    pub burst: u64,
    /// A bucket's queue; 0 for other algorithms.
    pub queue: u64,
    /// Whether it has `refill=step`.
    pub stepped: bool,
    /// The time zone of `align=`.
    pub align: Option<String>,
    /// The time of `from=` on that zone's clocks, such as `2030-01-31T00:00:00`.
    pub anchor: Option<String>,
    /// The length of the block that a refusal starts; zero for none.
    pub block: Duration,
    /// The length up to which each block is twice the last; zero if blocks don't grow.
    pub block_max: Duration,
}

impl Rule {
    pub(crate) fn describe(rule: &sluicegate_core::Rule) -> Self {
        Self {
            text: rule.text.clone(),
            algorithm: rule.algorithm,
            count: rule.count,
            period: Duration::from_micros(rule.period),
            limit: rule.capacity,
            burst: rule.burst,
            queue: rule.queue,
            stepped: rule.is_stepped(),
            align: rule.zone().map(str::to_owned),
            anchor: rule.anchor(),
            block: Duration::from_micros(rule.block),
            block_max: Duration::from_micros(rule.block_max),
        }
    }
}

/// How much of one rule a key has used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The rule's text.
    pub rule: String,
    /// The rule's capacity.
    pub limit: u64,
    /// What is in use, rounded up. A charge or a reservation can take it past the limit.
    pub used: u64,
    /// What is left.
    pub remaining: u64,
    /// The least wait until nothing is in use.
    pub reset_after: Duration,
}

/// What a store holds for one name and key.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// When a running block ends, in Unix microseconds.
    pub blocked_until: Option<u64>,
    /// The live sections.
    pub sections: Vec<Section>,
    /// The length of the last block under `block_max=`, for as long as the next would be longer; else zero.
    pub last_block: Duration,
    /// The override that the key is under.
    pub overridden_by: Option<Override>,
}

impl Record {
    /// `None` if it holds nothing, and the key has no override. `rules` are that override's.
    pub(crate) fn describe(
        record: record::Record,
        now: u64,
        rules: Option<&[sluicegate_core::Rule]>,
        overridden_by: Option<Override>,
    ) -> Result<Option<Self>, Unreadable> {
        let described = Self {
            blocked_until: Some(record.block_end()).filter(|&end| end > now),
            sections: report::sections(record, rules, now)?.into_iter().map(Section::describe).collect(),
            last_block: Duration::from_micros(report::last_block(record, now)?),
            overridden_by,
        };
        Ok((record.is_in_use(now)? || described.overridden_by.is_some()).then_some(described))
    }
}

/// A record's count for one algorithm and period.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section {
    /// The algorithm that last wrote it; `None` for one of a later release.
    pub algorithm: Option<Algorithm>,
    /// Whether it is a window with `align=`.
    pub aligned: bool,
    /// Whether it is a bucket with `refill=step`.
    pub stepped: bool,
    /// The period.
    pub period: Duration,
    /// What is in use, rounded up.
    pub used: u64,
    /// The capacity of the rule that last counted or refused in it, or of the override's rule that now would. `None` if
    /// that isn't known.
    pub limit: Option<u64>,
    /// When nothing is in use, in Unix microseconds.
    pub expires_at: u64,
}

impl Section {
    fn describe(section: SectionReport) -> Self {
        Self {
            algorithm: section.algorithm,
            aligned: section.aligned,
            stepped: section.stepped,
            period: Duration::from_micros(section.period),
            used: section.used,
            limit: section.limit,
            expires_at: section.expiry,
        }
    }
}

/// What a limiter in shadow mode would have done with a request.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShadowResult {
    /// The limiter's name.
    pub limiter: String,
    /// [`Reason::Ok`] if it would have let the request through.
    pub reason: Reason,
}

/// A store's health. The figures about its table are `None` for a remote store, and while a local one
/// can't give them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// How many of this process's decisions came from the failure policy.
    pub degraded: u64,
    /// The records in the table, with expired ones that have not been reclaimed yet.
    pub records: Option<u64>,
    /// The bytes that those records and their index take.
    pub bytes_used: Option<u64>,
    /// The table's size in bytes.
    pub size: Option<u64>,
}
