//! Why a call has no answer.

mod server;
mod table;

pub(crate) use self::server::{ServerFailure, misconfigured};
pub(crate) use self::table::TableFailure;

/// The failure of any kind of store, as the layers see it.
///
/// A call that fails has changed nothing, apart from what its [`Findings`](super::Findings) report and what is harmless
/// to repeat.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Table(#[from] TableFailure),
    #[error(transparent)]
    Server(#[from] ServerFailure),
    /// What is wrong with the local copy.
    #[error("its local copy {0}")]
    LocalCopy(String),
    #[error(
        "the key's leases are damaged; delete the server's entry that ends in :leases, or wait until they expire"
    )]
    DamagedLeases,
}

impl Failure {
    /// See [`ServerFailure::is_outage`].
    pub(crate) fn is_outage(&self) -> bool {
        matches!(self, Self::Server(failure) if failure.is_outage())
    }

    /// See [`ServerFailure::is_timeout`].
    pub(crate) fn is_timeout(&self) -> bool {
        matches!(self, Self::Server(failure) if failure.is_timeout())
    }

    /// See [`ServerFailure::is_overload`].
    pub(crate) fn is_overload(&self) -> bool {
        matches!(self, Self::Server(failure) if failure.is_overload())
    }
}
