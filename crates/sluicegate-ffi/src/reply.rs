//! What an async call gives.

use std::time::Duration;

use serde_json::Value;
use sluicegate::host::gate::Admission;
use sluicegate::{Decision, Lease};

use crate::admission::{AdmissionDestination, sluicegate_admission};
use crate::decision::{Destination, sluicegate_decision};
use crate::lease::{GrantDestination, sluicegate_grant};
use crate::status::Failure;
use crate::text::{self, sluicegate_text};

/// What a `sluicegate_call` gave.
#[repr(C)]
pub struct sluicegate_reply {
    /// Set this to `sizeof(sluicegate_reply)`.
    pub size: u32,
    /// The decision. For an operation that can give one, point this at where it is to go.
    pub decision: *mut sluicegate_decision,
    /// JSON or a key, which you must free; else NULL.
    pub text: *mut sluicegate_text,
    /// How long to sleep before a waiter's or an acquirer's next step; else 0.
    pub sleep: i64,
    /// The grant. For an operation that can give one, point this at where it is to go.
    pub grant: *mut sluicegate_grant,
    /// The number, for an operation that gives one; else 0.
    pub number: i64,
    /// The admission. For an operation that gives one, point this at where it is to go.
    pub admission: *mut sluicegate_admission,
}

pub(crate) enum Answer {
    Nothing,
    Decision(Decision),
    Text(Vec<u8>),
    Sleep(Duration),
    Grant(Lease),
    Number(i64),
    Admission(Box<Admission>),
}

impl From<()> for Answer {
    fn from((): ()) -> Self {
        Self::Nothing
    }
}

impl From<Value> for Answer {
    fn from(json: Value) -> Self {
        Self::Text(json.to_string().into())
    }
}

impl sluicegate_reply {
    pub(crate) fn new(grant: &mut sluicegate_grant, admission: &mut sluicegate_admission) -> Self {
        Self {
            size: size_of::<Self>() as u32,
            decision: admission.decision,
            text: std::ptr::null_mut(),
            sleep: 0,
            grant,
            number: 0,
            admission,
        }
    }

    /// If the answer goes in a struct, that pointer is NULL or leads to a struct whose `size` is true.
    pub(crate) unsafe fn fill(&mut self, answer: Answer) -> Result<(), Failure> {
        let (mut text, mut sleep, mut number) = (std::ptr::null_mut(), 0, 0);
        match answer {
            Answer::Nothing => {}
            // SAFETY: the caller's promise.
            Answer::Decision(decision) => unsafe { Destination::new(self.decision) }?.fill(&decision),
            // SAFETY: the caller's promise.
            Answer::Grant(lease) => unsafe { GrantDestination::new(self.grant) }?.fill(lease)?,
            // SAFETY: the caller's promise.
            Answer::Admission(it) => unsafe { AdmissionDestination::new(self.admission) }?.fill(*it)?,
            Answer::Text(bytes) => text = text::new(bytes)?,
            Answer::Sleep(duration) => sleep = duration.as_micros() as i64,
            Answer::Number(answer) => number = answer,
        }
        (self.text, self.sleep, self.number) = (text, sleep, number);
        Ok(())
    }
}
