//! A time-out that runs only while its own thread does.
//!
//! A process can be stopped, swapped out or starved of CPU. That is not the other side's silence, so waiting is done in
//! slices, and a slice that takes far too long counts for little.

use std::time::{Duration, Instant};

const SLICES: u32 = 8;
const SHORTEST_SLICE: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub(crate) struct Countdown {
    left: Duration,
    slice: Duration,
    /// When the last slice began.
    since: Option<Instant>,
}

impl Countdown {
    pub(crate) fn new(timeout: Duration) -> Self {
        Self { left: timeout, slice: (timeout / SLICES).max(SHORTEST_SLICE), since: None }
    }

    /// How long to wait next; `None` when the time is up. The time runs from the first call.
    pub(crate) fn next_slice(&mut self) -> Option<Duration> {
        let now = Instant::now();
        let spent = self.since.replace(now).map_or(Duration::ZERO, |since| now - since);
        self.left = self.left.saturating_sub(spent.min(2 * self.slice));
        (!self.left.is_zero()).then(|| self.left.min(self.slice))
    }
}
