//! What every web framework needs: a key for the client, and headers for the response.

mod client;
mod headers;

pub use client::{TrustedProxies, client_key};
pub use headers::HeaderStyle;
pub(crate) use headers::Quotas;
