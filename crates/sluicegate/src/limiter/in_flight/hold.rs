//! One slot as this process knows it, and the calls that take, renew and release it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use futures_channel::oneshot;
use sluicegate_core::bounds::MAX_LEASES;
use sluicegate_core::lease::{Action, Ask, Tally};

use super::InFlightLimiter;
use crate::limiter::wait::wake_first;
use crate::model::identity::Id;
use crate::model::{Error, OnError};
use crate::os::fork;
use crate::os::process::PerProcess;
use crate::os::sync::Mutex;
use crate::runtime::counters::Presence;
use crate::runtime::task::Via;
use crate::store::{Call, LeaseCall, Leased};

pub(super) struct Hold {
    pub(super) limiter: InFlightLimiter,
    /// As it is stored.
    key: Arc<[u8]>,
    id: u64,
    /// False if a failure policy granted it without counting it.
    is_counted: bool,
    /// When it was asked for.
    pub(super) since: Instant,
    /// The store has it at least until then, by this machine's clock; 0 once it is known to have run out.
    live_until: AtomicU64,
    is_let_go: AtomicBool,
    /// Dropping it ends the renewing.
    pub(super) renewing: Mutex<Option<oneshot::Sender<()>>>,
    /// Its part in the number of slots in use, once it is granted.
    pub(super) in_use: Mutex<Option<Presence>>,
    /// Of the process that took it. A forked child touches nothing else here.
    generation: u64,
}

impl Hold {
    /// The hold is of use only if the lease was granted.
    pub(super) async fn acquire(
        limiter: &InFlightLimiter,
        key: &Arc<[u8]>,
        limit: u64,
        via: Via,
    ) -> Result<(Self, Leased), Error> {
        let (store, id) = (&limiter.store, new_id(limiter));
        let (since, live_until) = (Instant::now(), store.now() + limiter.lease);
        let ask = Ask { id, action: Action::Acquire { limit, time: limiter.lease } };
        let call = Call::Lease(Id { name: &limiter.name, key }, ask.into());
        let leased = store.run(call, limiter.on_error, via).await?.leased();
        let hold = Self {
            limiter: limiter.clone(),
            key: key.clone(),
            id,
            is_counted: matches!(leased, Leased::Counted { .. }),
            since,
            live_until: live_until.into(),
            is_let_go: false.into(),
            renewing: Mutex::default(),
            in_use: Mutex::default(),
            generation: fork::generation(),
        };
        Ok((hold, leased))
    }

    /// Whether the library has anything to do for it unasked.
    pub(super) fn needs_keeping(&self) -> bool {
        !self.limiter.store.clock().is_manual() && self.is_counted
    }

    pub(super) fn raises(&self) -> bool {
        self.limiter.on_error == OnError::Raise
    }

    pub(super) fn is_live(&self) -> bool {
        let has_time = || self.limiter.store.now() < self.live_until.load(Relaxed);
        self.is_ours() && (!self.is_counted || has_time())
    }

    pub(super) async fn renew(&self, via: Via) -> Result<bool, Error> {
        if !self.is_ours() || !self.is_counted {
            return Ok(self.is_ours());
        }
        let (time, now) = (self.limiter.lease, self.limiter.store.now());
        let live_until = now + time;
        let mut is_live = self.send(Action::Renew(time), via).await?.is_done;
        // The store has lost it, as a server does that restarts empty. The work goes on, so it is counted again.
        if !is_live && self.is_live() {
            is_live = self.send(Action::Acquire { limit: MAX_LEASES, time }, via).await?.is_done;
        }
        // It was released meanwhile, and this call may have come second.
        if is_live && !self.is_ours() {
            return self.send(Action::Release, via).await.map(|_| false);
        }
        self.live_until.store(if is_live { live_until } else { 0 }, Relaxed);
        Ok(is_live)
    }

    /// Stops the renewing. True for the one caller that is then to [`release`](Self::release) it.
    pub(super) fn let_go(&self) -> bool {
        let is_first = self.is_ours() && !self.is_let_go.swap(true, Relaxed);
        if is_first {
            // This runs the renewing task to its end, so the lock is released first.
            let renewing = self.renewing.lock().take();
            drop(renewing);
            self.in_use.lock().take();
        }
        is_first
    }

    /// The key's live leases afterwards, if anything counted them. If the store fails, the local copy tells it later.
    pub(super) async fn release(self: Arc<Self>, via: Via) -> Option<u64> {
        if !self.is_counted {
            return None;
        }
        let tally = self.send(Action::Release, via).await;
        wake_first(&self.limiter.store, Id { name: &self.limiter.name, key: &self.key });
        tally.ok().map(|tally| tally.count)
    }

    /// Under any policy but `local`, a store that fails gives an error.
    async fn send(&self, action: Action, via: Via) -> Result<Tally, Error> {
        let call = LeaseCall { ask: Ask { id: self.id, action }, held_until: self.live_until.load(Relaxed) };
        let on_error = if self.limiter.on_error == OnError::Local { OnError::Local } else { OnError::Raise };
        let call = Call::Lease(Id { name: &self.limiter.name, key: &self.key }, call);
        match self.limiter.store.run(call, on_error, via).await?.leased() {
            Leased::Counted { tally, .. } => Ok(tally),
            Leased::Uncounted(_) => {
                Err(Error::store("neither the store nor the local copy could count the lease"))
            }
        }
    }

    fn is_ours(&self) -> bool {
        self.generation == fork::generation() && !self.is_let_go.load(Relaxed)
    }
}

/// Each process counts up from a random number of its own.
pub(super) fn new_id(limiter: &InFlightLimiter) -> u64 {
    static NEXT: PerProcess<AtomicU64> = PerProcess::new();
    let next = NEXT.get_or_init(|| getrandom::u64().expect("the system has random numbers").into());
    limiter.store.lease_id(next.fetch_add(1, Relaxed))
}
