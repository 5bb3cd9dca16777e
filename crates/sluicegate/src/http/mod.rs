//! What every web framework needs: a key for the client, and a gate that applies a request's limits.
//! [`outbound`] has what every HTTP client needs.

mod applied;
mod check;
mod client;
mod cors;
mod delay;
mod forwarded;
mod gate;
mod outbound;
mod permit;
mod proxies;
mod refusal;
mod request;

pub use client::{Addresses, client_key};
pub use cors::is_preflight;
pub(crate) use delay::Delay;
pub use delay::serve_delay;
pub use gate::{Admission, Gate};
pub use outbound::{OutboundCall, OutboundPolicy};
pub use permit::{Count, Permit, RequestOutcome};
pub use proxies::TrustedProxies;
pub use refusal::Refusal;
pub use request::{AnyLimiter, Part, RequestInfo};
