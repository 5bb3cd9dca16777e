//! `memory://` and `shared://` URLs.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use sluicegate_core::quote;
use url::Url;

use super::{Place, shown};
use crate::model::Error;
use crate::os::{defaults, file};

const EXAMPLE: &str = if cfg!(windows) { ", as in shared:///C:/data/limits" } else { "" };
const FORMS: &str = "memory://, memory://NAME, shared:// or shared:///PATH";
/// The range of `size=`.
pub(crate) const MIN_SIZE: u64 = 64 << 10;
pub(crate) const MAX_SIZE: u64 = 64 << 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SharedFile {
    pub(crate) path: PathBuf,
    pub(crate) mode: u32,
    /// The cap that the URL gives.
    pub(crate) size: Option<u64>,
    /// Whether a URL with no cap leaves the file's as it is, even if no other process has the file open.
    pub(crate) keeps_size: bool,
    /// Whether this is the user's default file, in a folder where anyone could have put one first.
    pub(crate) is_default: bool,
    /// Whether to make it if it is missing.
    pub(crate) may_make: bool,
    /// Whether it holds the local copy of other stores, and is not a store itself.
    pub(crate) is_cache: bool,
}

impl SharedFile {
    /// A store's file, with no options.
    pub(crate) fn new(path: PathBuf) -> Self {
        Self {
            path,
            mode: 0o600,
            size: None,
            keeps_size: false,
            is_default: false,
            may_make: true,
            is_cache: false,
        }
    }
}

pub(super) fn parse(text: &str) -> Result<Place, Error> {
    let url = match Url::parse(text) {
        Ok(url) => url,
        Err(error) => fail!("{} is not a store URL ({error}): write {FORMS}", shown(text)),
    };
    let place = if url.scheme() == "memory" { memory(&url) } else { shared(&url) };
    let is_plain = url.username().is_empty() && url.password().is_none() && url.port().is_none();
    match place.filter(|_| is_plain && url.fragment().is_none()) {
        Some(place) => Ok(place),
        None => {
            fail!(
                "{} is not a store URL: write {FORMS}, where PATH is a file's absolute path{EXAMPLE}",
                shown(text)
            )
        }
    }
}

fn memory(url: &Url) -> Option<Place> {
    let name = url.host_str().unwrap_or_default().to_owned();
    matches!(url.path(), "" | "/").then_some(Place::Memory { name, size: None })
}

fn shared(url: &Url) -> Option<Place> {
    let path = match matches!(url.path(), "" | "/") {
        true => defaults::store(),
        false => file::path_from_url(&percent_decode_str(url.path()).decode_utf8().ok()?)?,
    };
    // Logs and `Store::url` name the default file by its path.
    let file = SharedFile { is_default: path == defaults::store(), ..SharedFile::new(path) };
    url.host_str().unwrap_or_default().is_empty().then_some(Place::Shared(file))
}

pub(super) fn size(text: &str) -> Result<u64, Error> {
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '_').unwrap_or(text.len()));
    let unit: Option<u64> = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "b" => Some(1),
        "k" | "kb" | "kib" => Some(1 << 10),
        "m" | "mb" | "mib" => Some(1 << 20),
        "g" | "gb" | "gib" => Some(1 << 30),
        _ => None,
    };
    match unit.and_then(|unit| unit.checked_mul(number.replace('_', "").parse().ok()?)) {
        Some(size @ MIN_SIZE..=MAX_SIZE) => Ok(size),
        _ => fail!(
            "{} is not a size from 64KB to 64GB: write a whole number and a unit, such as size=32MB",
            quote(text)
        ),
    }
}

pub(super) fn mode(text: &str) -> Result<u32, Error> {
    match u32::from_str_radix(text, 8) {
        Ok(mode) if mode <= 0o777 && mode & 0o600 == 0o600 => Ok(mode),
        _ => fail!("{} is not a mode that lets the owner read and write: write one such as 660", quote(text)),
    }
}

/// A path as a URL has it.
pub(super) fn encoded(path: &Path) -> String {
    const RESERVED: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'?').add(b'#');
    utf8_percent_encode(&file::path_in_url(path), RESERVED).collect()
}
