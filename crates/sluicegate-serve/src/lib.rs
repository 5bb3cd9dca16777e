//! The server behind `sluicegate serve`. `docs/reference/serve.md` is its manual. This crate is not a stable API.

// Each of these uses only those below it.
mod server;

mod connection;

mod reload;

mod grpc;
mod http;

mod api;
mod envoy;
mod forward_auth;

mod state;

mod access;
mod config;
mod handles;
mod metrics;
mod problem;

mod files;
mod matching;
mod os;

mod settings;

mod error;

pub use self::config::Config;
pub use self::envoy::proto;
pub use self::error::Error;
pub use self::files::File;
pub use self::matching::{PathPattern, RequestPath};
pub use self::server::{Server, check};
pub use self::settings::{Address, Log, Permission, Protocol, Settings, Tls, Token};
