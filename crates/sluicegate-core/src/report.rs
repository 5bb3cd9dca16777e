//! Reading a record for people.

use crate::algorithm::{Bucket, Gauge, Meter, SteppedBucket, with_meter};
use crate::blocking::History;
use crate::record::{BLOCK_HISTORY, RECEIPTS, Record, Section, Unreadable};
use crate::rule::{Algorithm, Kind, Rule};

/// How much of one rule is in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    /// Rounded up.
    pub used: u64,
    /// The least wait until `used` is 0.
    pub reset_after: u64,
}

/// One live section, read without its rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SectionReport {
    /// `None` for a section of a later release.
    pub algorithm: Option<Algorithm>,
    /// Whether it is a window with `align=`.
    pub aligned: bool,
    /// Whether it is a bucket with `refill=step`.
    pub stepped: bool,
    /// The period.
    pub period: u64,
    /// The usage under the rule that wrote it, rounded up.
    pub used: u64,
    /// When it expires.
    pub expiry: u64,
}

/// The usage of each of `rules`.
pub fn usage(rules: &[Rule], record: Record, now: u64) -> impl Iterator<Item = Result<Usage, Unreadable>> {
    rules.iter().map(move |rule| {
        let standing = with_meter!(rule, M => Gauge::<M>::read(rule, record, now)?.standing());
        Ok(Usage { used: standing.used, reset_after: standing.zero_at.saturating_sub(now) })
    })
}

/// The length of the last block under `block_max=`, for as long as the next would be longer; else 0.
pub fn last_block(record: Record, now: u64) -> Result<u64, Unreadable> {
    Ok(History::of(record, now)?.length)
}

/// Every live section that counts usage.
pub fn sections(record: Record, now: u64) -> Result<Vec<SectionReport>, Unreadable> {
    let mut reports = Vec::new();
    for section in record.sections() {
        let section = section?;
        if !section.is_live(now) || matches!(section.tag, RECEIPTS | BLOCK_HISTORY) {
            continue;
        }
        reports.push(SectionReport {
            algorithm: writer(section)?.map(|rule| rule.algorithm),
            aligned: section.kind() == Some(Kind::AlignedWindow),
            stepped: section.kind() == Some(Kind::SteppedBucket),
            period: section.period,
            used: used(section, now)?,
            expiry: section.expiry,
        });
    }
    Ok(reports)
}

/// A live section's usage under the rule that wrote it; 0 if no rule did.
pub(crate) fn used(section: Section, now: u64) -> Result<u64, Unreadable> {
    let Some(rule) = &writer(section)? else { return Ok(0) };
    Ok(with_meter!(rule, M => M::read(rule, section, now)?.standing(rule, section.body).used))
}

/// A rule that reads `section` as the rule that wrote it would.
pub(crate) fn writer(section: Section) -> Result<Option<Rule>, Unreadable> {
    let Some(kind) = section.kind() else { return Ok(None) };
    if section.period == 0 {
        return Err(Unreadable::Damaged);
    }
    Ok(Some(match kind {
        Kind::Bucket => Bucket::writer(section)?,
        Kind::SteppedBucket => SteppedBucket::writer(section)?,
        _ => Rule::plain(kind.algorithm(), kind, 1, section.period),
    }))
}
