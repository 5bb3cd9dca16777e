//! The user, and the folders that are that user's.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A user's id.
pub(crate) type User = u32;

/// The effective user.
pub(crate) fn user() -> User {
    // SAFETY: takes no arguments and can't fail.
    unsafe { libc::geteuid() }
}

/// A folder in which every user can make files, and none can remove another's.
pub(in crate::os) fn common_folder() -> &'static Path {
    super::kernel::common_folder()
}

/// The byte of that folder on which each process that has this user's default store holds a shared lock. `None` on a
/// system where an open file can't be deleted, so that nobody needs to know.
pub(crate) fn presence_byte() -> Option<u64> {
    Some(user().into())
}

/// What stands in for `XDG_STATE_HOME`.
pub(in crate::os) fn default_state_folder(_private_folder: &Path) -> Option<PathBuf> {
    // Under `sudo` it may be another user's, who couldn't use the folders that root made there.
    let is_own = |home: &PathBuf| home.is_absolute() && home.metadata().is_ok_and(|it| it.uid() == user());
    std::env::home_dir().filter(is_own).map(|home| home.join(".local/state")).or_else(folder_in_var_tmp)
}

/// For a user with no home of its own, such as `www-data`. `None` under systemd's `PrivateTmp`, whose `/var/tmp` ends with the service.
fn folder_in_var_tmp() -> Option<PathBuf> {
    let mounts = std::fs::read_to_string("/proc/self/mountinfo").unwrap_or_default();
    if mounts.lines().any(|mount| mount.contains("systemd-private-") && mount.contains(" /var/tmp ")) {
        return None;
    }
    let folder = PathBuf::from(format!("/var/tmp/sluicegate-state-{}", user()));
    super::file::create_private_folder(&folder).and_then(|()| check_private(&folder)).ok().map(|()| folder)
}

/// Fails unless it is a real folder of this user's, which no other may enter.
pub(in crate::os) fn check_private(folder: &Path) -> io::Result<()> {
    let found = folder.symlink_metadata()?;
    Err(io::Error::other(match () {
        _ if !found.is_dir() => "it is a link or a file: delete it".to_owned(),
        _ if found.uid() != user() => {
            format!("it belongs to another user, {}: have root delete it", found.uid())
        }
        _ if found.mode() & 0o077 != 0 => {
            "other users may enter it: delete it, or give it mode 700".to_owned()
        }
        _ => return Ok(()),
    }))
}
