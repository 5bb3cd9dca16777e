//! What every web framework needs: a key for the client, and a gate that applies a request's limits.

mod check;
mod client;
mod gate;
mod permit;
mod refusal;
mod request;

pub use client::{TrustedProxies, client_key};
pub use gate::{Admission, Gate};
pub use permit::{Count, Permit, RequestOutcome};
pub use refusal::Refusal;
pub use request::{AnyLimiter, Part, RequestInfo};
