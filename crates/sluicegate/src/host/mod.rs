//! What every language's bridge needs, written once. Not a stable API.
//!
//! A bridge converts its language's arguments into an [`Operation`], and the [`Reply`] back. It runs the operation on the
//! caller's thread, or submits it to a [`CompletionQueue`] that wakes an event loop. Whatever outlives one call, such as a
//! lease, is kept in a [`Resource`]. A [`ResourceTable`] releases all of those when the host ends.

mod argument;
mod completion;
mod decision;
mod grant;
mod operation;
mod options;
mod reply;
mod report;
mod resource;
mod store;

pub use sluicegate_core::bounds::MAX_ITEMS;
pub use sluicegate_core::{Mode, Outcome, quote};

pub use self::argument::*;
pub use self::completion::{Completion, CompletionQueue};
pub use self::decision::{
    decide, each_header, outcome, policy, restore_decision, with_alias, with_index, with_label,
    with_override_key,
};
pub use self::grant::Grant;
pub use self::operation::Operation;
pub use self::options::{Configurable, OptionKind, OptionSpec, OptionValue};
pub use self::reply::Reply;
pub use self::report::Report;
pub use self::resource::{Resource, ResourceTable, is_held};
pub use self::store::{check_url, inspect_or_recall, is_remote, open_default};
pub use crate::limiter::{Acquirer, Items, Step, Waiter};
pub use crate::metrics::{machine_metrics_json, process_metrics_json};
pub use crate::model::identity::{MAX_KEY, check_key_length, copy_key};
pub use crate::os::Uncancellable;
pub use crate::os::fork::Gated;

/// What web frameworks' adapters are made of.
pub mod gate {
    pub use crate::http::{
        Addresses, Admission, AnyLimiter, Gate, Part, Permit, Refusal, RequestInfo, RequestOutcome,
        is_preflight, serve_delay,
    };
}

/// What HTTP clients' adapters are made of.
pub mod outbound {
    pub use crate::http::{OutboundCall, OutboundPolicy};
}

/// The process's log lines.
pub mod log {
    pub use crate::runtime::log::{ERROR_PREFIX, Writer, held, hold, next, redirect, warn};
}
