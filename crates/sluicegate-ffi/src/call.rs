//! An operation as a struct.

use std::ffi::{c_char, c_void};

use sluicegate::host::{self, Items, Mode, Operation};

use crate::admission::{self, AdmissionDestination};
use crate::gate::{self, sluicegate_request};
use crate::group::{sluicegate_item, with_items};
use crate::in_flight::begin_acquiring;
use crate::lease::LEASES;
use crate::limiter::LIMITERS;
use crate::overrides::{self, sluicegate_override};
use crate::reply::sluicegate_reply;
use crate::status::Failure;
use crate::store::STORES;
use crate::structs::{Destination, versioned};
use crate::{acquirer, argument, attempt, keys, outbound, pause, waiter};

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
/// `sluicegate_wait_pause` with no `at_most`: a waiter, an acquirer or a pass that has no call in flight.
pub const SLUICEGATE_CALL_PAUSE: u32 = 21;
/// `sluicegate_pass_step`: a pass that has no call in flight. Gives a sleep, or else an admission.
pub const SLUICEGATE_CALL_PASS_STEP: u32 = 22;
/// `sluicegate_outbound_respond`: a waiter, `status`, `headers` and `can_resend`. Gives the number 1 to send again, else 0.
pub const SLUICEGATE_CALL_RESPOND: u32 = 23;
/// `sluicegate_outbound_settle`: a waiter, `costs` and `count`.
pub const SLUICEGATE_CALL_SETTLE_COSTS: u32 = 24;
/// `sluicegate_items_attempt`: no handle, `items` and `count`. Gives an admission, which has only the decision and the pass.
pub const SLUICEGATE_CALL_ATTEMPT: u32 = 25;
/// `sluicegate_override_set`: a limiter or an in-flight limiter, and `setting`.
pub const SLUICEGATE_CALL_SET_OVERRIDE: u32 = 26;
/// `sluicegate_override_remove`: the same. Gives the number 1 if there was one, else 0.
pub const SLUICEGATE_CALL_REMOVE_OVERRIDE: u32 = 27;
/// `sluicegate_override_list`: a limiter or an in-flight limiter. Gives a text.
pub const SLUICEGATE_CALL_OVERRIDES: u32 = 28;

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
    /// Its headers.
    pub headers: *const c_char,
    /// Their length in bytes.
    pub headers_length: usize,
    /// What its request turned out to cost.
    pub costs: *const i64,
    /// 1 if its request can be sent again.
    pub can_resend: u32,
    /// An override.
    pub setting: *const sluicegate_override,
}
versioned!(sluicegate_call, 96);

impl sluicegate_call {
    /// Checks that the reply has somewhere for what the operation can give. Its pointers keep the ABI's contract.
    pub(crate) unsafe fn check(&self, reply: &sluicegate_reply) -> Result<(), Failure> {
        // SAFETY: the caller's promise.
        unsafe {
            match self.operation {
                SLUICEGATE_CALL_CONSUME..=SLUICEGATE_CALL_CONSUME_ALL | SLUICEGATE_CALL_WAITER_STEP => {
                    Destination::new(reply.decision).map(drop)
                }
                SLUICEGATE_CALL_ACQUIRE | SLUICEGATE_CALL_ACQUIRER_STEP => {
                    Destination::new(reply.grant).map(drop)
                }
                SLUICEGATE_CALL_ADMIT | SLUICEGATE_CALL_PASS_STEP | SLUICEGATE_CALL_ATTEMPT => {
                    AdmissionDestination::new(reply.admission).map(drop)
                }
                _ => Ok(()),
            }
        }
    }

