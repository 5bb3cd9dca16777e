//! Calling someone else's API within its limits: all that an HTTP client's adapter does, apart from the client.

mod advice;
mod call;
mod limit;

use std::time::Duration;

pub use self::call::OutboundCall;
use crate::model::Error;
use crate::model::argument::{self, MAX_WAIT};

const MAX_RETRIES: u32 = 100;

/// An adapter's settings.
#[derive(Clone, Copy, Debug)]
pub struct OutboundPolicy {
    retries: u32,
    max_pause: Duration,
    timeout: Duration,
    /// In microseconds. With none, each rule has its default.
    margin: Option<u64>,
    priority: i32,
}

impl Default for OutboundPolicy {
    fn default() -> Self {
        Self { retries: 2, max_pause: Duration::from_secs(60), timeout: MAX_WAIT, margin: None, priority: 0 }
    }
}

impl OutboundPolicy {
    /// How many times a request is sent again after the provider has refused it.
    pub fn with_retries(self, retries: i64) -> Result<Self, Error> {
        match retries.try_into() {
            Ok(retries @ ..=MAX_RETRIES) => Ok(Self { retries, ..self }),
            _ => Err(Error::config(format!(
                "retries must be a whole number from 0 to {MAX_RETRIES}, not {retries}"
            ))),
        }
    }

    /// The longest pause that a provider can bring about.
    pub fn with_max_pause(self, max_pause: Duration) -> Result<Self, Error> {
        argument::duration("max_pause", max_pause).map(|_| Self { max_pause, ..self })
    }

    /// How long a request may wait for room, each time that it is to be sent.
    pub fn with_timeout(self, timeout: Duration) -> Result<Self, Error> {
        argument::duration("the timeout", timeout).map(|_| Self { timeout, ..self })
    }

    /// How much longer one request may take to reach the provider than another.
    pub fn with_margin(self, margin: Duration) -> Result<Self, Error> {
        Ok(Self { margin: Some(argument::duration("the margin", margin)?), ..self })
    }

    /// Within a process, a higher one goes first.
    #[must_use]
    pub fn with_priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }
}
