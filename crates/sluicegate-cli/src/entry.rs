//! What the commands say of a key, in words and as JSON.

use std::time::Duration;

use serde_json::{Value, json};
use sluicegate::Section;
use sluicegate::operator::{Count, Entry};

use crate::{overrides, text};

pub fn as_json(entry: &Entry) -> Value {
    let seconds = |duration: Option<Duration>| duration.map(|it| it.as_secs_f64());
    let section = |section: &Section| {
        json!({
            "algorithm": section.algorithm.map(|algorithm| algorithm.as_str()),
            "aligned": section.aligned,
            "stepped": section.stepped,
            "period": section.period.as_secs_f64(),
            "used": section.used,
            "limit": section.limit,
            "reset_after": clear_in(section, entry).as_secs_f64(),
        })
    };
    let slots = entry.counts.first().filter(|_| entry.in_flight);
    let object = json!({
        "name": entry.name,
        "alias": entry.alias.as_deref().map(String::from_utf8_lossy),
        "limited": entry.is_limited(),
        "room_after": seconds(entry.room_after()),
        "refusals": entry.refusals,
        "shadow_refusals": entry.shadow_refusals,
        "blocked_for": seconds(entry.blocked_for()),
        "last_block": seconds(last_block(entry)),
        "sections": Value::from_iter(sections(entry).iter().map(section)),
        "in_flight": slots.map_or(0, |slots| slots.used),
        "in_flight_limit": slots.and_then(|slots| slots.limit),
        "overrides": Value::from_iter(entry.overridden_by.iter().map(|it| overrides::as_json(it, entry.now))),
        "from_local_copy": entry.is_from_copy,
    });
    text::with_key(object, &entry.key)
}

pub fn sections(entry: &Entry) -> &[Section] {
    entry.record.as_ref().map_or(&[], |record| &record.sections)
}

pub fn last_block(entry: &Entry) -> Option<Duration> {
    Some(entry.record.as_ref()?.last_block).filter(|length| !length.is_zero())
}

pub fn clear_in(section: &Section, entry: &Entry) -> Duration {
    Duration::from_micros(section.expires_at.saturating_sub(entry.now))
}

/// The count that is nearest to its limit.
pub fn fullest(entry: &Entry) -> Option<&Count> {
    entry.counts.iter().rev().max_by_key(|count| (share(count), count.used))
}

/// In millionths of its limit; 0 if it has none.
pub fn share(count: &Count) -> u64 {
    count.limit.map_or(0, |limit| (u128::from(count.used) * 1_000_000 / u128::from(limit.max(1))) as u64)
}

pub fn limit(limit: Option<u64>) -> String {
    limit.map_or_else(|| "-".to_owned(), |limit| limit.to_string())
}
