//! All that is specific to the operating system.

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "not_linux.rs")]
mod system;

pub use system::{Signals, become_command, identity, identity_of_input, mode, owner, this_user};
