//! Units of time, and the ranges within which all arithmetic is exact.

/// One millisecond.
pub const MILLISECOND: u64 = 1_000;
/// One second.
pub const SECOND: u64 = 1_000 * MILLISECOND;
pub(crate) const MINUTE: u64 = 60 * SECOND;
pub(crate) const HOUR: u64 = 60 * MINUTE;
pub(crate) const DAY: u64 = 24 * HOUR;
pub(crate) const WEEK: u64 = 7 * DAY;
pub(crate) const MONTH: u64 = 30 * DAY;
pub(crate) const YEAR: u64 = 365 * DAY;

/// The largest count, capacity or cost.
pub const MAX_COUNT: u64 = 1_000_000_000_000;
/// The longest period, block or wait.
pub const MAX_DURATION: u64 = 366 * DAY;
/// The start of the year 2200. Every expiry then stays below 2^53, which a double holds exactly.
pub const MAX_TIME: u64 = 7_258_118_400 * SECOND;
/// The most rules in one limiter.
pub const MAX_RULES: usize = 16;
/// The most records in one all-or-nothing call.
pub const MAX_ITEMS: usize = 16;
/// The largest in-flight limit.
pub const MAX_LEASES: u64 = 10_000;

pub(crate) const MAX_TEXT: usize = 4096;
pub(crate) const MAX_ALIAS: usize = 128;
pub(crate) const MAX_SECTIONS: usize = 32;
/// Usage stops growing at this amount, however much more is charged.
pub(crate) const MAX_USAGE: u64 = 1_000_000_000_000_000;
pub(crate) const MAX_REFILL: u64 = 3_650 * DAY;
/// A bucket's level is capped at the amount that drains in this time.
pub(crate) const MAX_DEBT: u64 = 7_300 * DAY;
