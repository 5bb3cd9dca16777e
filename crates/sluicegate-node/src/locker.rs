//! State that a claim holds, and that a call in flight borrows.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The value is dropped with the last clone, so it outlasts a worker that ends during the call.
pub struct Locker<T>(Arc<Mutex<Option<T>>>);

impl<T> Locker<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new(Mutex::new(Some(value))))
    }

    /// `None` while a call has the value, and once it has been taken for good.
    pub fn open(&self) -> MutexGuard<'_, Option<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(&self) -> Option<T> {
        self.open().take()
    }
}

impl<T> Clone for Locker<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
