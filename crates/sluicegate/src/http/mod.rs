//! What every web framework needs: a key for the client, and a gate that applies a request's limits.
//! [`outbound`] has what every HTTP client needs.

mod check;
mod client;
mod delay;
mod gate;
mod outbound;
mod permit;
mod refusal;
mod request;

pub use client::{TrustedProxies, client_key};
pub(crate) use delay::Delay;
pub use delay::serve_delay;
pub use gate::{Admission, Gate};
pub use outbound::{OutboundCall, OutboundPolicy};
pub use permit::{Count, Permit, RequestOutcome};
pub use refusal::Refusal;
pub use request::{AnyLimiter, Part, RequestInfo};
