//! The operations on a resource.

use std::mem;
use std::time::{Duration, Instant};

use super::content::Content;
use super::table::{Pending, SHUTDOWN_TIMEOUT};
use super::{Resource, busy};
use crate::http::{Admission, Count, Gate, Permit, RequestInfo, RequestOutcome};
use crate::limiter::{Attempt, Items};
use crate::model::Error;
use crate::runtime::task::Via;

/// How long a cancelled wait sleeps before it fails. A process that is exiting has usually gone by then, so its other threads
/// report no errors. One that waits for those threads is not held up for ever.
pub(super) const CANCELLED_SLEEP: Duration = SHUTDOWN_TIMEOUT.saturating_add(Duration::from_secs(1));

/// A resource's content while one operation uses it. It goes back when this is dropped, even after a panic.
pub(super) struct Taken<'a> {
    resource: &'a Resource,
    pub(super) content: Content,
    _pending: Pending,
}

impl Taken<'_> {
    /// False if the resource was released meanwhile. The content is then released too.
    pub(super) fn put_back(&mut self) -> bool {
        let is_wanted = self.resource.with(|state| {
            let is_wanted = matches!(state.content, Content::Busy(_));
            if is_wanted {
                state.content = mem::take(&mut self.content);
            }
            is_wanted
        });
        self.resource.0.table.release_in_background(mem::replace(&mut self.content, Content::Busy(None)));
        is_wanted
    }
}

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        if !matches!(self.content, Content::Busy(_)) {
            self.put_back();
        }
    }
}

impl Resource {
    pub(in crate::host) async fn next_keys(&self, count: usize, via: Via) -> Result<Vec<Vec<u8>>, Error> {
        let (mut taken, mut found) = (self.take(via)?, Vec::new());
        let Content::Listing(keys) = &mut taken.content else {
            return Err(Error::config("this listing is over"));
        };
        while found.len() < count
            && let Some(key) = keys.next_via(via).await
        {
            found.push(key?);
        }
        Ok(found)
    }

    pub(in crate::host) async fn renew(&self, via: Via) -> Result<bool, Error> {
        let lease =
            self.with(
                |state| if let Content::Lease(lease) = &state.content { Some(lease.clone()) } else { None },
            );
        match lease {
            Some(lease) => lease.renew_via(via).await,
            None => Ok(false),
        }
    }

    /// Gives this resource back if it now holds a permit.
    pub(in crate::host) async fn admit(
        self,
        gate: &Gate,
        request: RequestInfo,
        via: Via,
    ) -> Result<(Admission, Option<Self>), Error> {
        let is_remote = request.is_remote();
        let pending = request.takes_slots().then(|| self.0.table.pending(via));
        if pending.is_some() && self.0.table.is_closed() {
            drop(pending);
            via.sleep_until(Instant::now() + CANCELLED_SLEEP).await;
            return Err(exiting());
        }
        let mut admission = gate.admit_via(request, via).await?;
        let owner = admission.permit.take().map(|permit| {
            self.hold(Content::Permit(permit.into()), is_remote);
            self
        });
        Ok((admission, owner))
    }

    /// An attempt is a permit under which failures count. Gives this resource back if it now holds one.
    pub(in crate::host) async fn attempt(
        self,
        items: &Items,
        via: Via,
    ) -> Result<(Admission, Option<Self>), Error> {
        let (decision, charges) = Attempt::begin(&items.requests(), via).await?.into_parts();
        let owner = charges.is_unsettled().then(|| {
            self.hold(
                Content::Permit(Permit::with_charges(Count::Failed, charges).into()),
                items.store().is_remote(),
            );
            self
        });
        Ok((Admission { decision: Some(decision), ..Admission::default() }, owner))
    }

    pub(in crate::host) fn settles_remotely(&self, outcome: RequestOutcome) -> bool {
        self.with(|state| match &state.content {
            Content::Permit(permit) => state.is_remote && permit.may_refund(outcome),
            Content::Delay(_) => state.is_remote,
            _ => false,
        })
    }

    /// Whether the request to a provider is to be sent again.
    pub(in crate::host) async fn respond(
        &self,
        status: u16,
        headers: &str,
        can_resend: bool,
        via: Via,
    ) -> Result<bool, Error> {
        let mut taken = self.take(via)?;
        let Content::Outbound(call) = &mut taken.content else { return Ok(false) };
        Ok(call.respond_via(status, headers, can_resend, via).await)
    }

    pub(in crate::host) async fn settle_costs(&self, costs: &[Option<u64>], via: Via) -> Result<(), Error> {
        let mut taken = self.take(via)?;
        let Content::Outbound(call) = &mut taken.content else { return Ok(()) };
        call.settle_via(costs, via).await
    }

    pub(in crate::host) async fn settle(&self, outcome: RequestOutcome, via: Via) {
        let (settlement, is_delayed) = self.with(|state| match &state.content {
            Content::Permit(permit) => (Some(permit.settlement(outcome, via)), false),
            content => (None, matches!(content, Content::Delay(_) | Content::Busy(_))),
        });
        if is_delayed {
            self.release(via).await;
        }
        if let Some(settlement) = settlement {
            let _pending = self.0.table.pending(via);
            settlement.await;
        }
    }

    /// If a step is in flight this doesn't wait for it. That step releases whatever it gets.
    pub(in crate::host) async fn release(&self, via: Via) -> Option<u64> {
        let _pending = self.0.table.pending(via);
        // An async pause usually ends before this returns, and the wait is then back here to be released.
        self.wake();
        let content = self.with(|state| match state.content {
            Content::Busy(_) | Content::Cancelled(_) => {
                mem::replace(&mut state.content, Content::Cancelled(Instant::now()))
            }
            _ => mem::take(&mut state.content),
        });
        content.release(via).await
    }

    pub(super) fn take(&self, via: Via) -> Result<Taken<'_>, Error> {
        let content = self.with(|state| {
            if matches!(state.content, Content::Busy(_)) {
                return Err(busy());
            }
            state.is_blocking = via == Via::Thread;
            let signal = state.content.signal();
            Ok(mem::replace(&mut state.content, Content::Busy(signal)))
        })?;
        Ok(Taken { resource: self, content, _pending: self.0.table.pending(via) })
    }
}

pub(super) fn exiting() -> Error {
    Error::store("the call was cancelled, because the process is exiting")
}
