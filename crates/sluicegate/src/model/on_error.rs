//! The choice of what happens when a store fails.

use std::fmt;
use std::str::FromStr;

use sluicegate_core::quote;

use crate::model::Error;

/// What a decision says when the store fails. Every such decision is [`degraded`](crate::Decision::degraded).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OnError {
    /// Decide by the same rules on what this machine last knew of the key, and send the store what was counted when it
    /// is back. A `memory://` store has no such copy, so there it refuses.
    #[default]
    Local,
    /// Allow the call.
    Allow,
    /// Refuse it, with [`Reason::StoreError`](crate::Reason::StoreError).
    Deny,
    /// Return an [`Error`].
    Raise,
}

impl OnError {
    const BY_STRICTNESS: [Self; 4] = [Self::Allow, Self::Local, Self::Deny, Self::Raise];

    /// The name in a URL, such as `deny`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Allow => "allow",
            Self::Deny => "deny",
            Self::Raise => "raise",
        }
    }

    pub(crate) fn strictness(self) -> Option<usize> {
        Self::BY_STRICTNESS.iter().position(|&policy| policy == self)
    }
}

impl fmt::Display for OnError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for OnError {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let known =
            Self::BY_STRICTNESS.into_iter().find(|policy| text.trim().eq_ignore_ascii_case(policy.as_str()));
        known.ok_or_else(|| {
            Error::config(format!(
                "{} is not a choice for on_error: write local, allow, deny or raise",
                quote(text)
            ))
        })
    }
}
