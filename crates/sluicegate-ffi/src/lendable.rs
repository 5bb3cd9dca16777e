//! A handle's value that calls change, one at a time.

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use sluicegate::host::fork_generation;

use crate::status::Failure;

/// A sync call locks the value. An async call takes it away, so that it holds no lock while in flight.
pub(crate) struct Lendable<T> {
    value: Mutex<Option<T>>,
    /// Of the process that made it. In a forked child, the lock may be held by a thread that isn't there.
    generation: u64,
}

impl<T> Lendable<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { value: Mutex::new(Some(value)), generation: fork_generation() }
    }

    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Result<R, Failure> {
        let value = if self.generation == fork_generation() { Some(self.lock()) } else { self.try_lock() };
        value.and_then(|mut value| value.as_mut().map(work)).ok_or_else(busy)
    }

    /// Never waits, because a sync call may be waiting for the network.
    pub(crate) fn take(&self) -> Result<T, Failure> {
        self.try_lock().and_then(|mut value| value.take()).ok_or_else(busy)
    }

    pub(crate) fn give_back(&self, value: T) {
        *self.lock() = Some(value);
    }

    fn try_lock(&self) -> Option<MutexGuard<'_, Option<T>>> {
        match self.value.try_lock() {
            Ok(value) => Some(value),
            Err(TryLockError::Poisoned(value)) => Some(value.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    fn lock(&self) -> MutexGuard<'_, Option<T>> {
        self.value.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn busy() -> Failure {
    Failure::config("the handle has a call in flight: wait for its answer")
}
