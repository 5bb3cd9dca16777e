//! A handle's value that calls change, one at a time.

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use crate::status::Failure;

/// A sync call locks the value. An async call takes it away, so that it holds no lock while in flight.
pub(crate) struct Lendable<T>(Mutex<Option<T>>);

impl<T> Lendable<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Mutex::new(Some(value)))
    }

    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Result<R, Failure> {
        self.lock().as_mut().map(work).ok_or_else(busy)
    }

    /// Never waits, because a sync call may be waiting for the network.
    pub(crate) fn take(&self) -> Result<T, Failure> {
        match self.0.try_lock() {
            Ok(mut value) => value.take(),
            Err(TryLockError::Poisoned(value)) => value.into_inner().take(),
            Err(TryLockError::WouldBlock) => None,
        }
        .ok_or_else(busy)
    }

    pub(crate) fn give_back(&self, value: T) {
        *self.lock() = Some(value);
    }

    fn lock(&self) -> MutexGuard<'_, Option<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn busy() -> Failure {
    Failure::config("the handle has a call in flight: wait for its answer")
}
