//! The one error type.

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A rule, a URL or an argument is wrong. Nothing was counted.
    Config,
    /// The store failed.
    Store,
}

/// Bad input, or a failed store. Its text names the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: Box<str>,
}

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    #[cold]
    pub(crate) fn config(message: impl ToString) -> Self {
        Self { kind: ErrorKind::Config, message: message.to_string().into() }
    }

    #[cold]
    pub(crate) fn store(message: impl ToString) -> Self {
        Self { kind: ErrorKind::Store, message: message.to_string().into() }
    }
}
