//! The metrics. Reading them goes through a file and formats every series, so it gives up the GIL.

use pyo3::prelude::*;
use sluicegate::host;

use crate::call;

/// Return the metrics of all of this user's processes on this machine, as Prometheus text.
///
/// Every process gives the same counts, so scrape one for each machine. It never waits for the network.
#[pyfunction]
pub(crate) fn metrics(py: Python<'_>) -> PyResult<String> {
    call::detached(py, || Ok(sluicegate::metrics()))
}

/// The machine's families of samples, for `sluicegate.prometheus`.
#[pyfunction]
pub(crate) fn machine_metrics_json(py: Python<'_>) -> PyResult<String> {
    call::detached(py, || Ok(host::machine_metrics_json()))
}

/// This process's instruments, for `sluicegate.opentelemetry`.
#[pyfunction]
pub(crate) fn process_metrics_json(py: Python<'_>) -> PyResult<String> {
    call::detached(py, || Ok(host::process_metrics_json()))
}
