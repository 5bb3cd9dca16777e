//! What a gate says of a request, and the pass that an admitted one holds.

use std::ptr::null_mut;

use sluicegate::host::gate::{Admission, Permit, RequestOutcome};

use crate::call::Work;
use crate::decision::{Destination, SLUICEGATE_REASON_OK, reason_number, sluicegate_decision};
use crate::handle::{Handles, Tag};
use crate::reply::Answer;
use crate::status::{Failure, guard, sluicegate_status};
use crate::text::{self, sluicegate_text};
use crate::{argument, http};

/// What an admitted request still holds: charges that its response may undo, and slots. NULL and a freed handle
/// hold nothing, and are no error.
pub struct sluicegate_pass;

static PASSES: Handles<sluicegate_pass, Permit> = Handles::new(Tag::Permit);

/// In place of a response's status: the request ended during its delay, so it is refunded.
pub const SLUICEGATE_UNSERVED: u32 = 0;

/// What is to become of a request. Free its texts and its pass.
#[repr(C)]
pub struct sluicegate_admission {
    /// Set this to `sizeof(sluicegate_admission)`.
    pub size: u32,
    /// 0 to serve the request; else the status to refuse it with.
    pub status: u32,
    /// A refusal's `SLUICEGATE_REASON_`; else OK.
    pub reason: u32,
    /// 1 if `*decision` was set: the request has a rate limit, and no in-flight limit refused it.
    pub has_decision: u32,
    /// Point this at where the rate limits' decision is to go. Its `index` is among the parts.
    pub decision: *mut sluicegate_decision,
    /// How long to hold the request before serving it.
    pub delay: i64,
    /// The headers to send, refused or not, each as "Name: value\r\n"; NULL for none.
    pub headers: *mut sluicegate_text,
    /// A refusal's body, to send as application/problem+json; else NULL.
    pub body: *mut sluicegate_text,
    /// NULL if there is nothing to do when the request is answered or ends.
    pub pass: *mut sluicegate_pass,
}

impl sluicegate_admission {
    pub(crate) fn empty(decision: *mut sluicegate_decision) -> Self {
        // SAFETY: its fields are numbers and pointers, for which zero is valid.
        Self { size: size_of::<Self>() as u32, decision, ..unsafe { std::mem::zeroed() } }
    }
}

/// A caller's struct that is large enough for an admission, and the one for its decision.
pub(crate) struct AdmissionDestination(*mut sluicegate_admission, Destination);

impl AdmissionDestination {
    /// `pointer` and its `decision` are NULL, or point to structs whose `size` is true, and that outlive the result.
    pub(crate) unsafe fn new(pointer: *mut sluicegate_admission) -> Result<Self, Failure> {
        // SAFETY: the caller's promise, and the check of the size.
        unsafe {
            argument::check_size("sluicegate_admission", pointer)?;
            Ok(Self(pointer, Destination::new((*pointer).decision)?))
        }
    }

    pub(crate) fn fill(self, admission: Admission) -> Result<(), Failure> {
        let Admission { decision, headers, refusal, delay, permit: pass } = admission;
        // SAFETY: `new` checked that there is room.
        let out = unsafe { &mut *self.0 };
        (out.status, out.reason) = refusal
            .as_ref()
            .map_or((0, SLUICEGATE_REASON_OK), |it| (it.status.into(), reason_number(it.reason)));
        out.has_decision = decision.map(|decision| self.1.fill(&decision)).is_some().into();
        out.delay = delay.as_micros() as i64;
        out.headers = if headers.is_empty() { null_mut() } else { text::new(http::lines(&headers))? };
        out.body = refusal.map_or(Ok(null_mut()), |refusal| text::new(refusal.body))?;
        out.pass = pass.map_or(Ok(null_mut()), |pass| PASSES.insert(pass))?;
        Ok(())
    }
}

/// Tells a pass its response's status, or `SLUICEGATE_UNSERVED`, and refunds the request if that doesn't count.
/// Only the first call does anything. A store's failure is no error.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_pass_settle(
    pass: *const sluicegate_pass,
    status: u32,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        PASSES.get_if_open(pass)?.inspect(|pass| pass.settle(fate(status)));
        Ok(())
    })
}

/// Frees a pass's slots and its handle, when its request is over. One that was never settled counts.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_pass_release(
    pass: *mut sluicegate_pass,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        PASSES.take_if_open(pass)?.inspect(|pass| pass.release());
        Ok(())
    })
}

/// `sluicegate_pass_release` that never waits for the network. On a remote store it goes on in the background.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_pass_free(pass: *mut sluicegate_pass) {
    PASSES.free(pass);
}

/// `SLUICEGATE_CALL_SETTLE`.
pub(crate) fn settle_later(pass: *const sluicegate_pass, status: u32) -> Result<Work, Failure> {
    let settlement = PASSES.get_if_open(pass)?.map(|pass| pass.settle_async(fate(status)));
    Ok(Box::pin(async move {
        if let Some(settlement) = settlement {
            settlement.await;
        }
        Ok(Answer::Nothing)
    }))
}

fn fate(status: u32) -> RequestOutcome {
    if status == SLUICEGATE_UNSERVED {
        RequestOutcome::Unserved
    } else {
        RequestOutcome::Answered(status.try_into().unwrap_or(u16::MAX))
    }
}
