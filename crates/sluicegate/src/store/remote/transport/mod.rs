//! Getting requests to servers and their answers back, whichever protocol the servers speak.

mod breaker;
mod dispatcher;
mod eviction;
mod late_reply;
mod queue;
mod request;
mod server;
mod server_set;
mod stream;
mod tls;
mod verifier;

pub(super) use self::dispatcher::Dispatcher;
pub use self::eviction::{Eviction, Facts};
pub(crate) use self::queue::MAX_QUEUED;
pub(super) use self::request::{
    Action, Answer, Entry, Progress, Request, Response, Routing, SendError, Time,
};
pub(super) use self::server::{Dial, Greeting, Link, Server};
pub(super) use self::server_set::ServerSet;
pub(in crate::store) use self::server_set::ServerSets;
pub(super) use self::stream::Stream;
pub(super) use self::tls::Tls;
pub(super) use crate::store::url::Address;
