//! The native module of Sluicegate's Python package.
//!
//! It converts values and errors. Whatever awaits is in `bindings/python`.
//! No thread of the library ever touches Python: see `completions` and `logging`.

mod admission;
mod argument;
mod call;
mod callback;
mod client;
mod completions;
mod decision;
mod error;
mod gate;
mod group;
mod in_flight;
mod interpreter;
mod key;
mod limiter;
mod logging;
mod metrics;
mod operation;
mod options;
mod os;
mod outbound;
mod report;
mod resource;
mod store;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::panic::PanicException;
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        admission::Admission,
        client::client_key,
        completions::CompletionQueue,
        decision::{Decision, name_lease, restore_decision},
        gate::Gate,
        group::consume_all,
        in_flight::InFlightLimiter,
        interpreter::load_types,
        limiter::Limiter,
        metrics::{machine_metrics_json, metrics, process_metrics_json},
        operation::Operation,
        outbound::OutboundPolicy,
        resource::{Resource, check_call, shutdown},
        store::Store,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::interpreter::check_owner(module.py())?;
        sluicegate::host::log::hold();
        module.add("PanicException", module.py().get_type::<PanicException>())?;
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}
