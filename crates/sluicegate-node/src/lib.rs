//! The addon of Sluicegate's npm package.
//!
//! Only `bindings/node/src` calls it. That checks the types of a user's arguments; their ranges are
//! checked here. Every export catches panics, since one that reached Node would abort it.

mod decide;
mod duration;
mod error;
mod group;
mod http;
mod key;
mod limiter;
mod report;
mod slots;
mod store;
