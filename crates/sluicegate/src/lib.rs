//! An exact, fast rate limiter whose limits are shared across threads, processes and languages.
//!
//! ```
//! use sluicegate::{Limiter, Store};
//!
//! let store = Store::open("memory://")?;
//! let api = Limiter::new("api", "2/minute", &store)?;
//!
//! assert!(api.consume("user_123", 1)?.allowed());
//! assert!(api.consume("user_123", 1)?.allowed());
//! assert!(!api.consume("user_123", 1)?.allowed());
//! # Ok::<(), sluicegate::Error>(())
//! ```
//!
//! A [`Limiter`] applies rules to keys, and keeps its counts in a [`Store`]. A refusal is a
//! [`Decision`] like any other; an [`Error`] means bad input or, if you ask for that, a failed store.
//! An [`InFlightLimiter`] caps the work that goes on at once, and gives out [`Lease`]s.

// Each of these uses only those below it.
#[doc(hidden)]
pub mod host;

#[doc(hidden)]
pub mod operator;

mod metrics;

mod http;

mod limiter;

mod store;

mod runtime;

mod model;

mod os;

pub use http::{Count, TrustedProxies, client_key};
pub use limiter::{
    Attempt, InFlightLimiter, Keys, Lease, Limiter, attempt_all, attempt_all_async, consume_all,
    consume_all_async, wait_all, wait_all_async,
};
pub use metrics::metrics;
pub use model::argument::{MAX_WAIT, parse_duration};
pub use model::{
    Decision, Error, ErrorKind, HeaderStyle, MAX_OVERRIDES, NewOverride, OnError, Override, Record, Rule,
    Section, ShadowResult, Stats, Target, Usage,
};
pub use runtime::blocking::set_blocking_hook;
pub use sluicegate_core::{Algorithm, Reason};
pub use store::Store;