    /// Copies the arguments, whose pointers keep the ABI's contract.
    pub(crate) unsafe fn to_operation(&self) -> Result<Operation, Failure> {
        let handle = self.handle;
        let limiter = || LIMITERS.get(handle.cast()).map(|limiter| limiter.clone());
        let store = || STORES.get(handle.cast()).map(|store| store.clone());
        let (cost, duration) = (|| argument::cost(self.cost), |what| argument::duration(what, self.duration));
        // SAFETY: the caller's promise.
        unsafe {
            let key = || argument::key(self.key, self.key_length);
            let decide = |mode| {
                Ok::<_, Failure>(Operation::Decide { mode, cost: cost()?, limiter: limiter()?, key: key()? })
            };
            Ok(match self.operation {
                SLUICEGATE_CALL_CONSUME => decide(Mode::Consume)?,
                SLUICEGATE_CALL_PEEK => decide(Mode::Peek)?,
                SLUICEGATE_CALL_RESERVE => decide(host::reserve_mode(duration("max_wait")?)?)?,
                SLUICEGATE_CALL_CHARGE => decide(Mode::Charge)?,
                SLUICEGATE_CALL_CONSUME_ALL => {
                    Operation::ConsumeAll(with_items(self.items, self.count, Items::copy)?)
                }
                SLUICEGATE_CALL_REFUND => {
                    let at = self.at.as_ref().map(|&at| argument::time("at", at)).transpose()?;
                    Operation::Refund { cost: cost()?, at, limiter: limiter()?, key: key()? }
                }
                SLUICEGATE_CALL_BLOCK => {
                    Operation::Block { duration: duration("a block")?, limiter: limiter()?, key: key()? }
                }
                SLUICEGATE_CALL_RESET => Operation::Reset { limiter: limiter()?, key: key()? },
                SLUICEGATE_CALL_USAGE => Operation::Usage { limiter: limiter()?, key: key()? },
                SLUICEGATE_CALL_INSPECT => Operation::Inspect {
                    store: store()?,
                    name: host::copy_name(argument::setting("the name", self.name)?)?,
                    key: key()?,
                },
                SLUICEGATE_CALL_PING => Operation::Ping(store()?),
                SLUICEGATE_CALL_NEXT_KEY => keys::next(handle.cast())?,
                SLUICEGATE_CALL_WAITER_STEP => waiter::step(handle.cast())?,
                SLUICEGATE_CALL_WAITER_CANCEL => waiter::cancel(handle.cast())?,
                SLUICEGATE_CALL_ACQUIRE => Operation::Acquire(begin_acquiring(
                    handle.cast(),
                    self.key,
                    self.key_length,
                    self.duration,
                    0,
                )?),
                SLUICEGATE_CALL_ACQUIRER_STEP => acquirer::step(handle.cast())?,
                SLUICEGATE_CALL_RENEW => Operation::Renew(LEASES.resource(handle.cast())?),
                SLUICEGATE_CALL_RELEASE => Operation::Release(LEASES.take_resource(handle.cast())?),
                SLUICEGATE_CALL_ADMIT => gate::admit(handle.cast(), self.request)?,
                SLUICEGATE_CALL_SETTLE => admission::settle(handle.cast(), self.status)?,
                SLUICEGATE_CALL_PAUSE => pause::pause(handle, None)?,
                SLUICEGATE_CALL_PASS_STEP => admission::step(handle.cast())?,
                SLUICEGATE_CALL_RESPOND => outbound::respond(
                    handle.cast(),
                    self.status,
                    self.headers,
                    self.headers_length,
                    self.can_resend,
                )?,
                SLUICEGATE_CALL_SETTLE_COSTS => outbound::settle(handle.cast(), self.costs, self.count)?,
                SLUICEGATE_CALL_ATTEMPT => attempt::begin(self.items, self.count)?,
                SLUICEGATE_CALL_SET_OVERRIDE => overrides::set(handle, self.setting)?,
                SLUICEGATE_CALL_REMOVE_OVERRIDE => overrides::remove(handle, self.setting)?,
                SLUICEGATE_CALL_OVERRIDES => Operation::Overrides(gate::any_limiter(handle)?),
                other => {
                    return Err(Failure::config(format!(
                        "set the operation to a SLUICEGATE_CALL_, not {other}"
                    )));
                }
            })
        }
    }
}
