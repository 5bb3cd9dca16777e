//! Several limits on one call.

use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use sluicegate::bridge;

use crate::decision::Decision;
use crate::error::{ConfigError, exception, wrong_type};
use crate::key::Key;
use crate::limiter::Limiter;
use crate::{argument, call, callback};

const ITEM: &str = "(limiter, key) or (limiter, key, cost)";

pub(crate) type Item<'a> = (&'a sluicegate::Limiter, Key<'a>, u64);

/// Consume from 1 to 16 different records of one store: from all of them, or from none.
///
/// Each item is `(limiter, key)` or `(limiter, key, cost)`. The decision is the deciding item's, with
/// its `index`.
#[pyfunction]
pub(crate) fn consume_all(items: &Bound<'_, PyAny>) -> PyResult<Decision> {
    let py = items.py();
    with_items(items, |items| call::run(py, store(items), || sluicegate::consume_all(items)))
        .map(Decision::from)
}

/// The store of the first item. The core refuses items on any other before it sends anything.
pub(crate) fn store<'a>(items: &[Item<'a>]) -> &'a sluicegate::Store {
    items[0].0.store()
}

/// `work` gets at least one item.
pub(crate) fn with_items<T>(
    items: &Bound<'_, PyAny>,
    work: impl FnOnce(&[Item]) -> PyResult<T>,
) -> PyResult<T> {
    let items = callback::unless_interrupted(items.py(), callback::iterate(items))?
        .map_err(|_| wrong_type("the items", &format!("a list of {ITEM}"), items))?;
    let rows: Vec<_> = items.map(|item| row(item?)).collect::<PyResult<_>>()?;
    bridge::check_item_count(rows.len()).map_err(exception)?;
    work(&rows.iter().map(|row| item(row)).collect::<PyResult<Vec<_>>>()?)
}

fn row(item: Bound<'_, PyAny>) -> PyResult<Vec<Bound<'_, PyAny>>> {
    if let Ok(tuple) = item.cast::<PyTuple>() {
        return Ok(tuple.iter().collect());
    }
    item.cast::<PyList>().map(|list| list.iter().collect()).map_err(|_| wrong_type("each item", ITEM, &item))
}

fn item<'a>(row: &'a [Bound<'_, PyAny>]) -> PyResult<Item<'a>> {
    let (limiter, key, cost) = match row {
        [limiter, key] => (limiter, key, 1),
        [limiter, key, cost] => (limiter, key, argument::cost(cost)?),
        _ => return Err(ConfigError::new_err(format!("each item must be {ITEM}, not {} long", row.len()))),
    };
    let limiter =
        limiter.cast::<Limiter>().map_err(|_| wrong_type("an item's first value", "a Limiter", limiter))?;
    Ok((&limiter.get().core, Key::new(key)?, cost))
}
