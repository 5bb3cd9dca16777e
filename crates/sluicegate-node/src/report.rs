//! Rules, usage, records and statistics as plain objects. `bindings/node/types/index.d.ts` describes them.

use napi_derive::napi;

use crate::duration::to_ms;

#[napi(object, object_from_js = false, use_nullable = true)]
pub struct Rule {
    pub text: String,
    pub algorithm: &'static str,
    pub count: f64,
    pub period_ms: f64,
    pub limit: f64,
    pub burst: f64,
    pub queue: f64,
    pub stepped: bool,
    pub align: Option<String>,
    pub block_ms: f64,
}

impl From<sluicegate::Rule> for Rule {
    fn from(rule: sluicegate::Rule) -> Self {
        Self {
            text: rule.text,
            algorithm: rule.algorithm.as_str(),
            count: rule.count as f64,
            period_ms: to_ms(rule.period),
            limit: rule.limit as f64,
            burst: rule.burst as f64,
            queue: rule.queue as f64,
            stepped: rule.stepped,
            align: rule.align,
            block_ms: to_ms(rule.block),
        }
    }
}

#[napi(object, object_from_js = false)]
pub struct Usage {
    pub rule: String,
    pub limit: f64,
    pub used: f64,
    pub remaining: f64,
    pub reset_after_ms: f64,
}

impl From<sluicegate::Usage> for Usage {
    fn from(usage: sluicegate::Usage) -> Self {
        Self {
            rule: usage.rule,
            limit: usage.limit as f64,
            used: usage.used as f64,
            remaining: usage.remaining as f64,
            reset_after_ms: to_ms(usage.reset_after),
        }
    }
}

#[napi(object, object_from_js = false, use_nullable = true)]
pub struct Record {
    pub blocked_until: Option<f64>,
    pub sections: Vec<Section>,
}

impl From<sluicegate::Record> for Record {
    fn from(record: sluicegate::Record) -> Self {
        Self {
            blocked_until: record.blocked_until.map(|time| time as f64),
            sections: record.sections.into_iter().map(Section::from).collect(),
        }
    }
}

#[napi(object, object_from_js = false, use_nullable = true)]
pub struct Section {
    pub algorithm: Option<&'static str>,
    pub aligned: bool,
    pub stepped: bool,
    pub period_ms: f64,
    pub used: f64,
    pub expires_at: f64,
}

impl From<sluicegate::Section> for Section {
    fn from(section: sluicegate::Section) -> Self {
        Self {
            algorithm: section.algorithm.map(|algorithm| algorithm.as_str()),
            aligned: section.aligned,
            stepped: section.stepped,
            period_ms: to_ms(section.period),
            used: section.used as f64,
            expires_at: section.expires_at as f64,
        }
    }
}

#[napi(object, object_from_js = false, use_nullable = true)]
pub struct Stats {
    pub degraded: f64,
    pub records: Option<f64>,
    pub bytes_used: Option<f64>,
    pub size: Option<f64>,
}

impl From<sluicegate::Stats> for Stats {
    fn from(stats: sluicegate::Stats) -> Self {
        let number = |whole: u64| whole as f64;
        Self {
            degraded: number(stats.degraded),
            records: stats.records.map(number),
            bytes_used: stats.bytes_used.map(number),
            size: stats.size.map(number),
        }
    }
}
