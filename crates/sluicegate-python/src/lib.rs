//! The native module of Sluicegate's Python package.
//!
//! It converts values and errors. Whatever sleeps or awaits is in `bindings/python`, where it runs on
//! Python's own timers. No thread of the library ever touches Python: see `inbox` and `logging`.

mod admission;
mod argument;
mod call;
mod callback;
mod claim;
mod client;
mod decision;
mod errands;
mod error;
mod gate;
mod group;
mod in_flight;
mod inbox;
mod interpreter;
mod key;
mod keys;
mod limiter;
mod logging;
mod os;
mod report;
mod request;
mod store;
mod waiter;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::panic::PanicException;
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        admission::Admission,
        argument::check_call,
        claim::Claim,
        client::client_key,
        decision::{Decision, restore_decision},
        errands::{forget_errands, has_errands},
        gate::Gate,
        group::consume_all,
        in_flight::InFlightLimiter,
        inbox::Inbox,
        limiter::Limiter,
        request::Request,
        store::{Store, skip_delay},
        waiter::Waiter,
    };

    #[pymodule_export]
    use crate::interpreter::load_types;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::interpreter::claim(module.py())?;
        sluicegate::host::log::hold();
        module.add("PanicException", module.py().get_type::<PanicException>())?;
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}
