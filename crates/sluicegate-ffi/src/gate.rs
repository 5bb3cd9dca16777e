//! Gates, and the requests that come to them.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use sluicegate::host::Operation;
use sluicegate::host::gate::{Addresses, AnyLimiter, Gate, Part, RequestInfo};

use crate::admission::{AdmissionDestination, sluicegate_admission};
use crate::argument::{self, output};
use crate::guard::guard;
use crate::handle::{Handles, Tag, new_resource};
use crate::in_flight::IN_FLIGHT_LIMITERS;
use crate::limiter::LIMITERS;
use crate::status::Failure;
use crate::status::sluicegate_status;
use crate::structs::{self, versioned};
use crate::text::sluicegate_text;

/// All that a web framework's adapter does with a request, apart from the framework.
pub struct sluicegate_gate;

static GATES: Handles<sluicegate_gate, Arc<Gate>> = Handles::new(Tag::Gate);

/// A gate's options. NULL is each one's default.
#[repr(C)]
pub struct sluicegate_gate_options {
    /// Set this to `sizeof(sluicegate_gate_options)`.
    pub size: u32,
    /// As in `sluicegate_client_key`, and the word "forwarded" for proxies that write that header. NULL leaves it to each request's `client`.
    pub trusted_proxies: *const c_char,
    /// Which responses count: "all" (the default), "failed" or "successful".
    pub count: *const c_char,
    /// "ietf" (the default), "legacy", "both" or "none".
    pub headers: *const c_char,
    /// A refusal's `detail`.
    pub message: *const c_char,
}
versioned!(sluicegate_gate_options, 40);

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
versioned!(sluicegate_part, 40);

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
    /// Every Forwarded header, joined with commas.
    pub forwarded: *const c_char,
    /// Its length in bytes.
    pub forwarded_length: usize,
    /// The client's address as the framework has worked it out, or "*" if the framework trusts every proxy.
    pub client: *const c_char,
    /// Its length in bytes.
    pub client_length: usize,
    /// Where a request can meet several gates: "" at the first, and then its last admission's `applied`. No limit then counts twice.
    pub applied: *const c_char,
    /// Its length in bytes.
    pub applied_length: usize,
}
versioned!(sluicegate_request, 72);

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
        let options = unsafe {
            let given = structs::read_options(options)?;
            [
                argument::text_option("trusted_proxies", given.trusted_proxies)?,
                argument::text_option("count", given.count)?,
                argument::text_option("headers", given.headers)?,
                argument::text_option("message", given.message)?,
            ]
        };
        *gate = GATES.insert(Arc::new(argument::configure(Gate::default(), options)?))?;
        Ok(())
    })
}

/// Refuses a middleware's limits if they would fail every request, as limiters on two stores would. Call it when the
/// middleware is set up. It calls no store.
///
/// A part whose limiter is chosen for each request has NULL there. A key is any bytes that stand for how the real one is
/// found, so parts that find theirs in the same way have the same.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_parts_check(
    parts: *const sluicegate_part,
    count: usize,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    let if_known = |limiter: *const c_void| (!limiter.is_null()).then(|| any_limiter(limiter)).transpose();
    // SAFETY: the ABI's contract.
    guard(error, || Ok(Gate::check(unsafe { read_parts(parts, count, if_known) }?)?))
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
        let (operation, destination) =
            unsafe { (admit(gate, request)?, AdmissionDestination::new(admission)?) };
        destination.fill(operation.run()?)
    })
}

/// `request` keeps the ABI's contract.
pub(crate) unsafe fn admit(
    gate: *const sluicegate_gate,
    request: *const sluicegate_request,
) -> Result<Operation, Failure> {
    // SAFETY: the caller's promise.
    let request = unsafe {
        let request = structs::read(request)?;
        let text = |what, data, len| -> Result<String, Failure> {
            Ok(String::from_utf8_lossy(argument::optional_bytes(what, data, len)?.unwrap_or_default()).into())
        };
        Box::new(RequestInfo {
            parts: read_parts(request.parts, request.count, any_limiter)?,
            addresses: Addresses {
                peer: text("the peer", request.peer, request.peer_length)?,
                forwarded_for: text("the header", request.forwarded_for, request.forwarded_for_length)?,
                forwarded: text("the header", request.forwarded, request.forwarded_length)?,
                client: text("the client", request.client, request.client_length)?,
            },
            applied: (!request.applied.is_null())
                .then(|| text("the applied limits", request.applied, request.applied_length))
                .transpose()?,
            route: text("the route", request.route, request.route_length)?,
        })
    };
    Ok(Operation::Admit { gate: GATES.get(gate)?.clone(), request, permit: new_resource() })
}

/// `parts` and `count` keep the ABI's contract.
pub(crate) unsafe fn read_parts<L>(
    parts: *const sluicegate_part,
    count: usize,
    limiter: impl Fn(*const c_void) -> Result<L, Failure>,
) -> Result<Vec<Part<L>>, Failure> {
    Gate::check_count(count)?;
    let read = |part: sluicegate_part| {
        // SAFETY: the caller's promise.
        let key =
            (!part.key.is_null()).then(|| unsafe { argument::key(part.key, part.key_length) }).transpose()?;
        Ok(Part {
            limiter: limiter(part.limiter)?,
            key,
            cost: argument::cost(part.cost)?,
            per_route: part.per_route != 0,
        })
    };
    // SAFETY: the caller's promise.
    unsafe { structs::read_array(parts, count) }?.map(read).collect()
}

pub(crate) fn any_limiter(handle: *const c_void) -> Result<AnyLimiter, Failure> {
    Ok(match IN_FLIGHT_LIMITERS.is_of_this_type(handle.cast()) {
        true => IN_FLIGHT_LIMITERS.get(handle.cast())?.clone().into(),
        false => LIMITERS.get(handle.cast())?.clone().into(),
    })
}
