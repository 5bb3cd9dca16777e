//! A handler's own word on how an attempt ended.

/// Put one among a response's extensions, where its status doesn't tell. [`Count`](sluicegate::Count) then goes by this.
///
/// In axum, return `(Extension(Attempt::Failed), page)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt {
    /// It counts as a response of 400 does.
    Failed,
    /// It counts as a response of 200 does.
    Succeeded,
}

impl Attempt {
    pub(crate) fn status(self) -> u16 {
        if self == Self::Failed { 400 } else { 200 }
    }
}
