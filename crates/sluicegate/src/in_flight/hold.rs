//! One slot as this process knows it, and the calls that take, renew and release it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures_channel::oneshot;
use sluicegate_core::lease::{Action, Ask, Tally};

use super::{InFlightLimiter, keeper};
use crate::identity::Id;
use crate::os::fork;
use crate::os::process::PerProcess;
use crate::store::{Failure, Home};
use crate::task::{Via, lock};
use crate::{Error, OnError};

pub(super) struct Hold {
    pub(super) limiter: InFlightLimiter,
    /// As it is stored.
    key: Arc<[u8]>,
    id: u64,
    pub(super) home: Home,
    /// When it was asked for.
    pub(super) since: Instant,
    /// The store has it at least until then, by this machine's clock; 0 once it is known to have run out.
    live_until: AtomicU64,
    is_let_go: AtomicBool,
    /// Dropping it ends the renewing.
    pub(super) renewing: Mutex<Option<oneshot::Sender<()>>>,
    /// Of the process that took it. A forked child touches nothing else here.
    generation: u64,
}

impl Hold {
    /// The hold is of use only if the lease was granted.
    pub(super) async fn acquire(
        limiter: &InFlightLimiter,
        key: &Arc<[u8]>,
        via: Via,
    ) -> Result<(Self, Tally), Error> {
        let (store, id) = (&limiter.store, new_id());
        let (since, live_until) = (Instant::now(), store.now() + limiter.lease);
        let hold = |home| Self {
            limiter: limiter.clone(),
            key: key.clone(),
            id,
            home,
            since,
            live_until: live_until.into(),
            is_let_go: false.into(),
            renewing: Mutex::default(),
            generation: fork::generation(),
        };
        let record = Id { name: &limiter.name, key };
        let ask = Ask { id, action: Action::Acquire { limit: limiter.limit, time: limiter.lease } };
        let (home, tally) = match store.lease(record, ask, via).await {
            Ok(tally) => (Home::Store, tally),
            Err(Failure::InDoubt(failure)) => {
                keeper::withdraw(hold(Home::Store));
                store.acquire_by_policy(&failure, limiter.on_error, record, ask)?
            }
            Err(failure) => store.acquire_by_policy(&failure, limiter.on_error, record, ask)?,
        };
        Ok((hold(home), tally))
    }

    /// Whether the library has anything to do for it unasked.
    pub(super) fn needs_keeping(&self) -> bool {
        !self.limiter.store.clock().is_manual() && !matches!(self.home, Home::Nowhere(_))
    }

    pub(super) fn raises(&self) -> bool {
        self.limiter.on_error == OnError::Raise
    }

    pub(super) fn is_live(&self) -> bool {
        let has_time = || self.limiter.store.now() < self.live_until.load(Relaxed);
        self.is_ours() && (matches!(self.home, Home::Nowhere(_)) || has_time())
    }

    pub(super) async fn renew(&self, via: Via) -> Result<bool, Error> {
        if !self.is_ours() {
            return Ok(false);
        }
        let live_until = self.limiter.store.now() + self.limiter.lease;
        let is_live = self.send(Action::Renew(self.limiter.lease), via).await?.is_done;
        self.live_until.store(if is_live { live_until } else { 0 }, Relaxed);
        Ok(is_live)
    }

    /// Stops the renewing. True for the one caller that is then to [`release`](Self::release) it.
    pub(super) fn let_go(&self) -> bool {
        let is_first = self.is_ours() && !self.is_let_go.swap(true, Relaxed);
        if is_first {
            // This runs the renewing task to its end, so the lock is released first.
            let renewing = lock(&self.renewing).take();
            drop(renewing);
        }
        is_first
    }

    /// The key's live leases afterwards, if anything counted them.
    pub(super) async fn release(self: Arc<Self>, via: Via) -> Option<u64> {
        match self.send(Action::Release, via).await {
            Ok(tally) => (!matches!(self.home, Home::Nowhere(_))).then_some(tally.count),
            Err(_) => {
                keeper::keep_releasing(self);
                None
            }
        }
    }

    pub(super) async fn send(&self, action: Action, via: Via) -> Result<Tally, Error> {
        let record = Id { name: &self.limiter.name, key: &self.key };
        self.limiter.store.tend(self.home, record, Ask { id: self.id, action }, via).await
    }

    fn is_ours(&self) -> bool {
        self.generation == fork::generation() && !self.is_let_go.load(Relaxed)
    }
}

/// Each process counts up from a random number of its own.
fn new_id() -> u64 {
    static NEXT: PerProcess<AtomicU64> = PerProcess::new();
    NEXT.get_or_init(|| getrandom::u64().expect("the system has random numbers").into()).fetch_add(1, Relaxed)
}
