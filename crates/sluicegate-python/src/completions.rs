//! How replies reach one asyncio event loop, without the library's threads touching Python.
//!
//! The queue makes a socket readable. The loop watches that socket, and takes all that has come by then in one turn.

use std::io::{Read, Write};
use std::process;
use std::sync::Arc;

use pyo3::panic::PanicException;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use sluicegate::host::{self, Completion};

use crate::error::exception;
use crate::operation::{self, Operation};
use crate::{callback, logging, os};

/// Once it is dropped, the replies that were on their way to it are dropped too.
#[pyclass(frozen, module = "sluicegate._native")]
pub(crate) struct CompletionQueue {
    core: host::CompletionQueue,
    /// The end to write to, and the end to read. They close together, so a write never raises `SIGPIPE`.
    sockets: Arc<(os::Stream, os::Stream)>,
    process: u32,
}

#[pymethods]
impl CompletionQueue {
    #[new]
    fn new() -> PyResult<Self> {
        let sockets = Arc::new(os::pair()?);
        sockets.0.set_nonblocking(true)?;
        sockets.1.set_nonblocking(true)?;
        let shared = sockets.clone();
        // A socket that is too full to write to is readable already.
        let core = host::CompletionQueue::new(move || drop((&shared.0).write(&[0])));
        Ok(Self { core, sockets, process: process::id() })
    }

    /// The socket that is readable when there is something to deliver.
    fn fileno(&self) -> i64 {
        os::number(&self.sockets.1)
    }

    /// Start an operation, whose reply is to come here under `ticket`.
    fn submit(&self, operation: &mut Operation, ticket: usize) -> PyResult<()> {
        operation.take().map(|operation| self.core.submit(ticket, operation))
    }

    /// Settle the futures whose replies have come, and remove them from `futures`.
    fn deliver(&self, futures: &Bound<'_, PyDict>) -> PyResult<()> {
        // A forked child that runs its parent's loop must not take its parent's wake-up.
        if self.process != process::id() {
            return Ok(());
        }
        // This comes first, so that the byte of a later reply stays. There may be none to read.
        let _ = (&self.sockets.1).read(&mut [0; 64]);
        let completions = self.core.drain(usize::MAX);
        // An exception, such as `KeyboardInterrupt`, must not leave the other futures waiting for ever.
        let mut outcome = logging::flush(futures.py());
        for completion in completions {
            outcome = outcome.and(settle(futures, completion));
        }
        outcome
    }
}

fn settle(futures: &Bound<'_, PyDict>, (ticket, result): Completion) -> PyResult<()> {
    let py = futures.py();
    let future = futures.as_any().get_item(ticket)?;
    futures.del_item(ticket)?;
    if callback::call(&future.getattr("cancelled")?, (), None)?.is_truthy()? {
        return Ok(());
    }
    let panicked = |_| PanicException::new_err("a panic, whose message is on standard error");
    let (method, value) =
        match result.map_err(panicked).and_then(|reply| operation::convert(py, reply.map_err(exception)?)) {
            Ok(value) => ("set_result", value),
            Err(error) => ("set_exception", error.into_value(py).into_bound(py).into_any()),
        };
    callback::call(&future.getattr(method)?, (value,), None).map(drop)
}
