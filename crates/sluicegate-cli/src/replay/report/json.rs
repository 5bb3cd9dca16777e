//! The report as JSON.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Report, instant};
use crate::replay::format::Source;
use crate::replay::suggest::{Advice, Suggestion};
use crate::replay::traffic::Skip;
use crate::replay::trial::{Trial, Victim};
use crate::text;

impl Report<'_> {
    pub fn json(&self) -> Value {
        let traffic = self.traffic;
        let skip =
            |it: &Skip| json!({ "file": it.file, "line": it.line, "reason": it.reason, "text": it.excerpt });
        json!({
            "requests": traffic.requests,
            "skipped": traffic.skipped,
            "first_skipped": traffic.first_skipped.as_ref().map(skip),
            "unread_files": traffic.unread_files,
            "clients": self.clients(),
            "key_fields": traffic.key_fields(),
            "formats": Value::from_iter(traffic.sources.iter().map(format)),
            "warnings": traffic.warnings,
            "from": instant(traffic.days.whole().first).to_string(),
            "to": instant(traffic.days.whole().last).to_string(),
            "results": Value::from_iter(self.trials.iter().map(result)),
            "suggested": self.advice.as_ref().map(suggested),
        })
    }
}

fn format((source, requests): &(Source, u64)) -> Value {
    json!({
        "format": source.format,
        "key_field": source.key_field,
        "forwarded_field": source.forwarded_field,
        "time_field": source.time_field,
        "requests": requests,
    })
}

fn result(trial: &Trial) -> Value {
    let victim =
        |it: &Victim| text::with_key(json!({ "requests": it.requests, "refused": it.refused.0 }), it.key);
    json!({
        "rules": trial.rules,
        "allowed": trial.total.allowed,
        "refused": trial.total.refused,
        "delayed": trial.delayed,
        "longest_delay": Duration::from_micros(trial.longest_delay).as_secs_f64(),
        "clients_refused": trial.clients_refused,
        "hardest_hit": Value::from_iter(trial.hardest_hit.iter().map(victim)),
    })
}

fn suggested(advice: &Advice) -> Value {
    let limit = |it: &Suggestion| json!({ "rules": it.rules(), "period": it.period, "limit": it.limit, "clients_refused": it.clients_refused });
    json!({
        "percent": advice.share.percent(),
        "limits": Value::from_iter(advice.suggestions.iter().map(limit)),
        "rules": advice.rules(),
        "clients_refused": advice.clients_refused,
    })
}
