//! The steps of a wait, for a rate limit or for a slot.

use std::time::Duration;

use crate::model::Decision;

/// What a wait needs next.
#[derive(Debug)]
pub enum Step<T = Decision> {
    /// Sleep, then step again. Waking early does no harm.
    Sleep(Duration),
    /// The wait is over.
    Done(T),
}
