//! Failing at once while a server is down, and finding out when it is back.
//!
//! A thread does the probing, so no caller waits for a probe, and a server that returns during a
//! lull is known to be back before the next call.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Server;
use crate::os::process;
use crate::store::backend::Failure;
use crate::task::lock;

/// The breaker opens after this many failures in a row.
const FAILURES: u32 = 3;
const PROBE_EVERY: Duration = Duration::from_secs(1);
/// Probing ends when no call has wanted the server for this many probes. The next call tries it itself.
const UNWANTED_PROBES: u32 = 60;

#[derive(Default)]
pub(super) struct Breaker {
    /// Whether there is a streak, so that a well server's calls take no lock.
    is_troubled: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// How many failures in a row, and the last.
    streak: Option<(u32, Failure)>,
    is_probing: bool,
    unwanted_probes: u32,
}

impl Breaker {
    /// The cause, while the breaker is open.
    pub(super) fn check(&self) -> Result<(), Failure> {
        if self.is_well() {
            return Ok(());
        }
        let mut state = lock(&self.state);
        state.unwanted_probes = 0;
        match &state.streak {
            Some((FAILURES.., cause)) if state.is_probing => Err(cause.clone()),
            _ => Ok(()),
        }
    }

    pub(super) fn is_well(&self) -> bool {
        !self.is_troubled.load(Relaxed)
    }

    pub(super) fn succeeded(&self) {
        if !self.is_well() {
            let mut state = lock(&self.state);
            state.streak = None;
            self.is_troubled.store(false, Relaxed);
        }
    }
}

impl Server {
    pub(super) fn failed(self: &Arc<Self>, failure: &Failure) {
        let mut state = lock(&self.breaker.state);
        let before = state.streak.as_ref().map_or(0, |streak| streak.0);
        state.streak = Some((before.saturating_add(1), failure.clone()));
        state.unwanted_probes = 0;
        self.breaker.is_troubled.store(true, Relaxed);
        if !state.is_probing {
            let server = self.clone();
            state.is_probing = process::spawn("sluicegate-probe", move || server.keep_probing()).is_ok();
        }
    }

    fn keep_probing(&self) {
        let mut last = Instant::now();
        loop {
            std::thread::sleep(PROBE_EVERY.saturating_sub(last.elapsed()));
            let mut state = lock(&self.breaker.state);
            state.unwanted_probes += 1;
            state.is_probing = state.streak.is_some() && state.unwanted_probes <= UNWANTED_PROBES;
            if !state.is_probing {
                return;
            }
            drop(state);
            last = Instant::now();
            match self.probe() {
                Ok(()) => self.breaker.succeeded(),
                Err(failure) => {
                    if let Some((_, cause)) = &mut lock(&self.breaker.state).streak {
                        *cause = failure;
                    }
                }
            }
        }
    }
}
