//! Opening the metrics file, and noticing when it has been deleted or cut short.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::layout::{Layout, MAX_TOKEN};
use crate::os::fault::{FAULTED, FaultFlag};
use crate::os::file::{self, FileId};
use crate::os::lock::{self, Lock};
use crate::os::mapping::Mapping;
use crate::os::{self, User, coarse_millis, defaults};

/// The last byte is the version.
const MAGIC: u64 = u64::from_le_bytes(*b"SLUICEM1");
const SIZE: usize = size_of::<Layout>();
const CHECK_EVERY_MILLIS: u64 = 1000;

/// Where the counters are to be kept.
#[derive(Clone)]
pub(crate) enum Location {
    Default,
    Named(PathBuf),
    /// In the process's own memory.
    Off,
}

/// As `SLUICEGATE_METRICS` says.
pub(crate) fn location() -> Location {
    let value = std::env::var_os("SLUICEGATE_METRICS").unwrap_or_default();
    match value.to_str().map(str::trim) {
        Some("") => Location::Default,
        Some(text) if text.eq_ignore_ascii_case("off") => Location::Off,
        text => Location::Named(text.map_or_else(|| value.clone().into(), PathBuf::from)),
    }
}

impl Location {
    pub(crate) fn path(&self) -> Option<PathBuf> {
        match self {
            Self::Default => Some(defaults::metrics()),
            Self::Named(path) => Some(path.clone()),
            Self::Off => None,
        }
    }
}

/// One process's mapping of the counters. It is never dropped, since any thread may still count in it.
pub(super) struct CounterFile {
    mapping: Mapping,
    /// Stands for the process. In a shared file it keeps the byte at this offset locked for as long as it lives.
    pub(super) token: u64,
    /// `None` for counters in the process's own memory.
    shared: Option<Shared>,
    next_check: AtomicU64,
    is_retired: AtomicBool,
}

struct Shared {
    path: PathBuf,
    id: FileId,
    /// The user who opened it, if another would open another file.
    user: Option<User>,
    fault: FaultFlag,
    lock: Lock,
}

impl CounterFile {
    /// Called inside the fork gate, so that no child inherits the token's lock.
    pub(super) fn open(path: &Path, is_default: bool) -> io::Result<Self> {
        if !path.is_absolute() {
            return Err(io::Error::other("SLUICEGATE_METRICS must be an absolute path, or off"));
        }
        is_default.then(|| defaults::prepare_folder(true)).transpose()?;
        let file = file::open_or_create(path, 0o600)?;
        prepare(&file, is_default)?;
        let (id, fault, user) = (file::status(&file)?.id, FaultFlag::default(), is_default.then(os::user));
        let lock = Lock::on_any(file::open_again(path, id)?, 1..MAX_TOKEN)?;
        let mapping = Mapping::shared(&file, SIZE, &fault)?;
        Ok(Self::new(mapping, lock.byte(), Some(Shared { path: path.into(), id, user, fault, lock })))
    }

    pub(super) fn private() -> io::Result<Self> {
        Ok(Self::new(Mapping::private(SIZE)?, 1, None))
    }

    fn new(mapping: Mapping, token: u64, shared: Option<Shared>) -> Self {
        Self { mapping, token, shared, next_check: 0.into(), is_retired: false.into() }
    }

    #[inline]
    pub(super) fn layout(&self) -> &Layout {
        // SAFETY: the mapping is that long and aligned to a page, and a Layout is only atomics, for which any bytes are valid.
        unsafe { &*self.mapping.start().cast() }
    }

    /// Whether it is time to look for another file. Each check is due for only one caller.
    pub(super) fn is_due(&self) -> bool {
        let now = coarse_millis();
        let later = |next| (now >= next).then_some(now + CHECK_EVERY_MILLIS);
        self.is_retired.load(Relaxed)
            || self.next_check.fetch_update(Relaxed, Relaxed, later).is_ok() && !self.is_current()
    }

    /// Whether other processes count in it too. This allocates nothing.
    pub(super) fn is_current(&self) -> bool {
        self.shared.as_ref().is_some_and(|shared| {
            // After a chroot or a change of user, the path may be out of sight though the file is there.
            let is_there = file::status_at(&shared.path).map_or_else(
                |error| error.kind() != io::ErrorKind::NotFound,
                |found| found.id == shared.id && found.len == SIZE as u64,
            );
            is_there
                && shared.lock.is_held()
                && !self.has_faulted()
                && shared.user.is_none_or(|user| user == os::user())
        })
    }

    /// Whether its file was cut short, or its file system had no room for a page.
    pub(super) fn has_faulted(&self) -> bool {
        self.shared.as_ref().is_some_and(|shared| shared.fault.load(Relaxed) == FAULTED)
    }

    /// Tells the threads that count in it to move on.
    pub(super) fn retire(&self) {
        self.is_retired.store(true, Relaxed);
    }

    /// Says whether a token's process is alive. Where that can't be found out, it is taken to be.
    pub(super) fn liveness(&self) -> impl Fn(u64) -> bool {
        let file = self.shared.as_ref().and_then(|shared| file::open_again(&shared.path, shared.id).ok());
        move |token| file.as_ref().is_none_or(|file| lock::is_locked(file, token).unwrap_or(true))
    }
}

/// Makes a new or emptied file ready, and refuses any that is not a metrics file. Processes may do this at the same time.
fn prepare(file: &File, is_default: bool) -> io::Result<()> {
    let (mut magic, found) = ([0; 8], file::status(file)?);
    if !found.is_regular || is_default && file::other_owner(file)?.is_some() {
        return Err(io::Error::other("it is not a regular file of this user's"));
    }
    if file::max_len() < SIZE as u64 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    if file::read_at(file, &mut magic, 0)? == 0 {
        file::write_at(file, &MAGIC.to_le_bytes(), 0)?;
    } else if u64::from_le_bytes(magic) != MAGIC {
        return Err(io::Error::other(
            "it is not a metrics file of this release, so delete it or give another path",
        ));
    }
    if found.len == SIZE as u64 { Ok(()) } else { file.set_len(SIZE as u64) }
}
