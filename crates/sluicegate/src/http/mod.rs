//! What every web framework needs: a key for the client, headers for the response, and a gate that uses both.

mod client;
pub(crate) mod gate;
mod headers;
pub(crate) mod pass;
pub(crate) mod refusal;
pub(crate) mod visit;

pub use client::{TrustedProxies, client_key};
pub use headers::HeaderStyle;
pub(crate) use headers::Quotas;
pub use pass::Count;
