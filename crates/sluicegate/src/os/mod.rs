//! All that is specific to the operating system.
//!
//! The modules here are the interface. `system` is what each family of systems does behind it, with the same names in
//! `unix/` and `windows/`.

pub(crate) mod countdown;
pub(crate) mod defaults;
pub(crate) mod fault;
pub(crate) mod file;
pub(crate) mod fork;
pub(crate) mod lock;
pub(crate) mod mapping;
pub(crate) mod memory;
pub(crate) mod process;
pub(crate) mod socket;
pub(crate) mod sync;

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
compile_error!(
    "Sluicegate runs on Linux, macOS and Windows: it needs file locks that belong to one `open` of a file"
);

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

pub use system::Uncancellable;
pub(crate) use system::user::{User, user};
pub(crate) use system::{coarse_millis, is_portable};
