//! Reading a store's URL, and opening the store in the ways that a command needs.

use std::path::PathBuf;
use std::time::Duration;

use crate::model::{Error, OnError};
use crate::store::local::shared::Shared;
use crate::store::url::{Place, Servers, Settings};
use crate::store::{Store, registry};

/// What kind of store a URL names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// One in a process's memory.
    Memory,
    /// A shared file.
    File(PathBuf),
    /// Redis or Valkey.
    Redis,
    /// Memcached.
    Memcached,
}

impl Location {
    /// Whether it has servers.
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Redis | Self::Memcached)
    }
}

/// Reads a URL, and opens nothing.
pub fn locate(url: &str) -> Result<Location, Error> {
    Ok(match Settings::parse(url)?.place {
        Place::Memory { .. } => Location::Memory,
        Place::Shared(file) => Location::File(file.path),
        Place::Remote { servers: Servers::Redis(_), .. } => Location::Redis,
        Place::Remote { servers: Servers::Memcached(_), .. } => Location::Memcached,
    })
}

/// Opens a store, or makes it, with `raise` as the default failure policy. A process that makes one call is gone before
/// a store comes back, so it should say that the store failed.
pub fn open_for_one_call(url: &str) -> Result<Store, Error> {
    let mut settings = Settings::parse_with(url, OnError::Raise)?;
    if let Place::Shared(file) = &mut settings.place {
        file.keeps_size = true;
    }
    registry::open(settings)
}

/// Whether the URL is of the default file, and that would have records if it were made now.
pub fn can_restore(url: &str) -> Result<bool, Error> {
    Ok(matches!(Settings::parse(url)?.place, Place::Shared(file) if Shared::can_restore(&file)))
}

/// Opens a store whose failures are errors, and whose calls stay out of the metrics. It makes its file only if it [`can_restore`] that.
pub fn open_existing(url: &str) -> Result<Store, Error> {
    let mut settings = Settings { on_error: OnError::Raise, keeps_metrics: false, ..Settings::parse(url)? };
    if let Place::Shared(file) = &mut settings.place {
        (file.may_make, file.keeps_size) = (false, true);
    }
    registry::open(settings)
}

/// Opens a store that keeps no local copy, for the benchmark of what that costs.
pub fn open_without_copy(url: &str) -> Result<Store, Error> {
    registry::open(Settings { keeps_copy: false, ..Settings::parse(url)? })
}

/// Opens a store whose calls are not counted, for the benchmark of what that costs.
pub fn open_without_metrics(url: &str) -> Result<Store, Error> {
    registry::open(Settings { keeps_metrics: false, ..Settings::parse(url)? })
}

/// How long a server may be silent, by a URL.
pub fn timeout(url: &str) -> Result<Duration, Error> {
    Ok(Settings::parse(url)?.timeout)
}
