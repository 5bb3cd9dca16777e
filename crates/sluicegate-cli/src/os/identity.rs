//! What is the same for every name of one file. The standard library has that only on Unix.

use std::fs::Metadata;

#[cfg(unix)]
pub fn identity(file: &Metadata) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    Some((file.dev(), file.ino()))
}

#[cfg(unix)]
pub fn identity_of_input() -> Option<(u64, u64)> {
    use std::os::fd::AsFd;
    identity(&std::fs::File::from(std::io::stdin().as_fd().try_clone_to_owned().ok()?).metadata().ok()?)
}

#[cfg(not(unix))]
pub fn identity(_: &Metadata) -> Option<(u64, u64)> {
    None
}

#[cfg(not(unix))]
pub fn identity_of_input() -> Option<(u64, u64)> {
    None
}
