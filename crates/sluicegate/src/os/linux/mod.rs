//! What a shared file needs. Only Linux has locks that belong to one `open`, and mappings that no child inherits.

mod bus_errors;
pub(crate) mod file;

pub(super) use bus_errors::{Guard, swap_for_zeros};

pub(crate) const HAS_SHARED_FILES: bool = true;

/// The effective user's id.
pub(crate) fn user() -> u32 {
    // SAFETY: takes no arguments and can't fail.
    unsafe { libc::geteuid() }
}
