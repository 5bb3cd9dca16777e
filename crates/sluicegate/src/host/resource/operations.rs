//! The operations on a resource.

use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sluicegate_core::Reason;

use super::content::Content;
use super::table::{Pending, SHUTDOWN_TIMEOUT};
use super::{Resource, busy};
use crate::host::grant::Grant;
use crate::http::{Admission, Gate, RequestInfo, RequestOutcome};
use crate::limiter::Step;
use crate::model::{Decision, Error};
use crate::runtime::task::Via;

/// How long a cancelled wait sleeps before it fails. A process that is exiting has usually gone by then, so its other threads
/// report no errors. One that waits for those threads is not held up for ever.
const CANCELLED_SLEEP: Duration = SHUTDOWN_TIMEOUT.saturating_add(Duration::from_secs(1));

/// What one step of a wait gives.
pub(in crate::host) enum Progress {
    Sleep(Duration),
    Decided(Decision),
    Granted(Grant),
}

/// A resource's content while one operation uses it. It goes back when this is dropped, even after a panic.
struct Taken<'a> {
    resource: &'a Resource,
    content: Content,
    _pending: Pending,
}

impl Taken<'_> {
    /// False if the resource was released meanwhile. The content is then released too.
    fn put_back(&mut self) -> bool {
        let is_wanted = self.resource.with(|state| {
            let is_wanted = matches!(state.content, Content::Busy);
            if is_wanted {
                mem::swap(&mut state.content, &mut self.content);
            }
            is_wanted
        });
        self.resource.0.table.release_in_background(mem::replace(&mut self.content, Content::Busy));
        is_wanted
    }
}

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        if !matches!(self.content, Content::Busy) {
            self.put_back();
        }
    }
}

impl Resource {
    pub(in crate::host) async fn step(&self, lease_owner: &Self, via: Via) -> Result<Progress, Error> {
        let mut taken = self.take(via)?;
        if self.0.table.is_closed() && !matches!(taken.content, Content::Cancelled(_)) {
            let content = mem::replace(&mut taken.content, Content::Cancelled(Instant::now()));
            self.0.table.release_in_background(content.unless_delivered());
        }
        let progress = match &mut taken.content {
            Content::Wait { waiter, is_over } => match waiter.step_via(via).await? {
                Step::Sleep(duration) => Progress::Sleep(duration),
                Step::Done(decision) => {
                    *is_over = true;
                    // A caller that has blocked for the decision is sure to get it.
                    if via == Via::Thread {
                        waiter.keep();
                    }
                    Progress::Decided(decision)
                }
            },
            Content::Acquirer(acquirer) => match acquirer.step_via(via).await? {
                Step::Sleep(duration) => Progress::Sleep(duration),
                Step::Done(lease) => {
                    let grant = Grant::from(&lease);
                    let content = if grant.reason == Reason::Ok {
                        Content::Lease(lease.into())
                    } else {
                        Content::Empty
                    };
                    if Arc::ptr_eq(&self.0, &lease_owner.0) {
                        taken.content = content;
                    } else {
                        lease_owner.hold(content, acquirer.is_remote());
                    }
                    Progress::Granted(grant)
                }
            },
            Content::Cancelled(at) => match CANCELLED_SLEEP.checked_sub(at.elapsed()) {
                Some(rest) => Progress::Sleep(rest.max(Duration::from_millis(1))),
                None => return Err(exiting()),
            },
            _ => return Err(Error::config("this wait is over")),
        };
        Ok(if taken.put_back() { progress } else { Progress::Sleep(CANCELLED_SLEEP) })
    }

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

    pub(in crate::host) fn settles_remotely(&self, outcome: RequestOutcome) -> bool {
        self.with(|state| {
            state.is_remote && matches!(&state.content, Content::Permit(it) if it.may_refund(outcome))
        })
    }

    pub(in crate::host) async fn settle(&self, outcome: RequestOutcome, via: Via) {
        let settlement = self.with(|state| match &state.content {
            Content::Permit(permit) => Some(permit.settlement(outcome, via)),
            _ => None,
        });
        if let Some(settlement) = settlement {
            let _pending = self.0.table.pending(via);
            settlement.await;
        }
    }

    /// If a step is in flight this doesn't wait for it. That step releases whatever it gets.
    pub(in crate::host) async fn release(&self, via: Via) -> Option<u64> {
        let _pending = self.0.table.pending(via);
        let content = self.with(|state| match state.content {
            Content::Busy | Content::Cancelled(_) => {
                mem::replace(&mut state.content, Content::Cancelled(Instant::now()))
            }
            _ => mem::take(&mut state.content),
        });
        content.release(via).await
    }

    fn take(&self, via: Via) -> Result<Taken<'_>, Error> {
        let content = self.with(|state| {
            if matches!(state.content, Content::Busy) {
                return Err(busy());
            }
            state.is_blocking = via == Via::Thread;
            Ok(mem::replace(&mut state.content, Content::Busy))
        })?;
        Ok(Taken { resource: self, content, _pending: self.0.table.pending(via) })
    }
}

fn exiting() -> Error {
    Error::store("the call was cancelled, because the process is exiting")
}
