//! What the `sluicegate` command needs of a store, beyond the public API. Not a stable API.

mod entry;
mod file;
mod listing;
mod metrics;
mod opening;
mod overrides;
mod records;
mod servers;

pub use self::entry::{Count, Entry};
pub use self::file::{audit, check_default_folder, check_saving, fullness, save};
pub use self::listing::{each_entry, entry, entry_in_copy, try_listing};
pub use self::metrics::{check_metrics_file, metrics_file, outages};
pub use self::opening::{
    Location, can_restore, locate, open_existing, open_for_one_call, open_without_copy, open_without_metrics,
    timeout,
};
pub use self::overrides::{now, overrides, rules_for, set_overrides};
pub use self::records::{block, clear, refund, reset};
pub use self::servers::{Checkup, send_backlogs, servers};
pub use crate::metrics::metrics_with_servers;
pub use crate::runtime::counters::Outage;
pub use crate::store::local::shared::Urgency;
pub use crate::store::remote::{Eviction, ServerHealth};
