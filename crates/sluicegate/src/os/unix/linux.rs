//! What Linux does differently from macOS.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::atomic::{AtomicPtr, AtomicU8, Ordering};

use memmap2::{Advice, MmapOptions, MmapRaw, RemapOptions};

pub(super) const COARSE_CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC_COARSE;
pub(super) const PTHREAD_CANCEL_DISABLE: c_int = 1;
pub(super) const LEAST_GRANULARITY: u64 = 4 << 10;

/// Whether shared files have their portable form, as on macOS and Windows. Then a descriptor keeps each lock, the default
/// files are in a private folder and outlast a reboot, and no process looks into another.
///
/// Tests choose that form here with `SLUICEGATE_TEST_PORTABLE=1`. Only the first call reads the environment, and that is
/// made by a thread that opens a store.
pub(crate) fn is_portable() -> bool {
    const UNKNOWN: u8 = 2;
    // Not a `OnceLock`, which a child could inherit half set.
    static CHOICE: AtomicU8 = AtomicU8::new(UNKNOWN);
    if CHOICE.load(Ordering::Relaxed) == UNKNOWN {
        let is_set = std::env::var_os("SLUICEGATE_TEST_PORTABLE").is_some_and(|value| value == "1");
        CHOICE.store(is_set.into(), Ordering::Relaxed);
    }
    CHOICE.load(Ordering::Relaxed) == 1
}

/// Some hosts, such as AWS Lambda, have no `/dev/shm`.
pub(super) fn common_folder() -> &'static Path {
    let memory = Path::new("/dev/shm");
    if memory.is_dir() { memory } else { Path::new("/tmp") }
}

/// A page that keeps this `open` of the file, and so its locks. Unlike a descriptor, no child inherits it and no host
/// can close it.
pub(super) fn pin(file: &File) -> io::Result<Option<MmapRaw>> {
    if is_portable() {
        return Ok(None);
    }
    let page = MmapOptions::new().len(1).map_raw_read_only(file)?;
    page.advise(Advice::DontFork)?;
    Ok(Some(page))
}

/// Gives the system call's status.
pub(super) fn punch(file: &File, bytes: Range<u64>) -> c_int {
    let (mode, len) =
        (libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE, bytes.end.saturating_sub(bytes.start));
    // SAFETY: takes only an open descriptor and numbers.
    unsafe { libc::fallocate(file.as_raw_fd(), mode, bytes.start as _, len as _) }
}

/// The kernel moves the pages, and copies none.
///
/// # Safety
///
/// There is no reference to the memory, and it is no file's.
pub(in crate::os) unsafe fn resize(memory: &mut MmapRaw, len: usize) -> io::Result<()> {
    // SAFETY: as the caller promises.
    unsafe { memory.remap(len, RemapOptions::new().may_move(true)) }
}

/// Sets the one exit handler that follows the program's own, which may still be using the library.
pub(crate) fn after_exit_handlers(handler: extern "C" fn()) {
    static HANDLER: AtomicPtr<()> = AtomicPtr::new(std::ptr::null_mut());
    /// The dynamic linker runs these when every `atexit` handler has run.
    #[used]
    #[unsafe(link_section = ".fini_array")]
    static DESTRUCTOR: extern "C" fn() = run;
    extern "C" fn run() {
        // SAFETY: it is null, or the handler.
        let handler: Option<extern "C" fn()> =
            unsafe { std::mem::transmute(HANDLER.load(Ordering::Acquire)) };
        handler.inspect(|handler| handler());
    }
    // A static library's object is linked only if something refers to it.
    std::hint::black_box(&DESTRUCTOR);
    HANDLER.store(handler as *mut (), Ordering::Release);
}
