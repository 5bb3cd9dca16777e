//! Why Redis or Memcached did not answer a call.

use std::fmt::Display;
use std::io;
use std::time::Duration;

use sluicegate_core::record::Unreadable;

use crate::model::Error;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum ServerFailure {
    #[error(transparent)]
    Record(#[from] Unreadable),
    /// The server answers, but won't run the call.
    #[error(transparent)]
    Unavailable(Error),
    #[error(transparent)]
    Unreachable(Error),
    #[error(transparent)]
    Silent(Error),
    /// It will go on failing until somebody changes the URL or the server.
    #[error(transparent)]
    Misconfigured(Error),
    #[error("its master was not found within {0:?}")]
    Undiscovered(Duration),
    #[error("no node of the Cluster holds the key's slot")]
    NoOwner,
    #[error("the key's slot is moving from one node to another")]
    Resharding,
    #[error("other clients kept changing the key first")]
    Contended,
    #[error("{0} calls are waiting for one of its servers already")]
    Overloaded(usize),
    #[error("{0} can't list its keys")]
    Unlistable(&'static str),
    /// Nothing was sent, or nothing was run. The call can go in parts.
    #[error("the keys may be on different servers")]
    Scattered,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Misconfigured(String);

/// An I/O error that [`ServerFailure::io`] knows not to heal by itself.
pub(crate) fn misconfigured(fault: impl Display) -> io::Error {
    io::Error::other(Misconfigured(fault.to_string()))
}

impl ServerFailure {
    /// Something that is wrong with a server that answers.
    pub(crate) fn refused(address: impl Display, fault: impl Display) -> Self {
        Self::Unavailable(Error::store(format_args!("{address} {fault}")))
    }

    /// The same, where the URL or the server's settings are at fault.
    pub(crate) fn setup(address: impl Display, fault: impl Display) -> Self {
        Self::Misconfigured(Error::store(format_args!("{address} {fault}")))
    }

    pub(crate) fn io(address: impl Display, error: &io::Error, timeout: Duration) -> Self {
        let unusable = || Error::store(format_args!("can't use {address}: {error}"));
        match error.kind() {
            io::ErrorKind::TimedOut => {
                Self::Silent(Error::store(format_args!("{address} timed out: no answer within {timeout:?}")))
            }
            io::ErrorKind::UnexpectedEof => {
                Self::Unreachable(Error::store(format_args!("{address} closed the connection")))
            }
            _ if error.get_ref().is_some_and(|inner| inner.is::<Misconfigured>()) => {
                Self::Misconfigured(unusable())
            }
            _ => Self::Unreachable(unusable()),
        }
    }

    /// Whether a whole server is out of reach, rather than some calls failing.
    pub(crate) fn is_outage(&self) -> bool {
        matches!(
            self,
            Self::Unreachable(_) | Self::Silent(_) | Self::Misconfigured(_) | Self::Undiscovered(_)
        )
    }

    /// Whether the call has used up its time-out on it.
    pub(crate) fn is_timeout(&self) -> bool {
        matches!(self, Self::Silent(_) | Self::Undiscovered(_) | Self::Resharding)
    }

    /// Whether the store is well, and only has too much to do. Such a call is refused, so that a flood is no way
    /// around a limit.
    pub(crate) fn is_overload(&self) -> bool {
        matches!(self, Self::Contended | Self::Overloaded(_))
    }
}
