//! Reports as JSON. Later versions may add members.

use std::time::Duration;

use serde_json::{Value, json};
use sluicegate::{Record, Rule, Section, Stats, Usage};

fn micros(duration: Duration) -> u64 {
    duration.as_micros() as u64
}

pub(crate) fn rule(rule: Rule) -> Value {
    json!({
        "text": rule.text,
        "algorithm": rule.algorithm.as_str(),
        "count": rule.count,
        "period": micros(rule.period),
        "limit": rule.limit,
        "burst": rule.burst,
        "queue": rule.queue,
        "stepped": rule.stepped,
        "align": rule.align,
        "block": micros(rule.block),
    })
}

pub(crate) fn usage(rules: Vec<Usage>) -> Value {
    rules.into_iter().map(rule_usage).collect()
}

fn rule_usage(usage: Usage) -> Value {
    json!({
        "rule": usage.rule,
        "limit": usage.limit,
        "used": usage.used,
        "remaining": usage.remaining,
        "reset_after": micros(usage.reset_after),
    })
}

pub(crate) fn record(record: Option<Record>) -> Value {
    let Some(record) = record else { return Value::Null };
    json!({
        "blocked_until": record.blocked_until,
        "sections": Value::from_iter(record.sections.into_iter().map(section)),
    })
}

fn section(section: Section) -> Value {
    json!({
        "algorithm": section.algorithm.map(|algorithm| algorithm.as_str()),
        "aligned": section.aligned,
        "stepped": section.stepped,
        "period": micros(section.period),
        "used": section.used,
        "expires_at": section.expires_at,
    })
}

pub(crate) fn stats(stats: Stats) -> Value {
    json!({
        "degraded": stats.degraded,
        "records": stats.records,
        "bytes_used": stats.bytes_used,
        "size": stats.size,
    })
}
