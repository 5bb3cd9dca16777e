//! What one server is asked, and what it answers. A request owns its parts, so that it can be queued.

use std::collections::BTreeMap;
use std::sync::Arc;

use sluicegate_core::edit::Taken;
use sluicegate_core::lease::{self, Tally};
use sluicegate_core::{Mode, Outcome, Rule};

use super::Address;
use crate::store::backend::Failure;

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
    Lease(lease::Ask),
    Read,
    /// One batch of the live records whose keys begin with `prefix`.
    Scan {
        prefix: String,
        position: u64,
    },
    /// What the server says of itself.
    Describe,
    Ping,
}

#[derive(Clone)]
pub(crate) struct Entry {
    /// The record's key in the server.
    pub(crate) key: String,
    pub(crate) rules: Arc<[Rule]>,
    pub(crate) cost: u64,
    /// As in [`Item`](crate::store::Item).
    pub(crate) apart: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Time {
    /// The store's own clock.
    Real,
    /// A real time from a moment ago, so that the parts of one call all get the same.
    Pinned(u64),
    Manual(u64),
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
    Outcomes(Vec<Result<Outcome, Failure>>),
    Edited {
        found: bool,
    },
    Leased(Tally),
    Record {
        words: Vec<u64>,
        now: u64,
    },
    /// Each server key with its record. `next` is 0 at the end.
    Scanned {
        records: Vec<(Vec<u8>, Vec<u64>)>,
        now: u64,
        next: u64,
    },
    /// Its clock, in Unix microseconds, and its statistics and settings under its own names for them.
    Described {
        clock: Option<u64>,
        facts: BTreeMap<String, String>,
    },
    Pong,
}

/// Why a request has no answer. After any but `Failed`, it certainly changed nothing.
#[derive(Clone)]
pub(crate) enum Setback {
    /// It may have run, so it is never sent again.
    Failed(Failure),
    /// The server can't be reached, or is no longer the master. Another may have taken its place.
    Misplaced(Failure),
    /// Its slot has moved, or is moving, to this node.
    Redirected(Address, Routing),
    /// Its keys, or its batch's, are on both sides of a slot's move or of a refusal to write.
    Straddling,
    /// Another client wrote the record between our read and our write.
    Overtaken,
}

pub(crate) type Response = Result<Answer, Setback>;

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl Answer {
    pub(crate) fn mismatch(self) -> ! {
        unreachable!("a server's answer doesn't match the request")
    }
}
