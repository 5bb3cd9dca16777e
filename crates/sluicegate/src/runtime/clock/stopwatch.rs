//! The time that a wait runs on, in microseconds.

use std::time::{Duration, Instant};

use super::Clock;

pub(crate) enum Stopwatch {
    Real(Instant),
    Manual(Clock),
}

impl Stopwatch {
    pub(crate) fn new(clock: &Clock) -> Self {
        if clock.is_manual() { Self::Manual(clock.clone()) } else { Self::Real(Instant::now()) }
    }

    pub(crate) fn now(&self) -> u64 {
        match self {
            Self::Real(start) => start.elapsed().as_micros() as u64,
            Self::Manual(clock) => clock.now(),
        }
    }

    /// How long there is left to sleep until `time`, if at all. A manual clock is moved there instead.
    pub(crate) fn pass(&self, time: u64) -> Option<Duration> {
        match self {
            Self::Real(_) => time.checked_sub(self.now()).filter(|&rest| rest > 0).map(Duration::from_micros),
            Self::Manual(clock) => {
                clock.reach(time);
                None
            }
        }
    }
}
