//! Everything that a host can ask for that may wait for a store.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use sluicegate_core::Mode;

use super::reply::Reply;
use super::resource::{Progress, Resource};
use crate::http::{AnyLimiter, Gate, RequestInfo, RequestOutcome};
use crate::limiter::{Items, Limiter};
use crate::model::{Error, NewOverride, Target};
use crate::runtime::task::{self, Via, finish};
use crate::store::Store;

/// An operation with its arguments, which it owns. Nothing happens until it is run or started.
#[allow(missing_docs, reason = "the fields are the arguments of the method that each variant names")]
pub enum Operation {
    /// [`Limiter::consume`], `peek`, `reserve` or `charge`.
    Decide { limiter: Limiter, mode: Mode, key: Vec<u8>, cost: u64 },
    /// [`consume_all`](crate::consume_all).
    ConsumeAll(Items),
    /// [`Limiter::refund`].
    Refund { limiter: Limiter, key: Vec<u8>, cost: u64, at: Option<u64> },
    /// [`Limiter::block`].
    Block { limiter: Limiter, key: Vec<u8>, duration: Duration },
    /// [`Limiter::reset`].
    Reset { limiter: Limiter, key: Vec<u8> },
    /// [`Limiter::usage`].
    Usage { limiter: Limiter, key: Vec<u8> },
    /// [`Limiter::set_override`], for either kind of limiter.
    SetOverride(AnyLimiter, Box<NewOverride>),
    /// [`Limiter::remove_override`]. It gives whether there was one.
    RemoveOverride(AnyLimiter, Target),
    /// [`Limiter::overrides`].
    Overrides(AnyLimiter),
    /// [`attempt_all`](crate::attempt_all). It gives an admission that has only a decision.
    ///
    /// If anything was counted, a permit goes in `permit`. Settle that with [`Operation::end_attempt`]. Releasing it, or
    /// dropping it, counts as a failure.
    Attempt { items: Items, permit: Resource },
    /// [`Store::inspect`].
    Inspect { store: Store, name: String, key: Vec<u8> },
    /// [`Store::ping`].
    Ping(Store),
    /// Up to `count` more keys of a listing.
    NextKeys { listing: Resource, count: usize },
    /// Does all that a wait can do without sleeping. A slot that it gets goes in `lease`, which may be the same resource.
    ///
    /// Stepping a permit serves its delay, and ends in an admission that is empty unless the request is refused after all.
    Step { wait: Resource, lease: Resource },
    /// Follows a step that gave a sleep, in place of sleeping. It ends when another step is due, when the resource is
    /// [woken](Resource::wake) or released, or after `at_most`.
    Pause { wait: Resource, at_most: Option<Duration> },
    /// Steps a wait for a slot to its end. The lease takes the wait's place.
    Acquire(Resource),
    /// [`Lease::renew`](crate::Lease::renew).
    Renew(Resource),
    /// Applies a request's limits. If the request gets a permit, that goes in `permit`.
    Admit { gate: Arc<Gate>, request: Box<RequestInfo>, permit: Resource },
    /// Tells a permit how its request was answered.
    Settle(Resource, RequestOutcome),
    /// [`OutboundCall::respond`](crate::http::OutboundCall::respond).
    Respond { call: Resource, status: u16, headers: String, can_resend: bool },
    /// [`OutboundCall::settle`](crate::http::OutboundCall::settle).
    SettleCosts { call: Resource, costs: Vec<Option<u64>> },
    /// Empties a resource: frees its slots, or cancels its wait. That also undoes a wait which an async step has ended,
    /// since the caller may have gone before the decision came.
    Release(Resource),
}

impl Operation {
    /// A step whose lease, if it gets one, takes the wait's place.
    pub fn step(wait: &Resource) -> Self {
        Self::Step { wait: wait.clone(), lease: wait.clone() }
    }

    /// Tells the permit of an [`Attempt`](Self::Attempt) how that ended. Only the first does anything.
    pub fn end_attempt(permit: Resource, has_succeeded: bool) -> Self {
        Self::Settle(
            permit,
            if has_succeeded { RequestOutcome::Answered(200) } else { RequestOutcome::Unanswered },
        )
    }

    /// Whether it may wait, as for the network. If not, [`run`](Self::run) takes less time than a turn of an event loop.
    pub fn is_remote(&self) -> bool {
        match self {
            Self::Decide { limiter, .. }
            | Self::Refund { limiter, .. }
            | Self::Block { limiter, .. }
            | Self::Reset { limiter, .. }
            | Self::Usage { limiter, .. } => limiter.store.is_remote(),
            Self::ConsumeAll(items) | Self::Attempt { items, .. } => items.store().is_remote(),
            Self::SetOverride(limiter, _) | Self::RemoveOverride(limiter, _) | Self::Overrides(limiter) => {
                limiter.override_scope().0.is_remote()
            }
            Self::Inspect { store, .. } | Self::Ping(store) => store.is_remote(),
            Self::NextKeys { listing: resource, .. }
            | Self::Respond { call: resource, .. }
            | Self::SettleCosts { call: resource, .. }
            | Self::Acquire(resource)
            | Self::Renew(resource)
            | Self::Release(resource) => resource.is_remote(),
            Self::Step { wait, .. } => wait.steps_remotely(),
            Self::Pause { .. } => true,
            Self::Admit { request, .. } => request.is_remote(),
            Self::Settle(permit, outcome) => permit.settles_remotely(*outcome),
        }
    }

