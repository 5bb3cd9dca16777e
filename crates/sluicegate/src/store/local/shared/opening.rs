//! Why a file can't be opened, and waiting until it can: outside the fork gate, which every other shared store needs.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use super::header::VERSION;
use crate::model::Error;
use crate::runtime::blocking;

/// Why an attempt to open a file failed.
pub(in crate::store) enum Unopened {
    /// Another process or thread is in the way, and may soon not be.
    NotYet(Error),
    /// The same, and the other was seen at work a moment ago. That is waited for without a time-out, since a call that
    /// went on without the file's records would know no count and no block.
    InProgress(Error),
    /// The file system is full.
    NoRoom(Error),
    Failed(Error),
}

impl From<Error> for Unopened {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Unopened> for Error {
    fn from(
        (Unopened::NotYet(error)
        | Unopened::InProgress(error)
        | Unopened::NoRoom(error)
        | Unopened::Failed(error)): Unopened,
    ) -> Self {
        error
    }
}

pub(in crate::store) fn with_retries<T>(
    timeout: Duration,
    mut attempt: impl FnMut() -> Result<T, Unopened>,
) -> Result<T, Unopened> {
    let mut start = Instant::now();
    loop {
        match attempt() {
            Err(Unopened::InProgress(_)) => start = Instant::now(),
            Err(Unopened::NotYet(_)) if start.elapsed() <= timeout => {}
            result => return result,
        }
        blocking::sleep(Duration::from_millis(1));
    }
}

/// Why a file can't be used.
pub(super) enum Unusable {
    Io(io::Error),
    BeingMade {
        is_in_progress: bool,
    },
    Foreign,
    LaterVersion(u64),
    /// Only an application may take a file from the older processes that are using it.
    InOlderHands,
    /// A cache's file, which has been deleted so that the next attempt makes it afresh.
    Discarded,
}

impl From<io::Error> for Unusable {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl Unusable {
    pub(super) fn at(self, path: &Path) -> Unopened {
        let cannot =
            |why: &dyn std::fmt::Display| Error::store(format!("can't use the shared file {path:?}: {why}"));
        let being_made = || cannot(&"another process is still making it, and may be stopped");
        match self {
            Self::BeingMade { is_in_progress: true } => Unopened::InProgress(being_made()),
            Self::BeingMade { is_in_progress: false } => Unopened::NotYet(being_made()),
            Self::Discarded => Unopened::NotYet(cannot(&"it is damaged")),
            Self::Io(error) if error.kind() == io::ErrorKind::StorageFull => Unopened::NoRoom(Error::store(
                format!("there is no room for the shared file {path:?}: free some, or give another path"),
            )),
            Self::Io(error) => Unopened::Failed(cannot(&error)),
            Self::Foreign => Unopened::Failed(Error::config(format!(
                "{path:?} is not a Sluicegate file, so it is left alone: give another path"
            ))),
            Self::LaterVersion(version) => Unopened::Failed(Error::config(format!(
                "{path:?} has format version {version}, and this release reads up to version {VERSION}: upgrade, or give another path"
            ))),
            Self::InOlderHands => Unopened::Failed(Error::config(format!(
                "{path:?} is in use by an older release, which can't read this release's format: upgrade the application first"
            ))),
        }
    }
}
