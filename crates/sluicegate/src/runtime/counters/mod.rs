//! The counters behind the metrics. They are in a file that all of a user's processes map, and so outlive each process.
//!
//! A **series** is what is counted for one limiter, store or server. Each thread that counts in a series has a **cell** of
//! its own for it, so that counting is a plain load and store. A reader adds the cells up. When a thread or a process
//! ends, another takes over its cells, and goes on from their counts.

mod claims;
mod file;
mod layout;
mod outages;
mod record;
mod refusals;
mod series;
mod thread;
mod totals;

pub(crate) use self::file::location;
pub use self::outages::Outage;
pub(crate) use self::record::{
    LimiterMetrics, Presence, StoreMetrics, WaitTimer, note_server, open_breaker, outages, recent_refusals,
};
pub(crate) use self::series::{Kind, LATENCY_BOUNDS, REASONS, word};
pub(crate) use self::totals::{Total, machine_totals, process_totals, why_private};
