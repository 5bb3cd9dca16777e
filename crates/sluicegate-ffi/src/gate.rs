//! Gates, and the requests that come to them.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use sluicegate::host::gate::{AnyLimiter, Gate, Part, RequestInfo};

use crate::admission::{AdmissionDestination, sluicegate_admission};
use crate::argument::{self, output};
use crate::call::Work;
use crate::handle::{Handles, Tag};
use crate::in_flight::IN_FLIGHT_LIMITERS;
use crate::limiter::LIMITERS;
use crate::reply::Answer;
use crate::status::{Failure, guard, sluicegate_status};
use crate::text::sluicegate_text;

/// All that a web framework's adapter does with a request, apart from the framework.
pub struct sluicegate_gate;

static GATES: Handles<sluicegate_gate, Arc<Gate>> = Handles::new(Tag::Gate);

/// A gate's options. NULL is each one's default.
#[repr(C)]
pub struct sluicegate_gate_options {
    /// Set this to `sizeof(sluicegate_gate_options)`.
    pub size: u32,
    /// As in `sluicegate_client_key`.
    pub trusted_proxies: *const c_char,
    /// Which responses count: "all" (the default), "failed" or "successful".
    pub count: *const c_char,
    /// "ietf" (the default), "legacy", "both" or "none".
    pub headers: *const c_char,
    /// A refusal's `detail`.
    pub message: *const c_char,
}

/// One limit on a request.
#[repr(C)]
pub struct sluicegate_part {
    /// Set this to `sizeof(sluicegate_part)`.
    pub size: u32,
    /// 1 to count each route apart.
    pub per_route: u32,
    /// A limiter, or an in-flight limiter.
    pub limiter: *const c_void,
    /// The key; NULL for the client's.
    pub key: *const c_char,
    /// Its length in bytes.
    pub key_length: usize,
    /// The cost. An in-flight limiter has no use for it.
    pub cost: i64,
}

/// A request, as a gate sees it. A text that it lacks is NULL.
#[repr(C)]
pub struct sluicegate_request {
    /// Set this to `sizeof(sluicegate_request)`.
    pub size: u32,
    /// The connection's remote address.
    pub peer: *const c_char,
    /// Its length in bytes.
    pub peer_length: usize,
    /// Every X-Forwarded-For header, joined with commas.
    pub forwarded_for: *const c_char,
    /// Its length in bytes.
    pub forwarded_for_length: usize,
    /// The route's template, such as "/users/{id}".
    pub route: *const c_char,
    /// Its length in bytes.
    pub route_length: usize,
    /// Its limits. The rate limiters among them must be on one store.
    pub parts: *const sluicegate_part,
    /// How many there are: 1 to 16.
    pub count: usize,
}

/// Makes a gate. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_gate_new(
    options: *const sluicegate_gate_options,
    gate: Option<&mut *mut sluicegate_gate>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let gate = output("the gate", gate)?;
        // SAFETY: the ABI's contract.
        let new = if options.is_null() { Gate::default() } else { unsafe { configured(options) }? };
        *gate = GATES.insert(Arc::new(new))?;
        Ok(())
    })
}

unsafe fn configured(options: *const sluicegate_gate_options) -> Result<Gate, Failure> {
    // SAFETY: the ABI's contract, and the check of the size.
    unsafe {
        argument::check_size("sluicegate_gate_options", options)?;
        Ok(Gate::new(
            argument::optional_setting("the trusted proxies", (*options).trusted_proxies)?,
            argument::optional_setting("count", (*options).count)?,
            argument::optional_setting("the style", (*options).headers)?,
            argument::optional_setting("the message", (*options).message)?,
        )?)
    }
}

/// Frees a gate. Its passes go on.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_gate_free(gate: *mut sluicegate_gate) {
    GATES.free(gate);
}

/// Applies a request's limits, all or nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_gate_admit(
    gate: *const sluicegate_gate,
    request: *const sluicegate_request,
    admission: *mut sluicegate_admission,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        // SAFETY: the ABI's contract.
        let (visit, destination) = unsafe { (visit(request)?, AdmissionDestination::new(admission)?) };
        destination.fill(GATES.get(gate)?.admit(visit)?)
    })
}

/// `SLUICEGATE_CALL_ADMIT`. `request` keeps the ABI's contract.
pub(crate) unsafe fn admit_later(
    gate: *const sluicegate_gate,
    request: *const sluicegate_request,
) -> Result<Work, Failure> {
    // SAFETY: the caller's promise.
    let (gate, visit) = (Arc::clone(&*GATES.get(gate)?), unsafe { visit(request) }?);
    Ok(Box::pin(async move { Ok(Answer::Admission(Box::new(gate.admit_async(visit).await?))) }))
}

unsafe fn visit(request: *const sluicegate_request) -> Result<RequestInfo, Failure> {
    // SAFETY: the ABI's contract, and the checks of the sizes.
    unsafe {
        argument::check_size("sluicegate_request", request)?;
        let request = &*request;
        let text = |what, data, len| -> Result<String, Failure> {
            Ok(String::from_utf8_lossy(argument::optional_bytes(what, data, len)?.unwrap_or_default()).into())
        };
        sluicegate::host::check_item_count(request.count)?;
        let stride = argument::check_size("sluicegate_part", request.parts)?;
        let parts = (0..request.count).map(|index| part(&*request.parts.byte_add(index * stride)));
        Ok(RequestInfo {
            peer: text("the peer", request.peer, request.peer_length)?,
            forwarded_for: text("the header", request.forwarded_for, request.forwarded_for_length)?,
            route: text("the route", request.route, request.route_length)?,
            parts: parts.collect::<Result<_, _>>()?,
        })
    }
}

unsafe fn part(part: &sluicegate_part) -> Result<Part, Failure> {
    let limiter = match IN_FLIGHT_LIMITERS.is_of_this_type(part.limiter.cast()) {
        true => AnyLimiter::InFlight(IN_FLIGHT_LIMITERS.get(part.limiter.cast())?.clone()),
        false => AnyLimiter::Rate(LIMITERS.get(part.limiter.cast())?.clone()),
    };
    // SAFETY: the ABI's contract.
    let key = unsafe { argument::optional_bytes("the key", part.key, part.key_length) }?;
    let key = key.map(sluicegate::host::copy_key).transpose()?;
    Ok(Part { limiter, key, cost: argument::cost(part.cost)?, per_route: part.per_route != 0 })
}