    /// Runs it on this thread. Threads that use one wait or listing at once take turns.
    pub fn run(self) -> Result<Reply, Error> {
        match &self {
            Self::NextKeys { listing: resource, .. }
            | Self::Step { wait: resource, .. }
            | Self::Pause { wait: resource, .. } => {
                resource.clone().in_turn(|| finish(self.run_via(Via::Thread)))
            }
            _ => finish(self.run_via(Via::Thread)),
        }
    }

    /// Starts it, without waiting for the network. It always runs to its end.
    ///
    /// If it ends at once, this returns its result and `done` is never called. Otherwise `done` is called once, on one of
    /// the library's threads. The outer `Err` is a panic.
    pub fn start(
        self,
        done: impl FnOnce(thread::Result<Result<Reply, Error>>) + Send + 'static,
    ) -> Option<thread::Result<Result<Reply, Error>>> {
        match self {
            // A future of its own, so that each of a million queued decisions takes no more memory than it needs.
            Self::Decide { limiter, mode, key, cost } => task::start(
                async move { limiter.decide_async(mode, &key, cost).await.map(Reply::Decision) },
                done,
            ),
            Self::Pause { wait, at_most } => task::start(
                async move { wait.pause(at_most, Via::Waker).await.map(|()| Reply::Nothing) },
                done,
            ),
            other => task::start(other.run_via(Via::Waker), done),
        }
    }

    /// Starts it, and ignores its result.
    pub fn start_unwatched(self) {
        drop(self.start(drop));
    }

    async fn run_via(self, via: Via) -> Result<Reply, Error> {
        let nothing = |()| Reply::Nothing;
        match self {
            Self::Decide { limiter, mode, key, cost } => {
                limiter.decide_via(mode, &key, cost, via).await.map(Reply::Decision)
            }
            Self::ConsumeAll(items) => items.consume(via).await.map(Reply::Decision),
            Self::Refund { limiter, key, cost, at } => {
                limiter.refund_via(&key, cost, at, via).await.map(nothing)
            }
            Self::Block { limiter, key, duration } => {
                limiter.block_via(&key, duration, via).await.map(nothing)
            }
            Self::Reset { limiter, key } => limiter.reset_via(&key, via).await.map(nothing),
            Self::Usage { limiter, key } => Ok(Reply::Report(limiter.usage_via(&key, via).await?.into())),
            Self::SetOverride(limiter, new) => {
                Box::pin(limiter.override_scope().set(*new, via)).await.map(nothing)
            }
            Self::RemoveOverride(limiter, target) => {
                Box::pin(limiter.override_scope().remove(&target, via)).await.map(Reply::Flag)
            }
            Self::Overrides(limiter) => {
                Ok(Reply::Report(Box::pin(limiter.override_scope().list(via)).await?.into()))
            }
            Self::Attempt { items, permit } => {
                let (admission, permit) = permit.attempt(&items, via).await?;
                Ok(Reply::Admission(admission.into(), permit))
            }
            Self::Inspect { store, name, key } => {
                Ok(Reply::Report(store.inspect_via(&name, &key, via).await?.into()))
            }
            Self::Ping(store) => store.ping_via(via).await.map(nothing),
            Self::NextKeys { listing, count } => listing.next_keys(count, via).await.map(Reply::Keys),
            Self::Step { wait, lease } => step(&wait, lease, via).await,
            Self::Pause { wait, at_most } => Box::pin(wait.pause(at_most, via)).await.map(nothing),
            Self::Acquire(wait) => loop {
                match step(&wait, wait.clone(), via).await? {
                    Reply::Sleep(_) => Box::pin(wait.pause(None, via)).await?,
                    reply => return Ok(reply),
                }
            },
            Self::Renew(lease) => lease.renew(via).await.map(Reply::Flag),
            Self::Admit { gate, request, permit } => {
                let (admission, permit) = permit.admit(&gate, *request, via).await?;
                Ok(Reply::Admission(admission.into(), permit))
            }
            Self::Settle(permit, outcome) => {
                permit.settle(outcome, via).await;
                Ok(Reply::Nothing)
            }
            Self::Respond { call, status, headers, can_resend } => {
                Box::pin(call.respond(status, &headers, can_resend, via)).await.map(Reply::Flag)
            }
            Self::SettleCosts { call, costs } => Box::pin(call.settle_costs(&costs, via)).await.map(nothing),
            Self::Release(resource) => Ok(Reply::Released(resource.release(via).await)),
        }
    }
}

async fn step(wait: &Resource, lease: Resource, via: Via) -> Result<Reply, Error> {
    Ok(match wait.step(&lease, via).await? {
        Progress::Sleep(duration) => Reply::Sleep(duration),
        Progress::Decided(decision) => Reply::Decision(decision),
        Progress::Granted(grant) => Reply::Grant(grant, lease),
        Progress::Admitted(admission) => Reply::Admission(admission, None),
    })
}
