//! Time, background tasks, counters and the log. The library needs no async runtime of its caller's.

pub(crate) mod blocking;
pub(crate) mod clock;
pub(crate) mod counters;
pub(crate) mod log;
pub(crate) mod task;
