//! What a limit means: rule text, the algorithms and the record that holds their state.
//!
//! This crate is handed the time and a record, and has no clock, I/O or locks. Its API is not
//! stable: depend on `sluicegate` instead. Times are Unix microseconds, and durations microseconds.

#![forbid(unsafe_code)]

mod algorithm;
mod at_once;
pub mod backlog;
pub mod bounds;
mod calendar;
pub mod decide;
pub mod edit;
pub mod group;
pub mod lease;
mod outcome;
mod parse;
pub mod record;
pub mod report;
mod rule;
pub mod twin;
mod worst;

pub use at_once::AtOnce;
pub use outcome::{Ask, Mode, Outcome, Reason};
pub use parse::{ParseError, parse_duration, parse_rules, quote};
pub use rule::{Algorithm, Rule};
pub use worst::Worst;
