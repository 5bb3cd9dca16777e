//! What the `sluicegate` command needs of a store, beyond the public API. Not a stable API.

mod file;
mod opening;
mod overrides;
mod records;
mod servers;

pub use self::file::{audit, check_saving, room_for_keys, save};
pub use self::opening::{
    Location, can_restore, locate, open_existing, open_for_one_call, open_without_copy, timeout,
};
pub use self::overrides::{now, override_of, overrides, rules_for, set_overrides};
pub use self::records::{Entry, block, clear, entries, entry, leases, refund, reset};
pub use self::servers::{Checkup, servers};
pub use crate::store::local::shared::Urgency;
pub use crate::store::remote::{Eviction, ServerHealth};
