//! Requests that an HTTP client sends to someone else's API.

use std::ffi::c_char;

use sluicegate::host::gate::Gate;
use sluicegate::host::outbound::OutboundPolicy;
use sluicegate::host::{Operation, OptionValue, Reply};

use crate::argument::{self, output};
use crate::gate::{any_limiter, read_parts, sluicegate_part};
use crate::guard::guard;
use crate::handle::new_resource;
use crate::status::{Failure, sluicegate_status};
use crate::structs::{self, versioned};
use crate::text::sluicegate_text;
use crate::waiter::{self, sluicegate_waiter};

/// An HTTP client's options. Zero is each one's default.
#[repr(C)]
pub struct sluicegate_outbound_options {
    /// Set this to `sizeof(sluicegate_outbound_options)`.
    pub size: u32,
    /// How many times a request that the provider refuses is sent again; NULL for 2.
    pub retries: *const i64,
    /// The longest pause that a provider can bring about; NULL for a minute.
    pub max_pause: *const i64,
    /// How long a request may wait for room; NULL for as long as it takes.
    pub timeout: *const i64,
    /// How much longer one request may take to arrive than another; NULL for 5% of each rule's period, up to 2 seconds.
    pub margin: *const i64,
    /// Within a process, a higher one goes first.
    pub priority: i64,
}
versioned!(sluicegate_outbound_options, 48);

/// Refuses options that would fail every request. Call it when the client is set up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_outbound_check(
    options: *const sluicegate_outbound_options,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    // SAFETY: the ABI's contract.
    guard(error, || unsafe { policy(options) }.map(drop))
}

/// Begins a request to `host`, which is the key of each part that has none. `options` may be NULL.
///
/// Step the waiter to its end before each time that you send the request. Free it when the last response's body has ended,
/// which frees its slots.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_outbound_begin(
    options: *const sluicegate_outbound_options,
    host: *const c_char,
    host_length: usize,
    parts: *const sluicegate_part,
    count: usize,
    waiter: Option<&mut *mut sluicegate_waiter>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let (waiter, call) = (output("the waiter", waiter)?, new_resource());
        // SAFETY: the ABI's contract.
        unsafe {
            let host = String::from_utf8_lossy(argument::bytes("the host", host, host_length)?);
            call.begin_outbound(policy(options)?, &host, read_parts(parts, count, any_limiter)?)?;
        }
        *waiter = waiter::insert(call)?;
        Ok(())
    })
}

/// Heeds a response. `headers` has a line of "Name: value" for each. If `can_resend` is 1, `*must_resend` may be set to 1:
/// then drop the response, and wait and send again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_outbound_respond(
    waiter: *const sluicegate_waiter,
    status: u32,
    headers: *const c_char,
    headers_length: usize,
    can_resend: u32,
    must_resend: Option<&mut u32>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let must_resend = output("must_resend", must_resend)?;
        // SAFETY: the ABI's contract.
        let reply = unsafe { respond(waiter, status, headers, headers_length, can_resend) }?.run()?;
        *must_resend = matches!(reply, Reply::Flag(true)).into();
        Ok(())
    })
}

/// Counts the request as what it turned out to cost. There is a cost for each part, and -1 leaves the estimate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_outbound_settle(
    waiter: *const sluicegate_waiter,
    costs: *const i64,
    count: usize,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    // SAFETY: the ABI's contract.
    guard(error, || Ok(unsafe { settle(waiter, costs, count) }?.run().map(drop)?))
}

/// `headers` is NULL, or points to `length` bytes.
pub(crate) unsafe fn respond(
    waiter: *const sluicegate_waiter,
    status: u32,
    headers: *const c_char,
    length: usize,
    can_resend: u32,
) -> Result<Operation, Failure> {
    // SAFETY: the caller's promise.
    let headers = unsafe { argument::optional_bytes("the headers", headers, length) }?.unwrap_or_default();
    Ok(Operation::Respond {
        call: waiter::resource(waiter)?,
        status: status.try_into().unwrap_or(u16::MAX),
        headers: String::from_utf8_lossy(headers).into(),
        can_resend: can_resend != 0,
    })
}

/// `costs` is NULL, or points to `count` numbers.
pub(crate) unsafe fn settle(
    waiter: *const sluicegate_waiter,
    costs: *const i64,
    count: usize,
) -> Result<Operation, Failure> {
    Gate::check_count(count)?;
    if costs.is_null() {
        return Err(argument::null("the costs"));
    }
    // SAFETY: the caller's promise.
    let costs = unsafe { std::slice::from_raw_parts(costs, count) };
    let costs = costs.iter().map(|&cost| (cost != -1).then(|| argument::cost(cost)).transpose());
    Ok(Operation::SettleCosts { call: waiter::resource(waiter)?, costs: costs.collect::<Result<_, _>>()? })
}

/// `options` keeps the ABI's contract.
unsafe fn policy(options: *const sluicegate_outbound_options) -> Result<OutboundPolicy, Failure> {
    // SAFETY: the caller's promise.
    let options = unsafe {
        let given = structs::read_options(options)?;
        [
            given.retries.as_ref().map(|&retries| ("retries", OptionValue::Integer(retries))),
            argument::duration_option("max_pause", given.max_pause)?,
            argument::duration_option("timeout", given.timeout)?,
            argument::duration_option("margin", given.margin)?,
            Some(("priority", OptionValue::Integer(given.priority))),
        ]
    };
    argument::configure(OutboundPolicy::default(), options)
}
