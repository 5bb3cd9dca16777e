//! An operation as a struct, and the future that carries it out.

use std::ffi::{c_char, c_void};
use std::pin::Pin;

use sluicegate::Limiter;
use sluicegate::host::{self, Items, Mode};

use crate::admission::{self, AdmissionDestination};
use crate::decision::Destination;
use crate::gate::{self, sluicegate_request};
use crate::group::{sluicegate_item, with_items};
use crate::in_flight::IN_FLIGHT_LIMITERS;
use crate::lease::{self, GrantDestination};
use crate::limiter::LIMITERS;
use crate::reply::{Answer, sluicegate_reply};
use crate::status::Failure;
use crate::store::STORES;
use crate::{acquirer, argument, json, keys, waiter};

/// `sluicegate_limiter_consume`: a limiter, `key` and `cost`. Gives a decision.
pub const SLUICEGATE_CALL_CONSUME: u32 = 1;
/// `sluicegate_limiter_peek`: a limiter, `key` and `cost`. Gives a decision.
pub const SLUICEGATE_CALL_PEEK: u32 = 2;
/// `sluicegate_limiter_reserve`: a limiter, `key`, `cost`, and `max_wait` in `duration`. Gives a decision.
pub const SLUICEGATE_CALL_RESERVE: u32 = 3;
/// `sluicegate_limiter_charge`: a limiter, `key` and `cost`. Gives a decision.
pub const SLUICEGATE_CALL_CHARGE: u32 = 4;
/// `sluicegate_items_consume`: no handle, `items` and `count`. Gives a decision.
pub const SLUICEGATE_CALL_CONSUME_ALL: u32 = 5;
/// `sluicegate_limiter_refund`: a limiter, `key`, `cost` and `at`.
pub const SLUICEGATE_CALL_REFUND: u32 = 6;
/// `sluicegate_limiter_block`: a limiter, `key` and `duration`.
pub const SLUICEGATE_CALL_BLOCK: u32 = 7;
/// `sluicegate_limiter_reset`: a limiter and `key`.
pub const SLUICEGATE_CALL_RESET: u32 = 8;
/// `sluicegate_limiter_usage`: a limiter and `key`. Gives a text.
pub const SLUICEGATE_CALL_USAGE: u32 = 9;
/// `sluicegate_store_inspect`: a store, `name` and `key`. Gives a text.
pub const SLUICEGATE_CALL_INSPECT: u32 = 10;
/// `sluicegate_store_ping`: a store.
pub const SLUICEGATE_CALL_PING: u32 = 11;
/// `sluicegate_keys_next`: a listing that has no call in flight. Gives a text, or none at the end.
pub const SLUICEGATE_CALL_NEXT_KEY: u32 = 12;
/// `sluicegate_waiter_step`: a waiter that has no call in flight. Gives a sleep, or else a decision.
pub const SLUICEGATE_CALL_WAITER_STEP: u32 = 13;
/// Frees a waiter that has no call in flight, and answers when its refunds are made. Unlike
/// `sluicegate_waiter_free`, it also undoes a wait that `SLUICEGATE_CALL_WAITER_STEP` has ended.
pub const SLUICEGATE_CALL_WAITER_CANCEL: u32 = 14;
/// `sluicegate_in_flight_limiter_acquire`: an in-flight limiter, `key`, and the time-out in `duration`. Gives a
/// grant. It can't be cancelled: for that, step an acquirer.
pub const SLUICEGATE_CALL_ACQUIRE: u32 = 15;
/// `sluicegate_acquirer_step`: an acquirer that has no call in flight. Gives a sleep, or else a grant.
pub const SLUICEGATE_CALL_ACQUIRER_STEP: u32 = 16;
/// `sluicegate_lease_renew`: a lease. Gives the number 1 if it is live, else 0.
pub const SLUICEGATE_CALL_RENEW: u32 = 17;
/// `sluicegate_lease_release`: a lease. Gives the count as a number.
pub const SLUICEGATE_CALL_RELEASE: u32 = 18;
/// `sluicegate_gate_admit`: a gate and `request`. Gives an admission.
pub const SLUICEGATE_CALL_ADMIT: u32 = 19;
/// `sluicegate_pass_settle`: a pass and `status`.
pub const SLUICEGATE_CALL_SETTLE: u32 = 20;

/// An operation and its arguments. Only the fields that the operation names are read.
#[repr(C)]
pub struct sluicegate_call {
    /// Set this to `sizeof(sluicegate_call)`.
    pub size: u32,
    /// A `SLUICEGATE_CALL_`.
    pub operation: u32,
    /// The limiter, or whatever other handle the operation names.
    pub handle: *const c_void,
    /// The key.
    pub key: *const c_char,
    /// Its length in bytes.
    pub key_length: usize,
    /// The cost.
    pub cost: i64,
    /// A block's length, a reservation's `max_wait`, or a time-out.
    pub duration: i64,
    /// When a refund's cost was taken, or NULL.
    pub at: *const i64,
    /// A limiter's name.
    pub name: *const c_char,
    /// The items.
    pub items: *const sluicegate_item,
    /// How many there are.
    pub count: usize,
    /// The request.
    pub request: *const sluicegate_request,
    /// A response's status.
    pub status: u32,
}

/// An operation that owns all that it needs.
pub(crate) type Work = Pin<Box<dyn Future<Output = Result<Answer, Failure>> + Send>>;

