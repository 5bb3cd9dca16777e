//! Store URLs. No message here quotes a part that could hold a password.

macro_rules! fail {
    ($($message:tt)*) => { return Err($crate::model::Error::config(format!($($message)*))) };
}

mod address;
mod connection_string;
mod local;
mod password;
mod remote;

use std::fmt;
use std::time::Duration;

use sluicegate_core::bounds::SECOND;
use sluicegate_core::{parse_duration, quote};

pub(crate) use self::address::Address;
pub(crate) use self::local::{MAX_SIZE, MIN_SIZE, SharedFile};
pub(crate) use self::remote::{RedisKind, RedisServers, Servers, TlsSettings, User};
use crate::model::identity::Name;
use crate::model::{Error, OnError};

const FORMS: &str = "memory://, shared://, shared:///PATH, redis://HOST or memcached://HOST";
const MAX_URL: usize = 8192;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Settings {
    pub(crate) place: Place,
    pub(crate) timeout: Duration,
    pub(crate) on_error: OnError,
    pub(crate) manual_clock: bool,
    /// In microseconds; 0 for none.
    pub(crate) prefetch: u64,
    /// False only in the benchmark of what the local copy costs.
    pub(crate) keeps_copy: bool,
    /// False only in a benchmark.
    pub(crate) keeps_metrics: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Place {
    /// The name may be empty.
    Memory {
        name: String,
        size: Option<u64>,
    },
    Shared(SharedFile),
    Remote {
        servers: Servers,
        prefix: String,
    },
}

impl Settings {
    /// The same, if it is of a shared file that is there. Opening that then neither makes it nor changes its size.
    pub(crate) fn of_existing_file(mut self) -> Option<Self> {
        let Place::Shared(file) = &mut self.place else { return None };
        (file.may_make, file.keeps_size) = (false, true);
        file.path.exists().then_some(self)
    }

    /// A number that is the same in every process that uses the store, whatever its options. It is stored.
    pub(crate) fn identity(&self) -> u64 {
        Name::digest_of(&match &self.place {
            Place::Remote { prefix, .. } => format!("{} {prefix}", self.place),
            place => place.to_string(),
        })
    }

    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        Self::parse_with(text, OnError::Local)
    }

    /// `on_error` holds unless the URL has its own.
    pub(crate) fn parse_with(text: &str, on_error: OnError) -> Result<Self, Error> {
        if text.len() > MAX_URL {
            fail!("the store URL is {} bytes long, and the most is {MAX_URL}", text.len());
        }
        let text = unquoted(text.trim())?;
        let is_scheme =
            |scheme: &str| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+');
        let Some((scheme, rest)) = text.split_once("://").filter(|(scheme, _)| is_scheme(scheme)) else {
            return match connection_string::to_url(text)? {
                Some(url) => Self::parse_with(&url, on_error),
                None => fail!("{} is not a store URL: write {FORMS}", shown(text)),
            };
        };
        password::check_host_and_path(rest)?;
        let scheme = scheme.to_ascii_lowercase();
        let place = match scheme.as_str() {
            "memory" | "shared" => local::parse(text)?,
            scheme => remote::parse(scheme, rest)?,
        };
        let timeout = Duration::from_millis(250);
        let mut settings = Self {
            place,
            timeout,
            on_error,
            manual_clock: false,
            prefetch: 0,
            keeps_copy: true,
            keeps_metrics: true,
        };
        // In a password or a path, a plus is no space.
        let query = rest.split_once('?').map_or("", |(_, query)| query).replace('+', "%2B");
        let mut seen = Vec::new();
        for (position, (name, value)) in (1..).zip(url::form_urlencoded::parse(query.as_bytes())) {
            let name = name.trim().to_ascii_lowercase();
            if !password::is_option(&name) && (password::is_inside(&name) || password::is_inside(&value)) {
                fail!(
                    "option {position} of the store URL has a password inside it: put & between options, as in ?db=1&password=SECRET"
                );
            }
            match settings.set(&name, &value) {
                // An & in a password would put the rest of it in a part that a message quotes.
                Err(_)
                    if !password::is_option(&name)
                        && !remote::TLS_OPTIONS.contains(&&*name)
                        && name != "protocol"
                        && query.to_ascii_lowercase().contains("password") =>
                {
                    fail!(
                        "option {position} of the store URL is unknown or wrong, and may hold the password: put & between \
                         options, and write %26 for an & in a password"
                    )
                }
                result => result?,
            }
            if seen.iter().any(|(earlier, _)| *earlier == name) {
                fail!("the store option {} is given twice: keep one", quote(&name));
            }
            seen.push((name, value.into_owned()));
        }
        remote::check_tls_options_agree(&seen)?;
        Ok(settings)
    }

    fn set(&mut self, name: &str, untrimmed: &str) -> Result<(), Error> {
        let value = untrimmed.trim();
        match (name, &mut self.place) {
            ("on_error", _) => self.on_error = value.parse()?,
            ("timeout", _) => match parse_duration(value) {
                Ok(micros) => self.timeout = Duration::from_micros(micros),
                Err(error) => fail!("in the store option timeout: {error}"),
            },
            ("clock", _) if value.eq_ignore_ascii_case("manual") => self.manual_clock = true,
            ("clock", _) => fail!("{} is not a clock: write clock=manual, or leave it out", quote(value)),
            ("size", Place::Memory { size, .. } | Place::Shared(SharedFile { size, .. })) => {
                *size = Some(local::size(value)?)
            }
            ("mode", Place::Shared(file)) => file.mode = local::mode(value)?,
            (_, Place::Memory { .. }) => return Err(unknown(name, "size")),
            (_, Place::Shared(_)) => return Err(unknown(name, "size, mode")),
            ("prefix", Place::Remote { prefix, .. }) => *prefix = remote::prefix(value)?,
            ("prefetch", _) => match parse_duration(value) {
                Ok(micros @ ..=SECOND) => self.prefetch = micros,
                Ok(_) => fail!("prefetch is at most 1s, not {}: 20ms suits most servers", quote(value)),
                Err(error) => fail!("in the store option prefetch: {error}"),
            },
            (_, Place::Remote { servers, .. }) => servers.set(name, untrimmed)?,
        }
        Ok(())
    }
}

/// Some readers of `.env` files, such as Docker's, leave the quotes around a value.
fn unquoted(text: &str) -> Result<&str, Error> {
    let Some(mark) = text.chars().next().filter(|mark| matches!(mark, '"' | '\'')) else { return Ok(text) };
    match text[1..].strip_suffix(mark) {
        Some(inner) => Ok(inner.trim()),
        None => fail!("the store URL begins with a quote, and doesn't end with one: leave the quotes out"),
    }
}

/// `own` lists the options that only this kind of store has.
fn unknown(option: &str, own: &str) -> Error {
    Error::config(format!(
        "{} is not an option of this store: write {own}, timeout, on_error or clock",
        quote(option)
    ))
}

/// A bad URL, quoted without whatever may be a password.
fn shown(text: &str) -> String {
    let place = text.split(['?', '&', ',', ';', ' ', '=']).next().unwrap_or(text);
    match text.contains('@') {
        true => quote(&format!("...@{}", place.rsplit_once('@').map_or("...", |(_, host)| host))),
        false => quote(place),
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory { name, .. } => write!(f, "memory://{name}"),
            Self::Shared(file) => write!(f, "shared://{}", local::encoded(&file.path)),
            Self::Remote { servers, .. } => servers.fmt(f),
        }
    }
}
