//! What a host keeps from one call to the next: a wait, a listing, a lease or a request's permit.

mod content;
mod operations;
mod table;
mod waits;

use std::mem;
use std::sync::Arc;
use std::time::Instant;

use self::content::Content;
pub use self::table::ResourceTable;
pub(super) use self::waits::Progress;
use crate::limiter::{Lease, Limiter};
use crate::model::Error;
use crate::os::sync::{Mutex, MutexGuard};
use crate::runtime::task::{Via, finish};

/// A place for one wait, listing, lease or permit. Clones are the same place.
///
/// The host makes it before it asks for a lease or a permit, so that those have an owner from the moment they are granted,
/// whatever interrupts the caller. When the last clone is dropped, what it holds is released in the background.
#[derive(Clone)]
pub struct Resource(Arc<Inner>);

struct Inner {
    table: ResourceTable,
    /// Never held while a store is called.
    state: Mutex<State>,
    /// Held during a blocking step.
    turn: Mutex<()>,
}

#[derive(Default)]
struct State {
    content: Content,
    is_remote: bool,
    /// Whether the last step blocked its thread. Such a caller expects [`Resource::close`] to do so too.
    is_blocking: bool,
    /// Its place in the table, from when it first holds anything.
    key: Option<usize>,
}

impl Resource {
    /// An empty one.
    pub fn new(table: &ResourceTable) -> Self {
        Self(Arc::new(Inner { table: table.clone(), state: Mutex::default(), turn: Mutex::default() }))
    }

    /// Begins a listing of a limiter's live keys, or of its `blocked` ones.
    pub fn begin_listing(&self, limiter: &Limiter, blocked: bool) {
        self.hold(Content::Listing(limiter.keys(blocked)), limiter.store().is_remote());
    }

    /// Moves what it holds to a new resource. That is an error while an operation on its wait or listing is in flight.
    pub fn detach(&self) -> Result<Self, Error> {
        let (content, is_remote) = self.with(|state| match state.content {
            Content::Busy(_) => Err(busy()),
            _ => Ok((mem::take(&mut state.content), state.is_remote)),
        })?;
        let detached = Self::new(&self.0.table);
        detached.hold(content, is_remote);
        Ok(detached)
    }

    /// Whether it holds a lease that is live, as far as this process knows without asking the store.
    pub fn is_held(&self) -> bool {
        self.with(|state| matches!(&state.content, Content::Lease(lease) if lease.is_held()))
    }

    /// Whether [`close`](Self::close) would wait for the network.
    pub fn close_blocks(&self) -> bool {
        self.with(|state| {
            let has_work = matches!(state.content, Content::Lease(_) | Content::Wait { is_over: false, .. });
            has_work && state.is_remote && state.is_blocking
        })
    }

    /// Empties it, as dropping the last clone does: a wait that is over keeps its cost, and anything else is released.
    ///
    /// If its last step blocked, so does this. If an operation is in flight, this only ends its pause.
    pub fn close(&self) {
        let (content, is_blocking) = self.with(|state| match state.content {
            Content::Busy(ref signal) => (Content::Busy(signal.clone()), false),
            _ => (mem::take(&mut state.content).unless_delivered(), state.is_blocking),
        });
        if is_blocking && content.needs_release() {
            finish(content.release(Via::Thread));
        } else {
            self.0.table.release_in_background(content);
        }
    }

    /// Whether it holds something on a remote store.
    pub(super) fn is_remote(&self) -> bool {
        self.with(|state| state.is_remote && !matches!(state.content, Content::Empty))
    }

    /// Runs `work` once no other thread is in a blocking step of this resource.
    pub(super) fn in_turn<R>(&self, work: impl FnOnce() -> R) -> R {
        let _turn = self.lock(&self.0.turn);
        work()
    }

    fn hold(&self, content: Content, is_remote: bool) {
        let former = self.with(|state| {
            state.key = state.key.or_else(|| self.0.table.insert(self));
            (state.is_remote, state.is_blocking) = (is_remote, false);
            mem::replace(&mut state.content, content)
        });
        self.0.table.release_in_background(former);
    }

    fn shut_down(&self) {
        let content = self.with(|state| match state.content {
            Content::Lease(_) | Content::Permit(_) => mem::take(&mut state.content),
            Content::Busy(_)
            | Content::Acquirer(_)
            | Content::Delay(_)
            | Content::Outbound(_)
            | Content::Wait { is_over: false, .. } => {
                mem::replace(&mut state.content, Content::Cancelled(Instant::now()))
            }
            _ => Content::Empty,
        });
        self.0.table.release_in_background(content);
    }

    fn with<R>(&self, work: impl FnOnce(&mut State) -> R) -> R {
        match self.lock(&self.0.state) {
            Some(mut state) => work(&mut state),
            None => work(&mut State { content: Content::Busy(None), ..State::default() }),
        }
    }

    /// A forked child doesn't wait, because the lock may be held by a thread that only its parent has.
    fn lock<'a, T>(&self, mutex: &'a Mutex<T>) -> Option<MutexGuard<'a, T>> {
        if self.0.table.is_of_this_process() { Some(mutex.lock()) } else { mutex.try_lock() }
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        let State { content, key, .. } = mem::take(self.state.get_mut());
        self.table.release_in_background(content.unless_delivered());
        key.into_iter().for_each(|key| self.table.remove(key));
    }
}

/// Whether a lease is live, as far as this process knows without asking the store.
pub fn is_held(lease: &Lease) -> bool {
    lease.is_held()
}

fn busy() -> Error {
    Error::config("the handle has a call in flight: wait for its answer")
}
