//! The addon of Sluicegate's npm package.
//!
//! Only `bindings/node/src` calls it. That checks the types of a user's arguments; their ranges are
//! checked here. Every export catches panics, since one that reached Node would abort it.

mod bell;
mod claim;
mod decide;
mod duration;
mod error;
mod gate;
mod group;
mod http;
mod in_flight;
mod key;
mod keys;
mod lease;
mod ledger;
mod limiter;
mod locker;
mod logbook;
mod mailbox;
mod report;
mod slots;
mod store;
mod wait;

/// A remote call is allocated on one thread and freed on another, which is glibc's slowest case.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
