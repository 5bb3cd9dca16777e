//! What an async call gives.

use std::time::Duration;

use serde_json::Value;
use sluicegate::Decision;

use crate::decision::{Destination, sluicegate_decision};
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
    /// How long to sleep before a waiter's next step; else 0.
    pub sleep: i64,
}

pub(crate) enum Answer {
    Nothing,
    Decision(Decision),
    Text(Vec<u8>),
    Sleep(Duration),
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
    pub(crate) fn new(decision: &mut sluicegate_decision) -> Self {
        Self { size: size_of::<Self>() as u32, decision, text: std::ptr::null_mut(), sleep: 0 }
    }

    /// If the answer is a decision, `self.decision` is NULL or points to a struct whose `size` is true.
    pub(crate) unsafe fn fill(&mut self, answer: Answer) -> Result<(), Failure> {
        (self.text, self.sleep) = match answer {
            Answer::Nothing => (std::ptr::null_mut(), 0),
            Answer::Decision(decision) => {
                // SAFETY: the caller's promise.
                unsafe { Destination::new(self.decision) }?.fill(&decision);
                (std::ptr::null_mut(), 0)
            }
            Answer::Text(bytes) => (text::new(bytes)?, 0),
            Answer::Sleep(duration) => (std::ptr::null_mut(), duration.as_micros() as i64),
        };
        Ok(())
    }
}
