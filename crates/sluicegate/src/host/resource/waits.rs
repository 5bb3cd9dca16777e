//! Beginning a wait in a resource, stepping it, and pausing between its steps.

use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sluicegate_core::Reason;

use super::Resource;
use super::content::Content;
use super::operations::{CANCELLED_SLEEP, exiting};
use crate::host::grant::Grant;
use crate::http::{Admission, Delay, OutboundCall, OutboundPolicy, Part};
use crate::limiter::wait::{Arrival, Signal, Step, Wait};
use crate::limiter::{Acquirer, InFlightLimiter, Items, Waiter};
use crate::model::{Decision, Error};
use crate::runtime::task::Via;

/// What one step of a wait gives.
pub(in crate::host) enum Progress {
    Sleep(Duration),
    Decided(Decision),
    Granted(Grant),
    Admitted(Box<Admission>),
}

impl Resource {
    /// Begins a wait for rate limits, and starts its time-out. Nothing is taken before the first step.
    pub fn begin_wait(&self, items: Items, timeout: Duration, priority: i32) -> Result<(), Error> {
        let is_remote = items.store().is_remote();
        let waiter = Waiter::of_items(items, Arrival::now(priority), timeout)?.into();
        self.hold(Content::Wait { waiter, is_over: false }, is_remote);
        Ok(())
    }

    /// Begins to serve the delay of a call that has just been allowed. See [`Waiter::for_delay`].
    pub fn begin_delay(&self, items: Items, decision: Decision) -> Result<(), Error> {
        let is_remote = items.store().is_remote();
        self.hold(
            Content::Wait { waiter: Waiter::for_delay(items, decision)?.into(), is_over: false },
            is_remote,
        );
        Ok(())
    }

    /// Begins a wait for a slot, and starts its time-out. Nothing is taken before the first step.
    pub fn begin_acquiring(
        &self,
        limiter: &InFlightLimiter,
        key: &[u8],
        timeout: Duration,
        priority: i32,
    ) -> Result<(), Error> {
        let acquirer = Acquirer::arriving(limiter, key, Arrival::now(priority), timeout)?;
        self.hold(Content::Acquirer(acquirer.into()), limiter.store().is_remote());
        Ok(())
    }

    /// Begins a request to a provider. See [`OutboundCall`].
    pub fn begin_outbound(&self, policy: OutboundPolicy, host: &str, parts: Vec<Part>) -> Result<(), Error> {
        let call = OutboundCall::new(policy, host, parts)?;
        let is_remote = call.is_remote();
        self.hold(Content::Outbound(call.into()), is_remote);
        Ok(())
    }

    /// Ends the wait's pause, or the next one if it is in none. The wait itself goes on.
    pub fn wake(&self) {
        self.with(|state| state.content.signal()).into_iter().for_each(Signal::set);
    }

    pub(in crate::host) fn steps_remotely(&self) -> bool {
        self.with(|state| state.is_remote && state.content.steps_remotely())
    }

    pub(in crate::host) async fn step(&self, lease_owner: &Self, via: Via) -> Result<Progress, Error> {
        let mut taken = self.take(via)?;
        if self.0.table.is_closed() && !matches!(taken.content, Content::Cancelled(_)) {
            let content = mem::replace(&mut taken.content, Content::Cancelled(Instant::now()));
            self.0.table.release_in_background(content.unless_delivered());
        }
        if let Content::Permit(permit) = &taken.content
            && let Some(delay) = Delay::begin(permit)?
        {
            taken.content = Content::Delay(delay.into());
        }
        let progress = self.step_content(&mut taken.content, lease_owner, via).await?;
        Ok(if taken.put_back() { progress } else { Progress::Sleep(CANCELLED_SLEEP) })
    }

    /// Waits until another step is due, or for `at_most`.
    pub(in crate::host) async fn pause(&self, at_most: Option<Duration>, via: Via) -> Result<(), Error> {
        let (mut taken, limit) = (self.take(via)?, at_most.map(|at_most| Instant::now() + at_most));
        if let Content::Cancelled(at) = taken.content {
            drop(taken);
            via.sleep_until(limit.into_iter().fold(at + CANCELLED_SLEEP, Instant::min)).await;
        } else if !self.0.table.is_closed() {
            taken.content.pause(limit, via).await;
        }
        Ok(())
    }

    async fn step_content(
        &self,
        content: &mut Content,
        lease_owner: &Self,
        via: Via,
    ) -> Result<Progress, Error> {
        let step = match content {
            Content::Wait { waiter, is_over } => Box::pin(waiter.step_via(via)).await?.map(|decision| {
                *is_over = true;
                // A caller that has blocked for the decision is sure to get it.
                if via == Via::Thread {
                    waiter.keep();
                }
                Progress::Decided(decision)
            }),
            Content::Acquirer(acquirer) => {
                let is_remote = acquirer.is_remote();
                acquirer.step_via(via).await?.map(|lease| {
                    let grant = Grant::from(&lease);
                    let held = if grant.reason == Reason::Ok {
                        Content::Lease(lease.into())
                    } else {
                        Content::Empty
                    };
                    if Arc::ptr_eq(&self.0, &lease_owner.0) {
                        *content = held;
                    } else {
                        lease_owner.hold(held, is_remote);
                    }
                    Progress::Granted(grant)
                })
            }
            Content::Delay(delay) => {
                let (step, permit) = (Box::pin(delay.step_via(via)).await?, delay.permit().clone());
                step.map(|admission| {
                    *content = Content::Permit(permit);
                    Progress::Admitted(admission.into())
                })
            }
            Content::Permit(_) => Step::Done(Progress::Admitted(Box::default())),
            Content::Outbound(call) => Box::pin(call.step_via(via)).await?.map(Progress::Decided),
            Content::Cancelled(at) => {
                let rest = CANCELLED_SLEEP.checked_sub(at.elapsed()).ok_or_else(exiting)?;
                Step::Sleep(rest.max(Duration::from_millis(1)))
            }
            _ => return Err(Error::config("this wait is over")),
        };
        Ok(match step {
            Step::Sleep(duration) => Progress::Sleep(duration),
            Step::Done(progress) => progress,
        })
    }
}
