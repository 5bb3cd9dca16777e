//! Why a local table could not run a call.

use std::time::Duration;

use sluicegate_core::record::Unreadable;

use crate::model::Error;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum TableFailure {
    #[error(
        "it is full of live records; raise size= in its URL, or give it more memory or a larger /dev/shm"
    )]
    Full,
    /// The call was decided all the same, by an overflow record.
    #[error(
        "it has been full, so new keys share their limits until that usage expires; raise size= in its URL, or give it \
         more memory or a larger /dev/shm, and end the sharing at once with `sluicegate clear NAME`"
    )]
    Overflowed,
    /// A shared file has records, but no table that can be used yet.
    #[error(transparent)]
    BeingReplaced(Error),
    #[error("another process held its lock for more than {0:?}, and may be stopped")]
    LockHeld(Duration),
    #[error("its table is damaged, and rebuilding it did not help")]
    Damaged,
    /// The system has refused the table's file or its memory.
    #[error(transparent)]
    Unavailable(Error),
    #[error(transparent)]
    Record(#[from] Unreadable),
}
