//! A line that says how far it has got, on a terminal only.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

/// Reading the clock at each step would cost as much as the step.
const STEPS_BETWEEN_LOOKS: u64 = 8192;
const REFRESH: Duration = Duration::from_millis(100);
const ERASE: &str = "\r\x1b[K";

pub struct Progress {
    is_terminal: bool,
    steps: u64,
    shown: Option<Instant>,
}

impl Progress {
    pub fn new() -> Self {
        Self { is_terminal: io::stderr().is_terminal(), steps: 0, shown: None }
    }

    pub fn step(&mut self, message: impl FnOnce() -> String) {
        self.steps += 1;
        if self.is_terminal
            && self.steps.is_multiple_of(STEPS_BETWEEN_LOOKS)
            && self.shown.is_none_or(|shown| shown.elapsed() >= REFRESH)
        {
            self.shown = Some(Instant::now());
            show(&message());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.shown.is_some() {
            show("");
        }
    }
}

fn show(message: &str) {
    // The replay is worth finishing even if the terminal has gone.
    let _ = io::stderr().write_all(format!("{ERASE}{message}").as_bytes());
}
