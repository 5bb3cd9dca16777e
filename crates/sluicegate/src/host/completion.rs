//! How the replies of operations reach an event loop.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;

use super::operation::Operation;
use super::reply::Reply;
use crate::model::Error;
use crate::os::sync::Mutex;

/// The ticket that an operation was submitted with, and its result. The outer `Err` is a panic.
pub type Completion = (usize, thread::Result<Result<Reply, Error>>);

/// Keeps results until one event loop takes them. Only the first of them wakes the loop, so one turn collects many.
///
/// When the queue is dropped, so are the results that are on their way to it.
pub struct CompletionQueue(Arc<Shared>);

struct Shared {
    completions: Mutex<VecDeque<Completion>>,
    wake: Box<dyn Fn() + Send + Sync>,
}

impl CompletionQueue {
    /// Any thread may call `wake`. The loop must then call [`drain`](Self::drain).
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared { completions: Mutex::default(), wake: Box::new(wake) }))
    }

    /// Starts an operation.
    ///
    /// A result that is ready at once goes through the queue too. Otherwise a task that calls in a loop would starve the
    /// others during an outage, when every call is answered at once.
    pub fn submit(&self, ticket: usize, operation: Operation) {
        let queue = Arc::downgrade(&self.0);
        let done = move |result| {
            if let Some(queue) = queue.upgrade() {
                queue.push((ticket, result));
            }
        };
        if let Some(result) = operation.start(done) {
            self.0.push((ticket, result));
        }
    }

    /// Takes up to `max` results, oldest first. If any are left, this wakes the loop again.
    pub fn drain(&self, max: usize) -> Vec<Completion> {
        let mut completions = self.0.completions.lock();
        let (count, has_more) = (completions.len().min(max), completions.len() > max);
        let taken = completions.drain(..count).collect();
        drop(completions);
        if has_more {
            (self.0.wake)();
        }
        taken
    }
}

impl Shared {
    fn push(&self, completion: Completion) {
        let mut completions = self.completions.lock();
        completions.push_back(completion);
        let is_first = completions.len() == 1;
        drop(completions);
        if is_first {
            (self.wake)();
        }
    }
}