/// In each method, `self` is a caller's, and so its pointers keep the ABI's contract.
impl sluicegate_call {
    /// Checks that the reply has somewhere for what the operation can give.
    pub(crate) unsafe fn check(&self, reply: &sluicegate_reply) -> Result<(), Failure> {
        // SAFETY: the caller's promise.
        unsafe {
            match self.operation {
                SLUICEGATE_CALL_CONSUME..=SLUICEGATE_CALL_CONSUME_ALL | SLUICEGATE_CALL_WAITER_STEP => {
                    Destination::new(reply.decision).map(drop)
                }
                SLUICEGATE_CALL_ACQUIRE | SLUICEGATE_CALL_ACQUIRER_STEP => {
                    GrantDestination::new(reply.grant).map(drop)
                }
                SLUICEGATE_CALL_ADMIT => AdmissionDestination::new(reply.admission).map(drop),
                _ => Ok(()),
            }
        }
    }

    /// Copies the arguments. Nothing is counted before the result is polled.
    pub(crate) unsafe fn work(&self) -> Result<Work, Failure> {
        // SAFETY: the caller's promise.
        unsafe {
            match self.operation {
                SLUICEGATE_CALL_CONSUME => self.decide(Mode::Consume),
                SLUICEGATE_CALL_PEEK => self.decide(Mode::Peek),
                SLUICEGATE_CALL_RESERVE => {
                    self.decide(host::reserve_mode(argument::duration("max_wait", self.duration)?)?)
                }
                SLUICEGATE_CALL_CHARGE => self.decide(Mode::Charge),
                SLUICEGATE_CALL_CONSUME_ALL => self.consume_all(),
                SLUICEGATE_CALL_REFUND => self.refund(),
                SLUICEGATE_CALL_BLOCK => {
                    let duration = argument::duration("a block", self.duration)?;
                    self.on_key(async move |limiter, key| {
                        Ok(limiter.block_async(key, duration).await?.into())
                    })
                }
                SLUICEGATE_CALL_RESET => {
                    self.on_key(async |limiter, key| Ok(limiter.reset_async(key).await?.into()))
                }
                SLUICEGATE_CALL_USAGE => {
                    self.on_key(async |limiter, key| Ok(json::usage(limiter.usage_async(key).await?).into()))
                }
                SLUICEGATE_CALL_INSPECT => self.inspect(),
                SLUICEGATE_CALL_PING => {
                    let store = STORES.get(self.handle.cast())?;
                    Ok(Box::pin(async move { Ok(store.ping_async().await?.into()) }))
                }
                SLUICEGATE_CALL_NEXT_KEY => keys::next(self.handle.cast()),
                SLUICEGATE_CALL_WAITER_STEP => waiter::step(self.handle.cast()),
                SLUICEGATE_CALL_WAITER_CANCEL => waiter::cancel(self.handle.cast()),
                SLUICEGATE_CALL_ACQUIRE => self.acquire(),
                SLUICEGATE_CALL_ACQUIRER_STEP => acquirer::step(self.handle.cast()),
                SLUICEGATE_CALL_RENEW => lease::renew_later(self.handle.cast()),
                SLUICEGATE_CALL_RELEASE => lease::release_later(self.handle.cast()),
                SLUICEGATE_CALL_ADMIT => gate::admit_later(self.handle.cast(), self.request),
                SLUICEGATE_CALL_SETTLE => admission::settle_later(self.handle.cast(), self.status),
                other => {
                    Err(Failure::config(format!("set the operation to a SLUICEGATE_CALL_, not {other}")))
                }
            }
        }
    }

    unsafe fn decide(&self, mode: Mode) -> Result<Work, Failure> {
        let cost = argument::cost(self.cost)?;
        // SAFETY: the caller's promise.
        unsafe {
            self.on_key(async move |limiter, key| {
                Ok(Answer::Decision(host::decide_async(&limiter, mode, &key, cost).await?))
            })
        }
    }

    unsafe fn consume_all(&self) -> Result<Work, Failure> {
        // SAFETY: the caller's promise.
        let items = unsafe { with_items(self.items, self.count, Items::copy) }?;
        Ok(Box::pin(async move { Ok(Answer::Decision(items.consume().await?)) }))
    }

    unsafe fn refund(&self) -> Result<Work, Failure> {
        let cost = argument::cost(self.cost)?;
        // SAFETY: the caller's promise.
        unsafe {
            let at = self.at.as_ref().map(|&at| argument::time("at", at)).transpose()?;
            self.on_key(async move |limiter, key| Ok(limiter.refund_async(key, cost, at).await?.into()))
        }
    }

    unsafe fn acquire(&self) -> Result<Work, Failure> {
        let limiter = IN_FLIGHT_LIMITERS.get(self.handle.cast())?;
        // SAFETY: the caller's promise.
        let (key, timeout) = (unsafe { self.key() }?, argument::duration("the timeout", self.duration)?);
        Ok(Box::pin(async move { Ok(Answer::Grant(limiter.acquire_async(key, timeout).await?)) }))
    }

    unsafe fn inspect(&self) -> Result<Work, Failure> {
        let store = STORES.get(self.handle.cast())?;
        // SAFETY: the caller's promise.
        let (name, key) =
            unsafe { (host::copy_name(argument::setting("the name", self.name)?)?, self.key()?) };
        Ok(Box::pin(async move { Ok(json::record(store.inspect_async(&name, key).await?).into()) }))
    }

    unsafe fn on_key<F>(&self, operation: impl FnOnce(Limiter, Vec<u8>) -> F) -> Result<Work, Failure>
    where
        F: Future<Output = Result<Answer, Failure>> + Send + 'static,
    {
        // SAFETY: the caller's promise.
        Ok(Box::pin(operation(LIMITERS.get(self.handle.cast())?.clone(), unsafe { self.key() }?)))
    }

    unsafe fn key(&self) -> Result<Vec<u8>, Failure> {
        // SAFETY: the caller's promise.
        Ok(host::copy_key(unsafe { argument::bytes("the key", self.key, self.key_length) }?)?)
    }
}
