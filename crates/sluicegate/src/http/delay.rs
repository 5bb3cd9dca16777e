//! Holding an admitted request for a bucket's delay.

use std::sync::Arc;
use std::time::Instant;

use super::gate::{Admission, Gate};
use super::permit::{Permit, RequestOutcome};
use crate::limiter::rate::charges::Charge;
use crate::limiter::wait::{Signal, Step, Wait};
use crate::limiter::{Items, Waiter};
use crate::model::{Decision, Error};
use crate::runtime::task::Via;

/// What a permit keeps of its admission, until its delay begins to be served.
#[derive(Debug)]
pub(super) struct Queued {
    pub(super) gate: Gate,
    pub(super) decision: Decision,
    pub(super) policy: String,
    pub(super) since: Instant,
}

/// A request that is waiting for its turn. It ends in an empty admission if the request may be served, and in a refusal if
/// its key is blocked meanwhile. Dropping it before then refunds the request.
pub(crate) struct Delay {
    gate: Gate,
    /// The request's `RateLimit-Policy`.
    policy: String,
    permit: Arc<Permit>,
    waiter: Waiter,
    /// The waiter answers for these until it is done.
    charges: Vec<Charge>,
}

impl Delay {
    /// `None` if the request has no delay, or it has been served already.
    pub(crate) fn begin(permit: &Arc<Permit>) -> Result<Option<Self>, Error> {
        let Some((Queued { gate, decision, policy, since }, charges)) = permit.take_queued() else {
            return Ok(None);
        };
        let items =
            Items::new(charges.iter().map(|it| (it.limiter.clone(), it.key.clone(), it.cost)).collect())?;
        let waiter = Waiter::for_delay_since(items, decision, since)?;
        Ok(Some(Self { gate, policy, permit: permit.clone(), waiter, charges }))
    }

    pub(crate) fn permit(&self) -> &Arc<Permit> {
        &self.permit
    }

    pub(crate) fn signal(&self) -> &Arc<Signal> {
        self.waiter.signal()
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.waiter.is_remote()
    }

    pub(crate) async fn cancel(mut self, via: Via) {
        let refunds = self.waiter.refunds(via);
        refunds.await;
        self.permit.end(RequestOutcome::Unserved, via).await;
    }
}

impl Wait for Delay {
    type Answer = Admission;

    async fn step_via(&mut self, via: Via) -> Result<Step<Admission>, Error> {
        let mut decision = match self.waiter.step_via(via).await? {
            Step::Sleep(duration) => return Ok(Step::Sleep(duration)),
            Step::Done(decision) => decision,
        };
        if decision.allowed {
            self.waiter.keep();
            for Charge { part, limiter, key, cost, .. } in self.charges.drain(..) {
                self.permit.charges.add(Charge::new(part, (&limiter, &key, cost), decision.at()));
            }
            return Ok(Step::Done(Admission::default()));
        }
        self.permit.end(RequestOutcome::Unserved, via).await;
        decision.index = self.charges[decision.index()].part as u8;
        Ok(Step::Done(self.gate.admission(decision, false, &self.policy)))
    }

    async fn pause(&mut self, limit: Option<Instant>, via: Via) {
        self.waiter.pause(limit, via).await;
    }
}

/// Holds a request until its turn, without blocking. It gives a refusal if the request must not be served after all.
///
/// Dropping the future refunds the request.
pub async fn serve_delay(permit: &Arc<Permit>) -> Result<Option<Admission>, Error> {
    let Some(delay) = Delay::begin(permit)? else { return Ok(None) };
    Ok(Some(delay.finish_async().await?.1).filter(|admission| admission.refusal.is_some()))
}
