//! Work that counts only if it fails, such as a login.

use std::fmt;

use super::Limiter;
use super::charges::{Charges, PROVISIONAL, Settlement};
use super::group::{Items, Request, borrowed, decide_all};
use crate::model::{Decision, Error};
use crate::runtime::task::{self, Via, finish};

/// A try that is counted from its start, and refunded if it succeeds.
///
/// Dropping it counts as a failure: in the background, if it came from an async call. Ending it is never an error.
///
/// ```
/// # use sluicegate::{Limiter, Store};
/// # let is_right = |password: &str| password == "correct horse";
/// let logins = Limiter::new("login", "3/hour block=1h", &Store::open("memory://")?)?;
///
/// for password in ["guess", "correct horse"] {
///     let attempt = logins.attempt("ada")?;
///     if attempt.allowed() && is_right(password) {
///         attempt.succeed();
///     }
/// }
/// assert_eq!(logins.usage("ada")?[0].used, 1);
/// # Ok::<(), sluicegate::Error>(())
/// ```
#[must_use = "an attempt counts as failed when it is dropped"]
pub struct Attempt {
    decision: Decision,
    charges: Charges,
    /// How it was begun, and so how it fails when it is dropped.
    via: Via,
}

impl Limiter {
    /// Begins an [`Attempt`] of cost 1.
    pub fn attempt(&self, key: impl AsRef<[u8]>) -> Result<Attempt, Error> {
        attempt_all(&[(self, key, 1)])
    }

    /// [`attempt`](Self::attempt), without blocking on the network.
    pub async fn attempt_async(&self, key: impl AsRef<[u8]>) -> Result<Attempt, Error> {
        attempt_all_async(&[(self, key.as_ref(), 1)]).await
    }
}

/// Begins one [`Attempt`] on the items of [`consume_all`](crate::consume_all): on all of them, or on none.
pub fn attempt_all<K: AsRef<[u8]>>(items: &[(&Limiter, K, u64)]) -> Result<Attempt, Error> {
    finish(Attempt::begin(&borrowed(items)?, Via::Thread))
}

/// [`attempt_all`], without blocking on the network. If the future is dropped, the attempt counts as failed.
pub async fn attempt_all_async<K: AsRef<[u8]>>(items: &[(&Limiter, K, u64)]) -> Result<Attempt, Error> {
    let items = Items::copy(items)?;
    task::to_its_end(async move { Attempt::begin(&items.requests(), Via::Waker).await }).await
}

impl Attempt {
    pub(crate) async fn begin(requests: &[Request<'_>], via: Via) -> Result<Self, Error> {
        let (decided, charges) = (decide_all(PROVISIONAL, requests, via).await?, Charges::default());
        charges.add_taken(requests, &decided, |index| index);
        Ok(Self { decision: decided.decision, charges, via })
    }

    /// Whether the work may go ahead. If not, nothing is counted.
    pub fn allowed(&self) -> bool {
        self.decision.allowed
    }

    /// Why, and what is left.
    pub fn decision(&self) -> &Decision {
        &self.decision
    }

    /// Gives its cost back.
    pub fn succeed(self) {
        finish(self.charges.settle(Settlement::Refund, Via::Thread));
    }

    /// Keeps its cost. If that has used up a rule with `block=`, the block starts.
    pub fn fail(self) {
        finish(self.charges.settle(Settlement::KeepAndBlock, Via::Thread));
    }

    /// [`succeed`](Self::succeed), without blocking on the network. Once polled, it goes on if it is dropped.
    pub async fn succeed_async(self) {
        task::to_its_end(self.charges.settle(Settlement::Refund, Via::Waker)).await;
    }

    /// [`fail`](Self::fail), without blocking on the network.
    pub async fn fail_async(self) {
        task::to_its_end(self.charges.settle(Settlement::KeepAndBlock, Via::Waker)).await;
    }

    /// Leaves the settling to the caller.
    pub(crate) fn into_parts(mut self) -> (Decision, Charges) {
        (self.decision.clone(), std::mem::take(&mut self.charges))
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        match self.via {
            Via::Thread => finish(self.charges.settle(Settlement::KeepAndBlock, Via::Thread)),
            Via::Waker => self.charges.settle_in_background(Settlement::KeepAndBlock),
        }
    }
}

impl fmt::Debug for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Attempt").field(&self.decision).finish()
    }
}
