//! All that is specific to the operating system.

#[cfg_attr(target_os = "linux", path = "linux_child.rs")]
#[cfg_attr(not(target_os = "linux"), path = "plain_child.rs")]
mod child;
mod identity;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
#[cfg(not(target_os = "linux"))]
#[cfg_attr(unix, path = "macos_tether.rs")]
#[cfg_attr(windows, path = "windows_tether.rs")]
mod tether;

pub use child::Signals;
pub use identity::{identity, identity_of_input};
pub use system::{become_command, mode, owner, this_user};
