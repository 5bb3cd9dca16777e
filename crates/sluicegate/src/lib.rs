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

mod argument;
#[doc(hidden)]
pub mod bridge;
mod clock;
mod decision;
mod error;
mod group;
mod http;
mod identity;
mod in_flight;
mod keys;
mod limiter;
mod logbook;
mod os;
mod report;
mod store;
mod task;
mod wait;

pub use argument::MAX_WAIT;
pub use decision::Decision;
pub use error::{Error, ErrorKind};
pub use group::{consume_all, consume_all_async};
pub use http::{Count, HeaderStyle, TrustedProxies, client_key};
pub use in_flight::{InFlightLimiter, Lease};
pub use keys::Keys;
pub use limiter::Limiter;
pub use report::{Record, Rule, Section, Stats, Usage};
pub use sluicegate_core::{Algorithm, Reason};
pub use store::{OnError, Store};
pub use wait::{wait_all, wait_all_async};
