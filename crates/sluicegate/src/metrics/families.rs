//! Each metric's name and meaning, and its samples from the counters' totals.

use std::collections::BTreeMap;

use sluicegate_core::Reason;
use sluicegate_core::bounds::SECOND;

use crate::runtime::counters::{Kind, LATENCY_BOUNDS, REASONS, Total, word};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Counter,
    Gauge,
    Histogram,
}

#[derive(PartialEq, Eq)]
pub(super) struct Metric {
    pub(super) name: &'static str,
    pub(super) kind: Type,
    pub(super) help: &'static str,
}

macro_rules! metrics {
    ($($id:ident: $kind:ident $name:literal, $help:literal;)*) => {$(
        pub(super) const $id: &Metric = &Metric { name: $name, kind: Type::$kind, help: $help };
    )*};
}

metrics! {
    DECISIONS: Counter "sluicegate_decisions_total", "Calls and requests that a limiter has allowed or refused.";
    WAITS: Counter "sluicegate_waits_total", "Calls that have had to wait for their turn or a slot.";
    WAIT_TIME: Counter "sluicegate_wait_seconds_total", "The time that those calls have waited.";
    WAITERS: Gauge "sluicegate_waiters", "Calls that are waiting now.";
    SLOTS: Gauge "sluicegate_slots_in_use", "Leases that are held now.";
    LATENCY: Histogram "sluicegate_store_latency_seconds", "The time of the calls that Redis or Memcached has answered.";
    FAILURES: Counter "sluicegate_store_failures_total", "Calls in which a store has failed.";
    BREAKERS: Gauge "sluicegate_store_breakers_open", "Processes that have stopped calling a server until it answers again.";
    UNSENT: Gauge "sluicegate_store_unsent_keys", "Keys with usage from an outage that the store has yet to be sent.";
    USED: Gauge "sluicegate_store_used_bytes", "The memory that a store's records take.";
    SIZE: Gauge "sluicegate_store_size_bytes", "The most memory that a store's records can take.";
}

pub(super) type Labels = Vec<(&'static str, String)>;

pub(super) struct Sample {
    /// What follows the metric's name, in a histogram.
    pub(super) suffix: &'static str,
    pub(super) labels: Labels,
    pub(super) value: f64,
}

/// Metrics in the order in which they are written, each with its samples.
pub(super) struct Families(pub(super) Vec<(&'static Metric, Vec<Sample>)>);

impl Families {
    /// Has each metric that is counted, even if it has no samples.
    pub(super) fn of(totals: &[Total]) -> Self {
        let counted = [DECISIONS, WAITS, WAIT_TIME, WAITERS, SLOTS, LATENCY, FAILURES, BREAKERS];
        let mut families = Self(counted.map(|metric| (metric, Vec::new())).into());
        // Stores that differ only in their prefix have one URL.
        let mut merged = BTreeMap::<_, Vec<u64>>::new();
        for Total { kind, text, words, .. } in totals {
            let sum = merged.entry((*kind, text)).or_insert_with(|| vec![0; words.len()]);
            sum.iter_mut().zip(words).for_each(|(sum, word)| *sum = sum.saturating_add(*word));
        }
        for ((kind, text), words) in merged {
            match kind {
                Kind::Store => families.add_store(text, &words),
                Kind::Server => {
                    families.add(BREAKERS, vec![("server", text.clone())], words[word::OPEN_BREAKERS] as f64)
                }
                _ => families.add_limiter(kind, text, &words),
            }
        }
        families
    }

    /// Adds the metrics that only a machine has, with no samples yet.
    pub(super) fn with_store_state(mut self) -> Self {
        self.0.extend([UNSENT, USED, SIZE].map(|metric| (metric, Vec::new())));
        self
    }

    pub(super) fn add(&mut self, metric: &'static Metric, labels: Labels, value: f64) {
        self.push(metric, Sample { suffix: "", labels, value });
    }

    fn push(&mut self, metric: &'static Metric, sample: Sample) {
        let family = self.0.iter_mut().find(|(other, _)| other.name == metric.name);
        family.expect("a metric is listed before it gets samples").1.push(sample);
    }

    /// Every reason is there from the start, since Prometheus can't see a counter's first step from nothing.
    fn add_limiter(&mut self, kind: Kind, name: &str, words: &[u64]) {
        let is_in_flight = matches!(kind, Kind::InFlight | Kind::ShadowInFlight);
        let is_shadow = matches!(kind, Kind::ShadowRate | Kind::ShadowInFlight);
        let limiter = vec![
            ("limiter", name.to_owned()),
            ("kind", if is_in_flight { "in_flight" } else { "rate" }.into()),
        ];
        let with = |more: &[(&'static str, String)]| [&limiter, more].concat();
        let shadow = ("shadow", is_shadow.to_string());
        for (reason, degraded) in REASONS.into_iter().flat_map(|reason| [(reason, false), (reason, true)]) {
            if (reason != Reason::StoreError || degraded) && (reason != Reason::Blocked || !is_in_flight) {
                let labels = with(&[
                    ("reason", reason.to_string()),
                    shadow.clone(),
                    ("degraded", degraded.to_string()),
                ]);
                self.add(DECISIONS, labels, words[word::of_decision(reason, degraded)] as f64);
            }
        }
        if is_in_flight {
            self.add(SLOTS, with(&[shadow]), words[word::SLOTS_IN_USE] as f64);
        }
        if !is_shadow {
            self.add(WAITS, with(&[]), words[word::WAITS] as f64);
            self.add(WAIT_TIME, with(&[]), seconds(words[word::WAIT_TIME]));
            self.add(WAITERS, with(&[]), words[word::WAITERS] as f64);
        }
    }

    fn add_store(&mut self, url: &str, words: &[u64]) {
        let store = ("store", url.to_owned());
        self.add(FAILURES, vec![store.clone()], words[word::FAILURES] as f64);
        if url.starts_with("memory:") || url.starts_with("shared:") {
            return;
        }
        let bounds =
            LATENCY_BOUNDS.iter().map(|&bound| seconds(bound).to_string()).chain(["+Inf".to_owned()]);
        let mut count = 0.0;
        for (bound, &calls) in bounds.zip(words) {
            count += calls as f64;
            self.push(
                LATENCY,
                Sample { suffix: "_bucket", labels: vec![store.clone(), ("le", bound)], value: count },
            );
        }
        for (suffix, value) in [("_sum", seconds(words[word::LATENCY_SUM])), ("_count", count)] {
            self.push(LATENCY, Sample { suffix, labels: vec![store.clone()], value });
        }
    }
}

fn seconds(microseconds: u64) -> f64 {
    microseconds as f64 / SECOND as f64
}
