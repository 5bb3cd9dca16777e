//! Sluicegate's rate and in-flight limits as a tower layer, for any service that takes an [`http::Request`].
//!
//! ```
//! use axum::{Router, routing::get};
//! use sluicegate::{Limiter, Store};
//! use sluicegate_tower::RateLimitLayer;
//!
//! let api = Limiter::new("api", "100/minute", &Store::open("memory://")?)?;
//! let app: Router = Router::new().route("/", get(|| async { "hello" })).layer(RateLimitLayer::new(api));
//! # Ok::<(), sluicegate::Error>(())
//! ```
//!
//! With the `axum` feature, the layer finds the client's address in `ConnectInfo`, so serve the router with
//! `into_make_service_with_connect_info::<SocketAddr>()`. Elsewhere, tell it how with [`RateLimitLayer::peer`].
//! A served request has the [`Decision`](sluicegate::Decision) among its extensions and, if it has met limits in
//! shadow mode, a `Vec` of their [`ShadowResult`](sluicegate::ShadowResult)s.
//!
//! [`ClientRateLimitLayer`] is for the other side: it keeps a client within the limits of the API that it calls.

#![forbid(unsafe_code)]

mod attempt;
mod body;
mod client;
mod headers;
mod layer;
mod limit;
mod refusal;
mod service;

pub use attempt::Attempt;
pub use body::ResponseBody;
pub use client::{ByCloning, ClientRateLimit, ClientRateLimitLayer, CopyBody, LimitExceeded};
pub use layer::RateLimitLayer;
pub use limit::Limit;
pub use refusal::Refusal;
pub use service::RateLimit;
