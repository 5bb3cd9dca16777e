//! The addon of Sluicegate's npm package.
//!
//! Only `bindings/node/src` calls it. That checks the types of a user's arguments; their ranges are
//! checked here. Every export catches panics, since one that reached Node would abort it.
//!
//! An export that takes a host is an operation. Its declared result is what `run` in `host.js` finally gives.

mod decide;
mod duration;
mod error;
mod gate;
mod group;
mod host;
mod key;
mod limiter;
mod log;
mod metrics;
mod options;
mod outbound;
mod overrides;
mod reply;
mod resource;
mod slots;
mod store;
mod waker;

/// A remote call is allocated on one thread and freed on another, which is glibc's slowest case.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
