//! What happens when a store fails.

use std::fmt;
use std::str::FromStr;

use sluicegate_core::bounds::SECOND;
use sluicegate_core::{Mode, Outcome, Reason, quote};

use super::Store;
use super::backend::{Call, Decided, Edit, Failure, Item, Reply};
use crate::Error;
use crate::identity::Id;
use crate::task::Via;

/// What a decision says when the store fails. Every such decision is [`degraded`](crate::Decision::degraded).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OnError {
    /// Decide by the same rules in the next store down, which starts empty: this machine's
    /// `shared://` for a remote store, and process memory for that. Below process memory there is none,
    /// so there it refuses.
    #[default]
    Local,
    /// Allow the call.
    Allow,
    /// Refuse it, with [`Reason::StoreError`].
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

impl Store {
    /// Notes a failure, and gives the policy that answers it, unless that is `raise`.
    pub(super) fn degrade(&self, failure: &Failure, policy: OnError) -> Result<OnError, Error> {
        self.note_failure(failure);
        let policy = match (failure, policy) {
            // A flood on one key must not be a way around its limit.
            (Failure::Contended, _) => OnError::Deny,
            // Nor a flood of other keys: the fallback would grant this one its whole limit again.
            (Failure::Full { is_known: true }, OnError::Local) => OnError::Deny,
            _ => policy,
        };
        if policy == OnError::Raise {
            return Err(self.error(failure));
        }
        self.0.outage.count_degraded();
        Ok(policy)
    }

    /// Answers a decision that the store failed to make.
    #[cold]
    pub(crate) fn decide_by_policy(
        &self,
        failure: Failure,
        policy: OnError,
        mode: Mode,
        items: &[Item],
    ) -> Result<Decided, Error> {
        let policy = self.degrade(&failure, policy)?;
        if policy == OnError::Local
            && let Some(decided) = self.0.fallback.as_ref().and_then(|next| next.decide(mode, items))
        {
            return Ok(decided);
        }
        let at = self.now();
        let index = items.iter().position(|item| !item.apart).unwrap_or(0);
        let (reason, retry_after) =
            if policy == OnError::Allow { (Reason::Ok, 0) } else { (Reason::StoreError, SECOND) };
        let outcome =
            Outcome { reason, retry_after, limit: items[index].rules[0].capacity, at, ..Outcome::default() };
        Ok(Decided { index, outcome, taken: 0 })
    }

    /// Edits a record. A key that the store has no room for is counted in the fallback, so a refund
    /// follows it there, and a reset pardons it there too.
    pub(crate) async fn edit(
        &self,
        id: Id<'_>,
        edit: Edit<'_>,
        policy: OnError,
        via: Via,
    ) -> Result<(), Error> {
        let in_fallback_too = match (self.try_run(&Call::Edit(id, edit), via).await, edit) {
            (Ok(Reply::Edited { found }), Edit::Refund { .. }) => !found,
            (Ok(_), edit) => matches!(edit, Edit::Reset | Edit::Block(0)),
            (Err(failure), _) => {
                self.note_failure(&failure);
                if policy == OnError::Raise {
                    return Err(self.error(&failure));
                }
                true
            }
        };
        if in_fallback_too {
            self.edit_fallback(id, edit);
        }
        Ok(())
    }

    pub(crate) fn edit_fallback(&self, id: Id, edit: Edit) {
        if let Some(fallback) = &self.0.fallback {
            fallback.edit(id, edit);
        }
    }
}
