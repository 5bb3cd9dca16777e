//! Work that one caller does for all those who want it at the same time.

use std::future::Future;
use std::thread::{self, ThreadId};

use futures_channel::oneshot;

use crate::os::fork::{self, Gated};
use crate::runtime::task::{self, Via};

/// Requests wait here while a leader is at work. The leader takes them in batches, in the order of their arrival.
pub(super) struct Batcher<Request, Answer>(Gated<Option<Leadership<Request, Answer>>>);

struct Leadership<Request, Answer> {
    waiting: Batch<Request, Answer>,
    /// A forked child has no leader, whatever its parent had.
    generation: u64,
    /// The leader's thread, if it blocks.
    thread: Option<ThreadId>,
}

pub(super) type Batch<Request, Answer> = Vec<(Request, oneshot::Sender<Answer>)>;

impl<Request, Answer> Batcher<Request, Answer> {
    pub(super) fn new() -> Self {
        Self(Gated::new(None))
    }

    /// Adds a request. If there is no leader, this caller becomes one and runs `lead`, which must take batches until there
    /// is none left. An async leader goes on if its caller is dropped.
    ///
    /// With no request it only leads, and waits for no other leader. It gives `None` then, and if the leader has panicked.
    pub(super) async fn submit<Lead: Future<Output = ()> + Send + 'static>(
        &self,
        request: Option<Request>,
        via: Via,
        lead: impl FnOnce() -> Lead,
    ) -> Option<Answer> {
        let (sender, receiver) = oneshot::channel();
        let thread = (via == Via::Thread).then(|| thread::current().id());
        let is_leader = self.0.with(|state| {
            // Dropping a parent's senders would wake its tasks here.
            std::mem::forget(state.take_if(|state| state.generation != fork::generation()));
            let is_leader = state.is_none();
            let state = state.get_or_insert(Leadership {
                waiting: Vec::new(),
                generation: fork::generation(),
                thread,
            });
            // A host's logger may call the library from inside the leader's own work, and must not wait for that.
            let is_reentry = !is_leader && thread.is_some() && state.thread == thread;
            state.waiting.extend(request.filter(|_| !is_reentry).map(|request| (request, sender)));
            is_leader
        });
        match via {
            Via::Thread if is_leader => Box::pin(lead()).await,
            Via::Waker if is_leader => drop(task::start(lead(), drop)),
            _ => {}
        }
        if via == Via::Thread { task::block_on(receiver) } else { receiver.await }.ok()
    }

    pub(super) fn waiting(&self) -> usize {
        self.0.with(|state| {
            state.as_ref().filter(|it| it.generation == fork::generation()).map_or(0, |it| it.waiting.len())
        })
    }

    /// For the leader, which holds it from its start to its end.
    pub(super) fn leader(&self) -> Leader<'_, Request, Answer> {
        Leader { batcher: self, is_over: false }
    }
}

pub(super) struct Leader<'a, Request, Answer> {
    batcher: &'a Batcher<Request, Answer>,
    is_over: bool,
}

impl<Request, Answer> Leader<'_, Request, Answer> {
    /// The requests that have come since the last batch. If there are none, `at_the_end` runs and the leadership is over.
    pub(super) fn next_batch(&mut self, at_the_end: impl FnOnce()) -> Option<Batch<Request, Answer>> {
        let batch = self.batcher.0.with(|state| {
            let batch =
                state.as_mut().map(|state| std::mem::take(&mut state.waiting)).filter(|it| !it.is_empty());
            if batch.is_none() {
                at_the_end();
                *state = None;
            }
            batch
        });
        self.is_over = batch.is_none();
        batch
    }
}

impl<Request, Answer> Drop for Leader<'_, Request, Answer> {
    fn drop(&mut self) {
        if !self.is_over {
            drop(self.batcher.0.with(Option::take));
        }
    }
}
