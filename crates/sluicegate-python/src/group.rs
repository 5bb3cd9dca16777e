//! Several limits on one call.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use sluicegate::host;

use crate::decision::Decision;
use crate::error::{ConfigError, wrong_type};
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
pub(crate) fn consume_all<'py>(items: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let (py, rows) = (items.py(), rows(items)?);
    let items = rows.iter().map(item).collect::<PyResult<Vec<_>>>()?;
    // The first item tells the store, because items on any other are refused before anything is sent.
    let store = items[0].0.store();
    if call::is_cooperative(py, host::is_remote(store))? {
        return call::cooperate(py, ("consume_all", &rows));
    }
    Decision::from(call::run(py, store, || sluicegate::consume_all(&items))?).into_bound_py_any(py)
}

/// `work` gets at least one item.
pub(crate) fn with_items<T>(
    items: &Bound<'_, PyAny>,
    work: impl FnOnce(&[Item]) -> PyResult<T>,
) -> PyResult<T> {
    work(&rows(items)?.iter().map(item).collect::<PyResult<Vec<_>>>()?)
}

fn rows<'py>(items: &Bound<'py, PyAny>) -> PyResult<Vec<Row<'py>>> {
    let items = callback::unless_interrupted(items.py(), callback::iterate(items))?
        .map_err(|_| wrong_type("the items", &format!("a list of {ITEM}"), items))?;
    // The iterable may be endless.
    let rows: Vec<_> = items.take(host::MAX_ITEMS + 1).map(|item| row(item?)).collect::<PyResult<_>>()?;
    let unread = if rows.len() > host::MAX_ITEMS { " or more" } else { "" };
    host::check_item_count(rows.len()).map_err(|error| ConfigError::new_err(format!("{error}{unread}")))?;
    Ok(rows)
}

/// An item's limiter, key and cost.
type Row<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>, u64);

fn row(item: Bound<'_, PyAny>) -> PyResult<Row<'_>> {
    if let Ok(tuple) = item.cast::<PyTuple>() {
        return row_of(tuple.iter());
    }
    row_of(item.cast::<PyList>().map_err(|_| wrong_type("each item", ITEM, &item))?.iter())
}

fn row_of<'py>(mut values: impl ExactSizeIterator<Item = Bound<'py, PyAny>>) -> PyResult<Row<'py>> {
    match (values.len(), values.next(), values.next(), values.next()) {
        (2 | 3, Some(limiter), Some(key), cost) => {
            Ok((limiter, key, cost.map_or(Ok(1), |cost| argument::cost(&cost))?))
        }
        (length, ..) => Err(ConfigError::new_err(format!("each item must be {ITEM}, not {length} long"))),
    }
}

fn item<'a>((limiter, key, cost): &'a Row<'_>) -> PyResult<Item<'a>> {
    let limiter =
        limiter.cast::<Limiter>().map_err(|_| wrong_type("an item's first value", "a Limiter", limiter))?;
    Ok((&limiter.get().core, Key::new(key)?, *cost))
}
