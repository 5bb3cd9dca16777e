//! What an async call gives.

use sluicegate::host::Reply;

use crate::admission::{AdmissionDestination, sluicegate_admission};
use crate::decision::sluicegate_decision;
use crate::lease::{self, sluicegate_grant};
use crate::status::Failure;
use crate::structs::{Destination, versioned};
use crate::text::sluicegate_text;
use crate::{duration, keys, report};

/// What a `sluicegate_call` gave.
#[repr(C)]
pub struct sluicegate_reply {
    /// Set this to `sizeof(sluicegate_reply)`.
    pub size: u32,
    /// The decision. For an operation that can give one, point this at where it is to go.
    pub decision: *mut sluicegate_decision,
    /// JSON or a key, which you must free; else NULL.
    pub text: *mut sluicegate_text,
    /// How long to sleep before the next step of a wait; else 0.
    pub sleep: i64,
    /// The grant. For an operation that can give one, point this at where it is to go.
    pub grant: *mut sluicegate_grant,
    /// The number, for an operation that gives one; else 0.
    pub number: i64,
    /// The admission. For an operation that gives one, point this at where it is to go.
    pub admission: *mut sluicegate_admission,
}
versioned!(sluicegate_reply, 56);

impl sluicegate_reply {
    /// If the reply goes in a struct, that pointer is as [`Destination::new`] needs.
    pub(crate) unsafe fn filled(self, reply: Reply) -> Result<Self, Failure> {
        let mut filled = Self { text: std::ptr::null_mut(), sleep: 0, number: lease::number(&reply), ..self };
        // SAFETY: the caller's promise.
        unsafe {
            match reply {
                Reply::Nothing | Reply::Flag(_) | Reply::Released(_) => {}
                Reply::Decision(decision) => Destination::new(self.decision)?.fill(&decision),
                Reply::Grant(..) => Destination::new(self.grant)?.fill(reply).map(drop)?,
                Reply::Admission(..) => AdmissionDestination::new(self.admission)?.fill(reply)?,
                Reply::Report(report) => filled.text = report::new(report)?,
                Reply::Keys(_) => filled.text = keys::text_of(reply)?,
                Reply::Sleep(duration) => filled.sleep = duration::sleep_in_micros(duration),
            }
        }
        Ok(filled)
    }
}
