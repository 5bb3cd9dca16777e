//! All that is specific to the operating system.
//!
//! `system` is what every system gives in its own way. `shared_files` is what only Linux gives.

pub(crate) mod countdown;
pub(crate) mod fault;
pub(crate) mod fork;
pub(crate) mod mapping;
pub(crate) mod memory;
pub(crate) mod process;
pub(crate) mod socket;
pub(crate) mod sync;

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "not_linux.rs")]
mod shared_files;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::path::{Path, PathBuf};

pub(crate) use shared_files::{HAS_SHARED_FILES, file, user};
pub use system::Uncancellable;
pub(crate) use system::coarse_millis;

/// The file behind `shared://` for this user.
pub(crate) fn default_shared_path() -> PathBuf {
    default_folder().join(format!("sluicegate-{}", user()))
}

/// The file that holds this user's local copy of other stores.
pub(crate) fn local_copy_path() -> PathBuf {
    default_folder().join(format!("sluicegate-{}-local-copy", user()))
}

/// The file in which this user's processes count their metrics.
pub(crate) fn metrics_path() -> PathBuf {
    default_folder().join(format!("sluicegate-{}-metrics", user()))
}

/// Where this user's files that outlast a reboot go, by the XDG Base Directory Specification.
pub(crate) fn state_folder() -> Option<PathBuf> {
    let given = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    // Under `sudo` it may be another user's, who couldn't use the folders that root made there.
    let is_own = |home: &PathBuf| user() != 0 || home.metadata().is_ok_and(|it| file::owner(&it) == 0);
    let in_home =
        || Some(std::env::home_dir().filter(|home| home.is_absolute() && is_own(home))?.join(".local/state"));
    Some(given.or_else(in_home)?.join("sluicegate"))
}

/// Some hosts, such as AWS Lambda, have no `/dev/shm`. `TMPDIR` has no say, because processes that differ in it must
/// still find one file.
fn default_folder() -> &'static Path {
    let memory = Path::new("/dev/shm");
    if memory.is_dir() { memory } else { Path::new("/tmp") }
}
