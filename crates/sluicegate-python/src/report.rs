//! Reports as the dataclasses of `sluicegate._reports`.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use sluicegate::host::Report;

use crate::argument::to_seconds;
use crate::callback;

pub(crate) fn convert(py: Python<'_>, report: impl Into<Report>) -> PyResult<Bound<'_, PyAny>> {
    match report.into() {
        Report::Null => Ok(py.None().into_bound(py)),
        Report::Flag(flag) => flag.into_bound_py_any(py),
        Report::Number(number) => number.into_bound_py_any(py),
        Report::Duration(duration) => to_seconds(duration).into_bound_py_any(py),
        Report::Text(text) => text.into_bound_py_any(py),
        Report::List(list) => {
            PyTuple::new(py, list.into_iter().map(|it| convert(py, it)).collect::<PyResult<Vec<_>>>()?)
                .map(Bound::into_any)
        }
        Report::Object(class, fields) => {
            let arguments = PyDict::new(py);
            for (name, field) in fields {
                arguments.set_item(name, convert(py, field)?)?;
            }
            callback::call(
                &callback::import(py, "sluicegate._reports")?.getattr(class)?,
                (),
                Some(&arguments),
            )
        }
    }
}
