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
    let is_own = |home: &PathBuf| user() != 0 || home.metadata().is_ok_and(|it| it.uid() == 0);
    Some(std::env::home_dir().filter(|home| home.is_absolute() && is_own(home))?.join(".local/state"))
}

/// Fails unless it is a real folder of this user's, which no other may enter.
pub(in crate::os) fn check_private(folder: &Path) -> io::Result<()> {
    let found = folder.symlink_metadata()?;
    Err(io::Error::other(match () {
        _ if !found.is_dir() => "it is a link or a file: delete it".to_owned(),
        _ if found.uid() != user() => format!("it belongs to another user, {}: delete it", found.uid()),
        _ if found.mode() & 0o077 != 0 => {
            "other users may enter it: delete it, or give it mode 700".to_owned()
        }
        _ => return Ok(()),
    }))
}
