//! Waiting until a file can be opened, outside the fork gate, which every other shared store needs.

use std::time::{Duration, Instant};

use crate::Error;

/// Why an attempt to open a file failed.
pub(in crate::store) enum Unopened {
    /// Another process or thread is in the way, and may soon not be.
    NotYet(Error),
    Failed(Error),
}

impl From<Error> for Unopened {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Unopened> for Error {
    fn from((Unopened::NotYet(error) | Unopened::Failed(error)): Unopened) -> Self {
        error
    }
}

pub(in crate::store) fn patiently<T>(
    patience: Duration,
    mut attempt: impl FnMut() -> Result<T, Unopened>,
) -> Result<T, Unopened> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(Unopened::NotYet(_)) if start.elapsed() <= patience => {
                std::thread::sleep(Duration::from_millis(1));
            }
            result => return result,
        }
    }
}
