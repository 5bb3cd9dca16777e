//! Where the library's threads leave answers for one event loop, without touching Python.
//!
//! The first answer in an empty inbox makes a socket readable. The loop watches that socket, and takes
//! all that has come by then in one turn.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{process, thread};

use pyo3::panic::PanicException;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use sluicegate::host;

use crate::request::{Answer, Request};
use crate::{callback, logging, os};

type Letter = (usize, thread::Result<Answer>);

/// Once it is dropped, the answers that were on their way to it are dropped too.
#[pyclass(frozen, module = "sluicegate._native")]
pub(crate) struct Inbox(Arc<Shared>);

struct Shared {
    letters: Mutex<Vec<Letter>>,
    /// The two ends close together, so a write never raises `SIGPIPE`.
    writer: os::Stream,
    reader: os::Stream,
    process: u32,
}

#[pymethods]
impl Inbox {
    #[new]
    fn new() -> PyResult<Self> {
        let (writer, reader) = os::pair()?;
        writer.set_nonblocking(true)?;
        reader.set_nonblocking(true)?;
        Ok(Self(Arc::new(Shared { letters: Mutex::default(), writer, reader, process: process::id() })))
    }

    /// The socket that is readable when there is something to deliver.
    fn fileno(&self) -> i64 {
        os::number(&self.0.reader)
    }

    /// Send a request, whose answer is to come here under `ticket`.
    fn send(&self, request: &Request, ticket: usize) -> PyResult<()> {
        let inbox = Arc::downgrade(&self.0);
        let done = move |answer| {
            if let Some(inbox) = inbox.upgrade() {
                inbox.post((ticket, answer));
            }
        };
        // An answer that is ready goes the same way. Otherwise a task that calls in a loop would starve
        // the others just when an outage begins.
        if let Some(answer) = host::start(request.take()?, done) {
            self.0.post((ticket, answer));
        }
        Ok(())
    }

    /// Settle the futures whose answers have come, and remove them from `futures`.
    fn deliver(&self, futures: &Bound<'_, PyDict>) -> PyResult<()> {
        // A forked child that runs its parent's loop must not take its parent's wake-up.
        if self.0.process != process::id() {
            return Ok(());
        }
        // Before the letters are taken, so that a later one's byte stays. There may be none to read.
        let _ = (&self.0.reader).read(&mut [0; 64]);
        let letters = std::mem::take(&mut *self.0.letters());
        // An exception, such as `KeyboardInterrupt`, must not leave the other futures waiting for ever.
        let mut outcome = logging::flush(futures.py());
        for letter in letters {
            outcome = outcome.and(settle(futures, letter));
        }
        outcome
    }
}

impl Shared {
    fn post(&self, letter: Letter) {
        let mut letters = self.letters();
        letters.push(letter);
        let is_first = letters.len() == 1;
        drop(letters);
        if is_first {
            // A socket that is too full to write to is readable already.
            let _ = (&self.writer).write(&[0]);
        }
    }

    fn letters(&self) -> MutexGuard<'_, Vec<Letter>> {
        self.letters.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn settle(futures: &Bound<'_, PyDict>, (ticket, answer): Letter) -> PyResult<()> {
    let py = futures.py();
    let future = futures.as_any().get_item(ticket)?;
    futures.del_item(ticket)?;
    if callback::call(&future.getattr("cancelled")?, (), None)?.is_truthy()? {
        return Ok(());
    }
    let panicked = |_| PanicException::new_err("a panic, whose message is on standard error");
    let (method, value) = match answer.map_err(panicked).and_then(|answer| answer(py)) {
        Ok(value) => ("set_result", value),
        Err(error) => ("set_exception", error.into_value(py).into_any()),
    };
    callback::call(&future.getattr(method)?, (value,), None).map(drop)
}
