//! All that is specific to the operating system.

pub(crate) mod file;
pub(crate) mod fork;
pub(crate) mod mapping;
pub(crate) mod process;
pub(crate) mod socket;

/// Milliseconds on a monotonic clock that is very cheap to read, and a few of them coarse.
#[inline]
pub(crate) fn coarse_millis() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live timespec.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC_COARSE, &mut time) };
    time.tv_sec as u64 * 1000 + time.tv_nsec as u64 / 1_000_000
}

/// The effective user's id.
pub(crate) fn user() -> u32 {
    // SAFETY: takes no arguments and can't fail.
    unsafe { libc::geteuid() }
}

/// The file behind `shared://` for this user.
pub(crate) fn default_shared_path() -> std::path::PathBuf {
    format!("/dev/shm/sluicegate-{}", user()).into()
}
