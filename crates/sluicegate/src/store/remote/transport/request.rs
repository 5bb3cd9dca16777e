//! What one server is asked, and what it answers. A request owns its parts, so that it can be queued.

use std::sync::Arc;

use futures_channel::oneshot;
use sluicegate_core::backlog::{Backlog, Receipt};
use sluicegate_core::bounds::SECOND;
use sluicegate_core::edit::Taken;
use sluicegate_core::lease::{self, Tally};
use sluicegate_core::{Mode, Outcome, Rule};

use super::{Address, Facts};
use crate::store::backend::{Holding, LateReply, ServerFailure, Snapshot, Swap};

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) action: Action,
    /// One, or for a decision up to 16 that the server can change together. None if it is about no key.
    pub(crate) entries: Vec<Entry>,
    pub(crate) time: Time,
    pub(crate) routing: Routing,
}

impl Request {
    pub(crate) fn new(action: Action, entries: Vec<Entry>, time: Time) -> Self {
        Self { action, entries, time, routing: Routing::Usual }
    }

    /// Whether its caller must know if it ran, because it changes a count or takes a slot.
    fn counts(&self) -> bool {
        match self.action {
            Action::Decide { mode, withheld } => mode != Mode::Peek && !withheld,
            Action::Refund(_) | Action::Merge(_, None) => true,
            Action::Lease(ask) => matches!(ask.action, lease::Action::Acquire { .. }),
            _ => false,
        }
    }

    /// Whether it goes ahead of a queue. A lease could run out while its renewal waited behind a burst of calls.
    pub(super) fn is_urgent(&self) -> bool {
        use lease::Action::{Release, Renew};
        matches!(self.action, Action::Lease(lease::Ask { action: Renew(_) | Release, .. }))
    }
}

#[derive(Clone)]
pub(crate) enum Action {
    /// If `withheld`, the cost is not taken even if it fits.
    Decide {
        mode: Mode,
        withheld: bool,
    },
    Refund(Taken),
    Block(u64),
    Reset,
    Merge(Arc<Backlog>, Option<Receipt>),
    Lease(lease::Ask),
    Read,
    Swap(Swap),
    /// One batch of the live records whose keys begin with `prefix`.
    Scan {
        prefix: String,
        position: u64,
    },
    /// What the server says of itself.
    Describe,
    Ping,
    /// If the server is a proxy, tries keys under `prefix` on each of its shards. Otherwise nothing is sent.
    PingShards {
        prefix: String,
    },
}

#[derive(Clone)]
pub(crate) struct Entry {
    /// Its position among its call's items.
    pub(crate) item: usize,
    /// The record's key in the server.
    pub(crate) key: String,
    pub(crate) rules: Arc<[Rule]>,
    pub(crate) cost: u64,
    /// As in [`Item`](crate::store::Item).
    pub(crate) apart: bool,
}

impl Entry {
    /// For a request that needs no rules.
    pub(crate) fn of_key(key: String) -> Self {
        Self { item: 0, key, rules: Arc::default(), cost: 0, apart: false }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Time {
    /// The store's own clock.
    Real,
    /// A real time from a moment ago, so that the parts of one call all get the same.
    Pinned(u64),
    Manual(u64),
}

impl Time {
    /// A pinned time that is further than this from the store's own is passed over. `steps.lua` does the same.
    const MAX_SKEW: u64 = SECOND;

    /// The time that a request runs at, when the store's own is `clock`.
    pub(crate) fn at(self, clock: u64) -> u64 {
        match self {
            Self::Manual(time) => time,
            Self::Pinned(time) if time.abs_diff(clock) <= Self::MAX_SKEW => time,
            _ => clock,
        }
    }

    /// The same, but never pinned.
    pub(crate) fn current(self, clock: u64) -> u64 {
        if let Self::Manual(time) = self { time } else { clock }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Routing {
    Usual,
    /// Not in one command with other requests.
    Alone,
    /// Alone, to a Cluster node that is still importing the key's slot.
    Asking,
}

pub(crate) enum Answer {
    /// One for each entry.
    Outcomes(Vec<Result<Outcome, ServerFailure>>),
    Edited {
        at: u64,
    },
    Leased(Tally),
    Record {
        words: Vec<u64>,
        now: u64,
    },
    /// Each server key with what it has. `next` is 0 at the end.
    Scanned {
        records: Vec<(Vec<u8>, Holding)>,
        now: u64,
        next: u64,
    },
    /// Its clock, in Unix microseconds, and its statistics and settings under its own names for them.
    Described {
        clock: Option<u64>,
        facts: Facts,
    },
    Pong,
}

/// Why a request has no answer. After any but `InDoubt`, it counted nothing.
pub(crate) enum SendError {
    Failed(ServerFailure),
    /// It may have run, so it is never sent again.
    InDoubt(ServerFailure, LateReply),
    /// The server can't be reached, or is no longer the master. Another may have taken its place.
    Misplaced(ServerFailure),
    /// Its slot has moved, or is moving, to this node.
    Redirected(Address, Routing),
    /// Its keys, or its batch's, are on both sides of a slot's move or of a refusal to write.
    Straddling,
    /// Another client wrote the record between our read and our write.
    CasConflict,
}

impl SendError {
    /// For a request that was sent, and whose reply didn't come.
    pub(super) fn unanswered(
        request: &Request,
        failure: ServerFailure,
        late_reply: impl FnOnce() -> LateReply,
    ) -> Self {
        if request.counts() { Self::InDoubt(failure, late_reply()) } else { Self::Failed(failure) }
    }

    /// For a request that was sent, and whose reply will never come.
    pub(crate) fn lost(request: &Request, failure: ServerFailure) -> Self {
        Self::unanswered(request, failure, || oneshot::channel().1)
    }

    /// The failure, if it is that the server timed out.
    pub(super) fn silence(&self) -> Option<&ServerFailure> {
        match self {
            Self::Failed(failure) | Self::InDoubt(failure, _) | Self::Misplaced(failure) => {
                Some(failure).filter(|failure| matches!(failure, ServerFailure::Silent(_)))
            }
            _ => None,
        }
    }
}

impl From<ServerFailure> for SendError {
    fn from(failure: ServerFailure) -> Self {
        Self::Failed(failure)
    }
}

pub(crate) struct Response {
    pub(crate) result: Result<Answer, SendError>,
    /// What the server holds for the request's entries, as far as that was seen.
    pub(crate) snapshots: Vec<Snapshot>,
}

impl From<SendError> for Response {
    fn from(error: SendError) -> Self {
        Self { result: Err(error), snapshots: Vec::new() }
    }
}

/// How far a request has got on a connection.
#[derive(Default)]
pub(crate) struct Progress {
    /// Whether the server may have been told to make its change.
    pub(crate) is_sent: bool,
    pub(crate) result: Option<Result<Answer, SendError>>,
    pub(crate) snapshots: Vec<Snapshot>,
}

impl Progress {
    /// Its response, with `error` if it has no result.
    pub(super) fn or(self, error: impl FnOnce() -> SendError) -> Response {
        Response { result: self.result.unwrap_or_else(|| Err(error())), snapshots: self.snapshots }
    }
}

impl Answer {
    pub(crate) fn mismatch(self) -> ! {
        unreachable!("a server's answer doesn't match the request")
    }
}
