//! The core's descriptions as the dataclasses of `sluicegate._reports`.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use sluicegate::{Algorithm, Record, Rule, Section, Stats, Usage};

use crate::argument::to_seconds;
use crate::callback;

macro_rules! dataclass {
    ($py:expr, $class:ident { $($field:ident: $value:expr),* $(,)? }) => {{
        let fields = PyDict::new($py);
        $(fields.set_item(stringify!($field), $value)?;)*
        let class = callback::import($py, "sluicegate._reports")?.getattr(stringify!($class))?;
        callback::call(&class, (), Some(&fields))
    }};
}

pub(crate) fn rules<'py>(py: Python<'py>, rules: &[Rule]) -> PyResult<Bound<'py, PyTuple>> {
    tuple(py, rules, rule)
}

pub(crate) fn usages<'py>(py: Python<'py>, usages: &[Usage]) -> PyResult<Vec<Bound<'py, PyAny>>> {
    usages.iter().map(|each| usage(py, each)).collect()
}

fn usage<'py>(py: Python<'py>, usage: &Usage) -> PyResult<Bound<'py, PyAny>> {
    dataclass!(
        py,
        Usage {
            rule: &usage.rule,
            limit: usage.limit,
            used: usage.used,
            remaining: usage.remaining,
            reset_after: to_seconds(usage.reset_after),
        }
    )
}

pub(crate) fn record<'py>(py: Python<'py>, record: &Record) -> PyResult<Bound<'py, PyAny>> {
    dataclass!(
        py,
        Record { blocked_until: record.blocked_until, sections: tuple(py, &record.sections, section)? }
    )
}

pub(crate) fn stats<'py>(py: Python<'py>, stats: &Stats) -> PyResult<Bound<'py, PyAny>> {
    dataclass!(
        py,
        Stats {
            degraded: stats.degraded,
            records: stats.records,
            bytes_used: stats.bytes_used,
            size: stats.size,
        }
    )
}

fn rule<'py>(py: Python<'py>, rule: &Rule) -> PyResult<Bound<'py, PyAny>> {
    dataclass!(
        py,
        Rule {
            text: &rule.text,
            algorithm: rule.algorithm.as_str(),
            count: rule.count,
            period: to_seconds(rule.period),
            limit: rule.limit,
            burst: rule.burst,
            queue: rule.queue,
            stepped: rule.stepped,
            align: &rule.align,
            block: to_seconds(rule.block),
        }
    )
}

fn section<'py>(py: Python<'py>, section: &Section) -> PyResult<Bound<'py, PyAny>> {
    dataclass!(
        py,
        Section {
            algorithm: section.algorithm.map(Algorithm::as_str),
            aligned: section.aligned,
            stepped: section.stepped,
            period: to_seconds(section.period),
            used: section.used,
            expires_at: section.expires_at,
        }
    )
}

fn tuple<'py, T>(
    py: Python<'py>,
    values: &[T],
    convert: fn(Python<'py>, &T) -> PyResult<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(py, values.iter().map(|value| convert(py, value)).collect::<PyResult<Vec<_>>>()?)
}
