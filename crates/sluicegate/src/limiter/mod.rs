//! The two kinds of limiter. Each checks its arguments, and turns its operations into calls on a store.

pub(crate) mod in_flight;
mod overrides;
pub(crate) mod rate;
pub(crate) mod wait;

pub use in_flight::{Acquirer, InFlightLimiter, Lease};
pub use rate::{
    Attempt, Items, Keys, Limiter, Waiter, attempt_all, attempt_all_async, consume_all, consume_all_async,
    wait_all, wait_all_async,
};
pub use wait::Step;
