//! The seam: an operation is a value, and a store is whatever runs it.
//!
//! A backend has its own clock and time-out. The failure policy and shadow mode sit above it. A local
//! one is a [`Backend`]. A remote one runs the same calls as futures.

use std::fmt::Display;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use sluicegate_core::edit::Taken;
use sluicegate_core::lease::{self, Tally};
use sluicegate_core::record::Unreadable;
use sluicegate_core::{AtOnce, Mode, Outcome, Rule, group};

use super::remote::Address;
use crate::Error;
use crate::identity::{Id, Name};

pub(crate) trait Backend: Send + Sync {
    fn run(&self, call: &Call) -> Result<Reply, Failure>;
}

/// A local backend's short way.
pub(crate) trait Quick {
    /// `None` if the call has to be made in full. Nothing has changed then.
    fn consume(&self, hit: Hit<impl AtOnce + ?Sized>) -> Option<Outcome>;
}

pub(crate) enum Call<'a> {
    /// 1 to 16 different records, all or nothing.
    Decide(Mode, &'a [Item<'a>]),
    Edit(Id<'a>, Edit<'a>),
    /// The name is [of leases](Name::of_leases).
    Lease(Id<'a>, lease::Ask),
    Read(Id<'a>),
    /// One batch of the live records of a name, or of every limiter's. Leases are left out.
    List(Option<&'a Name>, Cursor),
    Measure,
    Ping,
}

/// Where a listing has got to. It begins at the default.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cursor {
    /// Which part of a table, or which server.
    pub(crate) part: usize,
    /// Where in a server.
    pub(crate) position: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Item<'a> {
    pub(crate) id: Id<'a>,
    /// At least one.
    pub(crate) rules: &'a Arc<[Rule]>,
    pub(crate) cost: u64,
    /// Decided on its own, at the same instant as the others. It decides the call only if all are apart.
    pub(crate) apart: bool,
}

/// The commonest call: a `consume` on one record.
pub(crate) struct Hit<'a, R: ?Sized> {
    pub(crate) id: Id<'a>,
    pub(crate) rules: &'a R,
    pub(crate) cost: u64,
}

#[derive(Clone, Copy)]
pub(crate) enum Edit<'a> {
    Refund { rules: &'a Arc<[Rule]>, cost: u64, taken: Taken },
    Block(u64),
    Reset,
}

pub(crate) enum Reply {
    Decided(Decided),
    Edited { found: bool },
    Leased(Tally),
    Record { words: Vec<u64>, now: u64 },
    Listed { records: Vec<Listed>, next: Option<Cursor> },
    Measured { records: u64, bytes_used: u64, size: u64 },
}

/// A copy of a live record.
#[derive(Debug)]
pub(crate) struct Listed {
    pub(crate) name: String,
    /// As it is stored.
    pub(crate) key: Vec<u8>,
    pub(crate) words: Vec<u64>,
    /// The store's time when it was read.
    pub(crate) now: u64,
}

pub(crate) struct Decided {
    /// The deciding item.
    pub(crate) index: usize,
    pub(crate) outcome: Outcome,
    /// A bit for each item whose cost was taken.
    pub(crate) taken: u16,
}

impl Decided {
    /// From each item's outcome. One that is `aside` never decides the call.
    pub(crate) fn among(outcomes: &[Outcome], is_aside: impl Fn(usize) -> bool) -> Self {
        let taken = outcomes.iter().rev().fold(0, |bits, outcome| bits << 1 | u16::from(outcome.cost > 0));
        let deciding = outcomes.iter().copied().enumerate().filter(|&(index, _)| !is_aside(index));
        let (index, outcome) = group::pick(deciding).expect("a call has at least one item");
        Self { index, outcome, taken }
    }
}

impl Reply {
    pub(crate) fn decided(self) -> Decided {
        match self {
            Self::Decided(decided) => decided,
            reply => reply.mismatch(),
        }
    }

    pub(crate) fn leased(self) -> Tally {
        match self {
            Self::Leased(tally) => tally,
            reply => reply.mismatch(),
        }
    }

    pub(crate) fn mismatch(self) -> ! {
        unreachable!("a backend's reply doesn't match the call")
    }
}

/// Why a call has no answer. On a remote store it may have been counted all the same.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("it is full of live records; give it a larger size= (a shared file must be deleted for that)")]
    Full {
        /// Whether the key has a record, which can't grow.
        is_known: bool,
    },
    #[error("another process held its lock for more than {0:?}, and may be stopped")]
    Busy(Duration),
    #[error("its table is damaged; delete the file to start afresh")]
    Damaged,
    #[error(transparent)]
    Record(#[from] Unreadable),
    #[error(
        "the key's leases are damaged; delete the server's entry that ends in :leases, or the shared file"
    )]
    DamagedLeases,
    #[error(transparent)]
    Unavailable(Error),
    #[error(transparent)]
    Unreachable(Error),
    #[error(transparent)]
    Silent(Error),
    #[error("its master was not found within {0:?}")]
    Undiscovered(Duration),
    #[error("no node of the Cluster holds the key's slot")]
    NoOwner,
    #[error("the key's slot is moving from one node to another")]
    Resharding,
    #[error("other clients kept changing the key first, until the time ran out")]
    Contended,
    #[error("Memcached can't list its keys")]
    Unlistable,
    /// Of a request for a lease that was sent, and so may have been granted.
    #[error(transparent)]
    InDoubt(Box<Failure>),
}

impl Failure {
    /// Something that is wrong with a server that answers.
    pub(crate) fn server(address: &Address, fault: impl Display) -> Self {
        Self::Unavailable(Error::store(format_args!("{address} {fault}")))
    }

    pub(crate) fn io(address: &Address, error: &io::Error, timeout: Duration) -> Self {
        match error.kind() {
            io::ErrorKind::TimedOut => {
                Self::Silent(Error::store(format_args!("{address} timed out: no answer within {timeout:?}")))
            }
            io::ErrorKind::UnexpectedEof => {
                Self::Unreachable(Error::store(format_args!("{address} closed the connection")))
            }
            _ => Self::Unreachable(Error::store(format_args!("can't use {address}: {error}"))),
        }
    }

    /// Whether a whole server is out of reach, rather than some calls failing.
    pub(crate) fn is_of_a_server(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Silent(_) | Self::Undiscovered(_))
    }
}
