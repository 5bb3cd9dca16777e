//! Layers. Each wraps a backend and is a backend, so it exists once for every store.
//!
//! A call goes through the failure policy, then the local copy, and then reaches the store. A `memory://` store has no
//! local copy, since that would be in the same memory.

mod copy;
mod outage_log;
mod policy;

pub(crate) use self::copy::CopyReader;
pub(super) use self::copy::{LocalCopy, SeenDocument};
pub(super) use self::policy::FailurePolicy;
