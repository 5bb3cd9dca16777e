//! Reading a record for people.

use crate::algorithm::{Bucket, Gauge, Meter, Standing, SteppedBucket, with_meter};
use crate::blocking::History;
use crate::bounds::MAX_COUNT;
use crate::record::{BLOCK_HISTORY, Label, RECEIPTS, Record, Section, Unreadable};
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
    /// The capacity of the rule that it was last counted against, if the record tells.
    pub limit: Option<u64>,
    /// The least wait until that rule has something left; 0 if it has now, or isn't known.
    pub room_after: u64,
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
///
/// With the key's `rules`, a section has the limit of the rule that counts in it, or none. Without, it has its label's.
pub fn sections(record: Record, rules: Option<&[Rule]>, now: u64) -> Result<Vec<SectionReport>, Unreadable> {
    let mut reports = Vec::new();
    for section in record.sections() {
        let section = section?;
        if !section.is_live(now) || matches!(section.tag, RECEIPTS | BLOCK_HISTORY) {
            continue;
        }
        let writer = writer(section)?;
        let limited = match (rules, &writer, section.label().filter(|label| label.limit > 0)) {
            (Some(rules), ..) => {
                rules.iter().find(|rule| section.serves(rule) && rule.keeps_state()).cloned()
            }
            (None, Some(writer), Some(label)) => Some(Rule { capacity: label.limit, ..writer.clone() }),
            (None, ..) => None,
        };
        let standing =
            limited.as_ref().or(writer.as_ref()).map(|rule| standing(rule, section, now)).transpose()?;
        let (used, limit) = (standing.map_or(0, |it| it.used), limited.map(|rule| rule.capacity));
        // The largest count is how a caller who only counts says that there is no limit.
        let limit = limit.filter(|&limit| limit < MAX_COUNT);
        let when_spent = standing.filter(|_| limit.is_some_and(|limit| used >= limit));
        reports.push(SectionReport {
            algorithm: writer.map(|rule| rule.algorithm),
            aligned: section.kind() == Some(Kind::AlignedWindow),
            stepped: section.kind() == Some(Kind::SteppedBucket),
            period: section.period,
            used,
            limit,
            room_after: when_spent.map_or(0, |it| it.more_at.saturating_sub(now)),
            expiry: section.expiry,
        });
    }
    Ok(reports)
}

/// The readable name that an adapter has given a key which is a hash.
pub fn alias(record: Record, now: u64) -> Option<Vec<u8>> {
    let mut labels = record.sections().flatten().filter(|it| it.is_live(now)).filter_map(|it| it.label());
    labels.find(|label| !label.alias.is_empty()).map(Label::alias_text)
}

/// A live section's usage under the rule that wrote it; 0 if no rule did.
pub(crate) fn used(section: Section, now: u64) -> Result<u64, Unreadable> {
    writer(section)?.map_or(Ok(0), |rule| Ok(standing(&rule, section, now)?.used))
}

fn standing(rule: &Rule, section: Section, now: u64) -> Result<Standing, Unreadable> {
    Ok(with_meter!(rule, M => M::read(rule, section, now)?.standing(rule, section.body)))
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
