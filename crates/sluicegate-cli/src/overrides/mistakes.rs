//! Overrides that are valid, but probably not what the operator meant.

use std::net::{IpAddr, Ipv6Addr};

use sluicegate::{Limiter, operator};

use crate::text;

/// Advice for a key that looks like a pattern, or that no middleware would make.
pub fn about_key(key: &[u8]) -> Option<String> {
    let shown = text::key(key);
    let network =
        shown.split_once('/').and_then(|(address, bits)| address.parse().ok().zip(bits.parse().ok()));
    if shown == "*" {
        Some("that is one key, spelt *: for every key, use --all".to_owned())
    } else if let Some(prefix) = shown.strip_suffix('*') {
        Some(format!("that is one key, and no pattern: for the keys that begin so, use --prefix {prefix}"))
    } else if matches!(network, Some((IpAddr::V4(_), 0..=32u8) | (IpAddr::V6(_), 0..56))) {
        Some(format!("that is one key, and no network: for its addresses, use --network {shown}"))
    } else if shown.parse::<Ipv6Addr>().is_ok() {
        Some(format!("middleware counts an IPv6 client under its /56: for that, use --network {shown}/56"))
    } else {
        None
    }
}

/// Advice for a key whose usage its new rules don't see. `limiter` is under the override already.
pub fn about_usage(limiter: &Limiter, key: &[u8]) -> Option<String> {
    let record = operator::entry(limiter.store(), limiter.name(), key, false).ok()?.record?;
    let used = record.sections.iter().map(|section| section.used).max().filter(|&used| used > 0)?;
    let usage = limiter.usage(key).ok()?;
    let starts_afresh = !usage.is_empty() && usage.iter().all(|rule| rule.limit > 0 && rule.used == 0);
    starts_afresh.then(|| {
        format!(
            "the key has used {used}, which these rules don't count: to keep that, give them the same algorithm, \
             period and align= as before"
        )
    })
}
