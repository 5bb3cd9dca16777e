//! A store's calls about leases, and the failure policy for them.

use sluicegate_core::Reason;
use sluicegate_core::bounds::MAX_LEASES;
use sluicegate_core::lease::{Ask, Tally};
use sluicegate_core::record::Unreadable;

use super::{Call, Engine, Failure, OnError, Store};
use crate::Error;
use crate::identity::Id;
use crate::task::Via;

/// What answered a request for a lease, and so where the lease is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    Store,
    Fallback,
    /// A failure policy that counts nothing, with its answer.
    Nowhere(Reason),
}

impl Store {
    pub(crate) fn max_leases(&self) -> u64 {
        if let Engine::Remote(remote) = &self.0.engine { remote.max_leases } else { MAX_LEASES }
    }

    /// A failure to acquire goes to [`acquire_by_policy`](Self::acquire_by_policy).
    pub(crate) async fn lease(&self, id: Id<'_>, ask: Ask, via: Via) -> Result<Tally, Failure> {
        let reply = self.try_run(&Call::Lease(id, ask), via).await.map_err(|failure| match failure {
            Failure::Record(Unreadable::Damaged) => Failure::DamagedLeases,
            failure => failure,
        })?;
        self.note_success();
        Ok(reply.leased())
    }

    #[cold]
    pub(crate) fn acquire_by_policy(
        &self,
        failure: &Failure,
        policy: OnError,
        id: Id,
        ask: Ask,
    ) -> Result<(Home, Tally), Error> {
        let policy = self.degrade(failure, policy)?;
        if policy == OnError::Local
            && let Some(tally) = self.lease_in_fallback(id, ask)
        {
            return Ok((Home::Fallback, tally));
        }
        let reason = if policy == OnError::Allow { Reason::Ok } else { Reason::StoreError };
        Ok((Home::Nowhere(reason), Tally::default()))
    }

    /// Renews or releases a lease where it is counted.
    pub(crate) async fn tend(&self, home: Home, id: Id<'_>, ask: Ask, via: Via) -> Result<Tally, Error> {
        match home {
            Home::Store => self.lease(id, ask, via).await.map_err(|failure| {
                self.note_failure(&failure);
                self.error(&failure)
            }),
            Home::Fallback => {
                self.lease_in_fallback(id, ask).ok_or_else(|| Error::store("the fallback failed"))
            }
            Home::Nowhere(_) => Ok(Tally { is_done: true, ..Tally::default() }),
        }
    }

    fn lease_in_fallback(&self, id: Id, ask: Ask) -> Option<Tally> {
        self.0.fallback.as_ref()?.lease(id, ask)
    }
}
