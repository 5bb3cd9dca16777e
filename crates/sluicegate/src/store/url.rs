//! Store URLs. No message here quotes a part that could hold a password.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use sluicegate_core::{parse_duration, quote};
use url::Url;

use super::OnError;
use super::table::{MAX_SIZE, MIN_SIZE};
use crate::{Error, os};

const FORMS: &str = "memory://, memory://NAME, shared:// or shared:///PATH";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Settings {
    pub(super) place: Place,
    pub(super) size: u64,
    pub(super) timeout: Duration,
    pub(super) on_error: OnError,
    pub(super) manual_clock: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// The name may be empty.
    Memory(String),
    Shared(SharedFile),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct SharedFile {
    pub(super) path: PathBuf,
    pub(super) mode: u32,
    /// Whether this is the user's default file, in a folder where anyone could have put one first.
    pub(super) is_default: bool,
}

macro_rules! fail {
    ($($message:tt)*) => { return Err(Error::config(format!($($message)*))) };
}

impl Settings {
    pub(super) fn parse(text: &str) -> Result<Self, Error> {
        let shown = || match text.rsplit_once('@') {
            Some((_, place)) => quote(&format!("...@{}", place.split('?').next().unwrap_or(place))),
            None => quote(text.split('?').next().unwrap_or(text)),
        };
        let url = match Url::parse(text.trim()) {
            Ok(url) if url.has_authority() => url,
            Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
                fail!("{} is not a store URL: write {FORMS}", shown())
            }
            Err(error) => fail!("{} is not a store URL ({error}): write {FORMS}", shown()),
        };
        let (place, size) = match url.scheme() {
            "memory" => (memory(&url), 256 << 20),
            "shared" => (shared(&url), 32 << 20),
            scheme => fail!("{} is not a kind of store: write {FORMS}", quote(scheme)),
        };
        let is_plain = url.username().is_empty() && url.password().is_none() && url.port().is_none();
        let Some(place) = place.filter(|_| is_plain && url.fragment().is_none()) else {
            fail!("{} is not a store URL: write {FORMS}, where PATH is a file's absolute path", shown());
        };

        let timeout = Duration::from_millis(250);
        let mut settings = Self { place, size, timeout, on_error: OnError::Local, manual_clock: false };
        let mut seen = Vec::new();
        for (name, value) in url.query_pairs() {
            let name = name.trim().to_ascii_lowercase();
            settings.set(&name, value.trim())?;
            if seen.contains(&name) {
                fail!("the store option {} is given twice: keep one", quote(&name));
            }
            seen.push(name);
        }
        Ok(settings)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), Error> {
        match (name, &mut self.place) {
            ("size", _) => self.size = size(value)?,
            ("on_error", _) => self.on_error = value.parse()?,
            ("timeout", _) => match parse_duration(value) {
                Ok(micros) => self.timeout = Duration::from_micros(micros),
                Err(error) => fail!("in the store option timeout: {error}"),
            },
            ("clock", _) if value.eq_ignore_ascii_case("manual") => self.manual_clock = true,
            ("clock", _) => fail!("{} is not a clock: write clock=manual, or leave it out", quote(value)),
            ("mode", Place::Shared(file)) => match u32::from_str_radix(value, 8) {
                Ok(mode) if mode <= 0o777 && mode & 0o600 == 0o600 => file.mode = mode,
                _ => fail!(
                    "{} is not a mode that lets the owner read and write: write one such as 660",
                    quote(value)
                ),
            },
            (_, place) => {
                let mode = if matches!(place, Place::Shared(_)) { "mode, " } else { "" };
                fail!(
                    "{} is not an option of this store: write size, {mode}timeout, on_error or clock",
                    quote(name)
                );
            }
        }
        Ok(())
    }
}

fn memory(url: &Url) -> Option<Place> {
    matches!(url.path(), "" | "/").then(|| Place::Memory(url.host_str().unwrap_or_default().to_owned()))
}

fn shared(url: &Url) -> Option<Place> {
    let is_default = matches!(url.path(), "" | "/");
    let path = match is_default {
        true => os::default_shared_path(),
        false => percent_decode_str(url.path()).decode_utf8().ok()?.into_owned().into(),
    };
    url.host_str().unwrap_or_default().is_empty().then_some(Place::Shared(SharedFile {
        path,
        mode: 0o600,
        is_default,
    }))
}

fn size(text: &str) -> Result<u64, Error> {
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

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const RESERVED: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'?').add(b'#');
        match self {
            Self::Memory(name) => write!(f, "memory://{name}"),
            Self::Shared(file) => {
                write!(f, "shared://{}", utf8_percent_encode(&file.path.to_string_lossy(), RESERVED))
            }
        }
    }
}
