//! Who is alive: locks on single bytes of a file, which the system drops when their process dies.
//!
//! A lock belongs to one `open` of the file, so threads and stores in one process see each other's. The byte may lie far
//! beyond the file's end, and locking it stops nobody from reading or writing.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::time::Duration;

use super::system::lock::{Keeper, has_any};
pub(crate) use super::system::lock::{is_keeper, lock_shared, try_lock, unlock};

/// On Windows, a process that looks at some bytes has them locked for a moment. This many attempts outlast that.
const ATTEMPTS: u32 = 1000;
const PAUSE: Duration = Duration::from_micros(200);

/// A byte that stays locked for as long as this value and its process live. A forked child doesn't have the lock.
///
/// It is made inside the fork gate, from an `open` of the file that nothing else uses.
pub(crate) struct Lock {
    byte: u64,
    keeper: Keeper,
}

impl Lock {
    /// `None` if another has the byte.
    pub(crate) fn on(file: File, byte: u64) -> io::Result<Option<Self>> {
        try_lock(&file, byte)?.then(|| Ok(Self { byte, keeper: Keeper::new(file)? })).transpose()
    }

    /// Locks a random one of some bytes.
    pub(crate) fn on_any(file: File, bytes: Range<u64>) -> io::Result<Self> {
        for _ in 0..ATTEMPTS {
            let byte = bytes.start + getrandom::u64()? % (bytes.end - bytes.start);
            if try_lock(&file, byte)? {
                return Ok(Self { byte, keeper: Keeper::new(file)? });
            }
            std::thread::sleep(PAUSE);
        }
        Err(io::Error::other("another program has it locked"))
    }

    pub(crate) fn byte(&self) -> u64 {
        self.byte
    }

    /// False in a forked child, and if the host has closed a descriptor that kept the lock. This allocates nothing.
    pub(crate) fn is_held(&self) -> bool {
        self.keeper.is_intact()
    }
}

/// Whether another `open` of the file has the byte locked.
pub(crate) fn is_locked(file: &File, byte: u64) -> io::Result<bool> {
    has_locks(file, byte..byte + 1)
}

/// Whether another `open` of the file has any of these bytes locked.
pub(crate) fn has_locks(file: &File, bytes: Range<u64>) -> io::Result<bool> {
    Ok(!bytes.is_empty() && has_any(file, bytes)?)
}
