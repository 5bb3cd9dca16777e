//! What a limit means: rule text, the algorithms and the record that holds their state.
//!
//! This crate is handed the time and a record, and has no clock, I/O or locks. Its API is not
//! stable: depend on `sluicegate` instead. Times are Unix microseconds, and durations microseconds.

#![forbid(unsafe_code)]

mod algorithm;
mod arithmetic;
pub mod backlog;
mod blocking;
pub mod bounds;
mod calendar;
pub mod decide;
pub mod document;
pub mod edit;
mod fast_path;
pub mod group;
mod larger;
pub mod lease;
mod margin;
mod outcome;
mod parse;
pub mod record;
pub mod report;
mod rule;
pub mod script_args;
mod shape;
pub mod waiting;
mod worst;

pub use fast_path::{FastCall, FastPathRules, run_fast};
pub use larger::larger_of;
pub use margin::{rule_as_written, with_margin};
pub use outcome::{Ask, Mode, Outcome, Reason};
pub use parse::{ParseError, parse_duration, parse_rules, quote};
pub use rule::{Algorithm, Rule};
pub use shape::Shape;
pub use worst::Worst;
