//! The seam: an operation is a value, and a store is whatever runs it.
//!
//! A backend has its own clock and time-out. The failure policy and shadow mode sit above it.

use std::time::Duration;

use sluicegate_core::edit::Taken;
use sluicegate_core::record::Unreadable;
use sluicegate_core::{Mode, Outcome, Rule};

use crate::Error;
use crate::identity::{Id, Name};

pub(crate) trait Backend: Send + Sync {
    fn run(&self, call: &Call) -> Result<Reply, Failure>;
}

pub(crate) enum Call<'a> {
    /// 1 to 16 different records, all or nothing.
    Decide(Mode, &'a [Item<'a>]),
    Edit(Id<'a>, Edit<'a>),
    Read(Id<'a>),
    /// One batch of a name's live keys. The first cursor is 0.
    Keys {
        name: &'a Name,
        blocked: bool,
        cursor: u64,
    },
    Measure,
}

#[derive(Clone, Copy)]
pub(crate) struct Item<'a> {
    pub(crate) id: Id<'a>,
    /// At least one.
    pub(crate) rules: &'a [Rule],
    pub(crate) cost: u64,
    /// Decided on its own, at the same instant as the others. It decides the call only if all are apart.
    pub(crate) apart: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Edit<'a> {
    Refund { rules: &'a [Rule], cost: u64, taken: Taken },
    Block(u64),
    Reset,
}

pub(crate) enum Reply {
    Decided(Decided),
    Edited { found: bool },
    Record { words: Vec<u64>, now: u64 },
    Keys { keys: Vec<Vec<u8>>, next: Option<u64> },
    Measured { records: u64, bytes_used: u64, size: u64 },
}

pub(crate) struct Decided {
    /// The deciding item.
    pub(crate) index: usize,
    pub(crate) outcome: Outcome,
    /// A bit for each item whose cost was taken.
    pub(crate) taken: u16,
}

impl Reply {
    pub(crate) fn decided(self) -> Decided {
        match self {
            Self::Decided(decided) => decided,
            reply => reply.mismatch(),
        }
    }

    pub(crate) fn mismatch(self) -> ! {
        unreachable!("a backend's reply doesn't match the call")
    }
}

/// Why a call didn't run.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("it is full of live records; give it a larger size= (a shared file must be deleted for that)")]
    Full,
    #[error("another process held its lock for more than {0:?}, and may be stopped")]
    Busy(Duration),
    #[error("its table is damaged; delete the file to start afresh")]
    Damaged,
    #[error(transparent)]
    Record(#[from] Unreadable),
    #[error(transparent)]
    Unavailable(Error),
}
