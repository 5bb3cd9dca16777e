//! Where a user's default files are.
//!
//! No environment variable moves the shared ones, because processes that differ in it must still find the same files.

use std::io;
use std::path::{Path, PathBuf};

pub(crate) use super::system::user::presence_byte;
use super::system::user::{check_private, common_folder, default_state_folder, user};
use super::{file, is_portable};

/// The file behind `shared://`.
pub(crate) fn store() -> PathBuf {
    path_of("store", "")
}

/// The file that holds the local copy of other stores.
pub(crate) fn local_copy() -> PathBuf {
    path_of("local-copy", "-local-copy")
}

/// The file in which processes count their metrics.
pub(crate) fn metrics() -> PathBuf {
    path_of("metrics", "-metrics")
}

/// The file that keeps the default store's long-lived records, by the XDG Base Directory Specification.
pub(crate) fn saved_records() -> Option<PathBuf> {
    let given = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let folder = given.or_else(|| default_state_folder(&private_folder()))?;
    Some(folder.join("sluicegate").join(format!("shared-{}", user())))
}

/// The folder, shared by all users, that has the default files or their private folder.
pub(crate) fn outer_folder() -> &'static Path {
    common_folder()
}

/// Called before a default file is opened. Where those have a private folder, this refuses one that another user could
/// have put there or could write to.
pub(crate) fn prepare_folder(may_make: bool) -> io::Result<()> {
    if !is_portable() {
        return Ok(());
    }
    let folder = private_folder();
    let check = || match check_private(&folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && may_make => {
            file::create_private_folder(&folder).and_then(|()| check_private(&folder))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    };
    check().map_err(|error| {
        io::Error::new(error.kind(), format!("its folder {folder:?} can't be used ({error})"))
    })
}

fn path_of(name: &str, suffix: &str) -> PathBuf {
    match is_portable() {
        true => private_folder().join(name),
        false => common_folder().join(format!("sluicegate-{}{suffix}", user())),
    }
}

fn private_folder() -> PathBuf {
    common_folder().join(format!("sluicegate-user-{}", user()))
}
