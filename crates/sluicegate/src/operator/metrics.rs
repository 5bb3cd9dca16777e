//! The metrics file, and the outages that it remembers.

use std::path::PathBuf;

use crate::model::Error;
use crate::runtime::counters::{self, Outage};
use crate::store::url::Settings;

/// Where this user's processes count their metrics. `None` if each keeps its own.
pub fn metrics_file() -> Option<PathBuf> {
    counters::location().path()
}

/// Why this process can't count in that file, if it can't. This makes the file.
pub fn check_metrics_file() -> Option<String> {
    counters::why_private()
}

/// The latest outages on this machine of the store that a URL names, newest first.
pub fn outages(url: &str) -> Result<Vec<Outage>, Error> {
    Ok(counters::outages(Settings::parse(url)?.identity()))
}
