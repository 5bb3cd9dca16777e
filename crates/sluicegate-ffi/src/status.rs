//! Statuses, and the failures that carry one.

use sluicegate::{Error, ErrorKind};

/// How a call went: `SLUICEGATE_OK`, or a failure. Later versions may add failures.
pub type sluicegate_status = i32;

/// The call was made. A refusal is `SLUICEGATE_OK` too.
pub const SLUICEGATE_OK: sluicegate_status = 0;
/// A rule, a URL or an argument is wrong. Nothing was counted.
pub const SLUICEGATE_CONFIG_ERROR: sluicegate_status = 1;
/// The store failed.
pub const SLUICEGATE_STORE_ERROR: sluicegate_status = 2;
/// A handle is NULL, has been freed, or is of another type. Nothing was counted.
pub const SLUICEGATE_HANDLE_ERROR: sluicegate_status = 3;
/// The library has a bug. The process can go on.
pub const SLUICEGATE_INTERNAL_ERROR: sluicegate_status = 4;
/// Only from `sluicegate_call_start`, and not a failure: the callback will get the answer.
pub const SLUICEGATE_PENDING: sluicegate_status = 5;

pub(crate) struct Failure {
    pub(crate) status: sluicegate_status,
    pub(crate) message: String,
}

impl Failure {
    #[cold]
    pub(crate) fn new(status: sluicegate_status, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }

    #[cold]
    pub(crate) fn config(message: impl ToString) -> Self {
        Self::new(SLUICEGATE_CONFIG_ERROR, message)
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        let is_config = error.kind() == ErrorKind::Config;
        Self::new(if is_config { SLUICEGATE_CONFIG_ERROR } else { SLUICEGATE_STORE_ERROR }, error)
    }
}
