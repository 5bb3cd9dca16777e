//! A limiter's operations as futures.

use std::time::Duration;

use sluicegate_core::Mode;

use crate::limiter::{Limiter, wait_all_async};
use crate::model::{Decision, Error, Usage, argument};
use crate::runtime::task::Via;

/// These never block on the network, and need no particular runtime. On a local store they are ready
/// at once. Calls that are waiting for one server go to it as one batch. A future that is dropped
/// after its call was sent may still be counted.
impl Limiter {
    /// See [`consume`](Self::consume).
    pub async fn consume_async(&self, key: impl AsRef<[u8]>, cost: u64) -> Result<Decision, Error> {
        self.decide_async(Mode::Consume, key.as_ref(), cost).await
    }

    /// See [`peek`](Self::peek).
    pub async fn peek_async(&self, key: impl AsRef<[u8]>, cost: u64) -> Result<Decision, Error> {
        self.decide_async(Mode::Peek, key.as_ref(), cost).await
    }

    /// See [`reserve`](Self::reserve).
    pub async fn reserve_async(
        &self,
        key: impl AsRef<[u8]>,
        cost: u64,
        max_wait: Duration,
    ) -> Result<Decision, Error> {
        self.decide_async(Mode::Reserve(argument::duration("max_wait", max_wait)?), key.as_ref(), cost).await
    }

    /// See [`wait`](Self::wait). Dropping the future cancels the wait, and leaves nothing counted.
    pub async fn wait_async(
        &self,
        key: impl AsRef<[u8]>,
        cost: u64,
        timeout: Duration,
    ) -> Result<Decision, Error> {
        wait_all_async(&[(self, key.as_ref(), cost)], timeout).await
    }

    /// See [`charge`](Self::charge).
    pub async fn charge_async(&self, key: impl AsRef<[u8]>, cost: u64) -> Result<Decision, Error> {
        self.decide_async(Mode::Charge, key.as_ref(), cost).await
    }

    /// See [`refund`](Self::refund).
    pub async fn refund_async(&self, key: impl AsRef<[u8]>, cost: u64, at: Option<u64>) -> Result<(), Error> {
        self.refund_via(key.as_ref(), cost, at, Via::Waker).await
    }

    /// See [`block`](Self::block).
    pub async fn block_async(&self, key: impl AsRef<[u8]>, duration: Duration) -> Result<(), Error> {
        self.block_via(key.as_ref(), duration, Via::Waker).await
    }

    /// See [`reset`](Self::reset).
    pub async fn reset_async(&self, key: impl AsRef<[u8]>) -> Result<(), Error> {
        self.reset_via(key.as_ref(), Via::Waker).await
    }

    /// See [`usage`](Self::usage).
    pub async fn usage_async(&self, key: impl AsRef<[u8]>) -> Result<Vec<Usage>, Error> {
        self.usage_via(key.as_ref(), Via::Waker).await
    }
}
