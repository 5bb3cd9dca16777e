//! Overrides as callers give and see them.

use std::fmt;
use std::time::Duration;

use sluicegate_core::quote;

use super::Error;

/// The most overrides that one store holds.
pub const MAX_OVERRIDES: usize = 200_000;

/// Which of a limiter's keys an override is for. Where several match a key, the first of these kinds wins.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Target {
    /// This key alone. It is never read as a pattern.
    Key(Vec<u8>),
    /// The keys that are addresses in this network, such as `10.0.0.0/8`. The smallest network wins.
    Network(String),
    /// The keys that begin with this. The longest prefix wins.
    Prefix(Vec<u8>),
    /// Every key.
    All,
}

impl Target {
    /// [`Target::Key`].
    pub fn key(key: impl AsRef<[u8]>) -> Self {
        Self::Key(key.as_ref().into())
    }

    /// [`Target::Network`].
    pub fn network(network: impl ToString) -> Self {
        Self::Network(network.to_string())
    }

    /// [`Target::Prefix`].
    pub fn prefix(prefix: impl AsRef<[u8]>) -> Self {
        Self::Prefix(prefix.as_ref().into())
    }

    /// From the name of a [`kind`](Self::kind) and a [`pattern`](Self::pattern).
    pub fn from_parts(kind: &str, pattern: &[u8]) -> Result<Self, Error> {
        super::identity::check_key_length(pattern.len())?;
        match kind {
            "key" => Ok(Self::key(pattern)),
            "network" => Ok(Self::network(String::from_utf8_lossy(pattern))),
            "prefix" => Ok(Self::prefix(pattern)),
            "all" => Ok(Self::All),
            _ => Err(Error::config(format!(
                "{} is not a kind of override: write key, network, prefix or all",
                quote(kind)
            ))),
        }
    }

    /// The name that every language uses: `key`, `network`, `prefix` or `all`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Key(_) => "key",
            Self::Network(_) => "network",
            Self::Prefix(_) => "prefix",
            Self::All => "all",
        }
    }

    /// The key, the network or the prefix. It is empty for [`Target::All`].
    pub fn pattern(&self) -> &[u8] {
        match self {
            Self::Key(bytes) | Self::Prefix(bytes) => bytes,
            Self::Network(text) => text.as_bytes(),
            Self::All => &[],
        }
    }
}

/// An override to set: which keys, and the limit that they get.
///
/// ```
/// # use std::time::Duration;
/// # use sluicegate::{Limiter, NewOverride, Store, Target};
/// let api = Limiter::new("api", "100/minute", &Store::open("memory://")?)?;
///
/// let launch = NewOverride::new(Target::key("acme"), "500/minute");
/// api.set_override(launch.lasting(Duration::from_secs(6 * 3600)).with_note("launch day"))?;
/// assert_eq!(api.consume("acme", 1)?.limit(), 500);
/// assert_eq!(api.consume("globex", 1)?.limit(), 100);
/// # Ok::<(), sluicegate::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "an override has no effect until it is set"]
pub struct NewOverride {
    pub(crate) target: Target,
    pub(crate) limit: String,
    pub(crate) duration: Option<Duration>,
    pub(crate) note: String,
}

impl NewOverride {
    /// `limit` is rule text for a rate limiter, and a number of slots for an in-flight limiter. Both take `unlimited`.
    pub fn new(target: Target, limit: impl fmt::Display) -> Self {
        Self { target, limit: limit.to_string(), duration: None, note: String::new() }
    }

    /// Has it end by itself, after 1 ms to 366 days. Otherwise it lasts until it is removed.
    pub fn lasting(self, duration: Duration) -> Self {
        Self { duration: Some(duration), ..self }
    }

    /// Says why, in up to 256 bytes, for whoever lists the overrides.
    pub fn with_note(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }
}

/// An override that a store holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Override {
    /// The limiter's name.
    pub name: String,
    /// Whether that is an in-flight limiter.
    pub in_flight: bool,
    /// Which keys it is for. A key of more than 256 bytes is in the form that listings give.
    pub target: Target,
    /// The rule text or, for an in-flight limiter, a number or `unlimited`.
    pub limit: String,
    /// Why it was set; it may be empty.
    pub note: String,
    /// When it was set, in Unix microseconds.
    pub set_at: u64,
    /// When it ends by itself, if it does.
    pub expires_at: Option<u64>,
}
