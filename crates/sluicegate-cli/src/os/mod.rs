//! All that is specific to the operating system.

mod identity;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "not_linux.rs")]
mod system;

pub use identity::{identity, identity_of_input};
pub use system::{Signals, become_command, mode, owner, this_user};
