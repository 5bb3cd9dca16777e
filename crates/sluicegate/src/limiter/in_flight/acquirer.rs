//! Waiting for a slot.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sluicegate_core::Reason;
use sluicegate_core::lease::{Action, Ask};

use super::hold::new_id;
use super::{InFlightLimiter, Lease};
use crate::limiter::wait::{Arrival, Asked, FairWait, Goal, Need, Obstacle, Room, Signal, Step, Wait};
use crate::model::Error;
use crate::model::identity::Id;
use crate::runtime::counters::WaitTimer;
use crate::runtime::task::{Via, finish};
use crate::store::{Call, Leased, Store};

/// How soon a store that has failed is asked again.
const RETRY_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// A wait for a slot. It holds no slot between its steps, so it can be dropped at any time.
pub struct Acquirer {
    wait: FairWait<Slot>,
    timer: WaitTimer,
}

impl Acquirer {
    /// Starts the time-out. Nothing is taken before the first step.
    pub fn new(limiter: &InFlightLimiter, key: &[u8], timeout: Duration) -> Result<Self, Error> {
        Self::arriving(limiter, key, Arrival::now(limiter.priority), timeout)
    }

    pub(crate) fn arriving(
        limiter: &InFlightLimiter,
        key: &[u8],
        arrival: Arrival,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let key = Id::new(&limiter.name, key, &mut None)?.key.into();
        let mut slot = Slot {
            limiter: limiter.clone(),
            key,
            may_wait: !timeout.is_zero() && !limiter.shadow,
            is_queued: false,
        };
        let needs = slot.renew_needs().unwrap_or_default();
        Ok(Self { wait: FairWait::new(slot, needs, arrival, timeout)?, timer: WaitTimer::default() })
    }

    /// Does all that can be done without sleeping. A step after `Done` asks for another slot.
    pub fn step(&mut self) -> Result<Step<Lease>, Error> {
        finish(self.step_via(Via::Thread))
    }

    pub(crate) fn signal(&self) -> &Arc<Signal> {
        self.wait.signal()
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.wait.goal.store().is_remote()
    }
}

impl Wait for Acquirer {
    type Answer = Lease;

    async fn step_via(&mut self, via: Via) -> Result<Step<Lease>, Error> {
        let step = self.wait.step(via).await?;
        let Slot { limiter, key, .. } = &self.wait.goal;
        match &step {
            Step::Sleep(sleep) => self.timer.start(*sleep, || limiter.metrics()),
            Step::Done(lease) => {
                self.timer.stop();
                limiter.count(key, lease.reason(), lease.degraded());
            }
        }
        Ok(step)
    }

    async fn pause(&mut self, limit: Option<Instant>, via: Via) {
        self.wait.pause(limit, via).await;
    }
}

struct Slot {
    limiter: InFlightLimiter,
    /// As it is stored.
    key: Arc<[u8]>,
    may_wait: bool,
    is_queued: bool,
}

impl Slot {
    /// The needs to wait in turn for, if they have changed. Under a limit of 0 there are none, since no wait helps.
    fn renew_needs(&mut self) -> Option<Arc<[Need]>> {
        let is_queued = self.may_wait && self.limiter.limit_for(&self.key) > 0;
        let need = || {
            Need::new(&self.limiter.store, Id { name: &self.limiter.name, key: &self.key }, Arc::default(), 1)
        };
        (std::mem::replace(&mut self.is_queued, is_queued) != is_queued)
            .then(|| is_queued.then(need).into_iter().collect())
    }
}

impl Goal for Slot {
    type Answer = Lease;
    type Room = FreeSlots;

    fn store(&self) -> &Store {
        &self.limiter.store
    }

    async fn changed_needs(&mut self, via: Via) -> Option<Arc<[Need]>> {
        self.limiter.store.follow_overrides(via).await;
        self.renew_needs()
    }

    async fn ask(&mut self, left: Duration, _lookahead: Duration, via: Via) -> Result<Asked<Lease>, Error> {
        let (lease, first_end) = Lease::take(&self.limiter, &self.key, via).await?;
        let retry_in = match lease.reason() {
            _ if lease.allowed() => return Ok(Asked::Answered(lease)),
            // Nobody releases while a manual clock is moved, so only a lease's end can free a slot.
            Reason::Limited if !left.is_zero() => {
                self.store().clock().is_manual().then(|| left.min(Duration::from_micros(first_end)))
            }
            Reason::StoreError if left >= RETRY_AFTER_FAILURE => Some(RETRY_AFTER_FAILURE),
            _ => return Ok(Asked::Answered(lease)),
        };
        Ok(Asked::HeldUp(Obstacle { retry_in, ..Obstacle::default() }))
    }

    /// Renewing a lease that nobody has changes nothing, and counts the others.
    async fn look(&self, via: Via) -> Option<FreeSlots> {
        let InFlightLimiter { name, store, lease, on_error, .. } = &self.limiter;
        let ask = Ask { id: new_id(&self.limiter), action: Action::Renew(*lease) };
        match store
            .run(Call::Lease(Id { name, key: &self.key }, ask.into()), *on_error, via)
            .await
            .ok()?
            .leased()
        {
            Leased::Counted { tally, .. } => {
                Some(FreeSlots(self.limiter.limit_for(&self.key).saturating_sub(tally.count)))
            }
            Leased::Uncounted(_) => None,
        }
    }

    async fn refusal(&self, _wait: Duration, via: Via) -> Result<Lease, Error> {
        Ok(Lease::refused(&self.limiter, &self.key, Reason::Limited, via))
    }
}

struct FreeSlots(u64);

impl Room for FreeSlots {
    fn take(&mut self, _needs: &[Need], _lookahead: Duration) -> Result<(), Obstacle> {
        self.0 = self.0.checked_sub(1).ok_or_else(Obstacle::default)?;
        Ok(())
    }
}
