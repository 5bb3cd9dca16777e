//! Failing at once while a server is down, and finding out when it is back.
//!
//! A thread does the probing, so no caller waits for a probe, and a server that returns during a
//! lull is known to be back before the next call.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Server;
use crate::os::process;
use crate::os::sync::Mutex;
use crate::runtime::counters;
use crate::store::backend::ServerFailure;

/// The breaker opens after this many failures in a row.
const FAILURES: u32 = 3;
const PROBE_EVERY: Duration = Duration::from_millis(100);
/// A wrong password won't be right a moment later, and the server logs each try.
const MISCONFIGURED_PROBE_EVERY: Duration = Duration::from_secs(1);
/// The time-out of the probes that are made while a long one is still waiting. Where packets were being dropped, the
/// system would take a second or more to try that one again.
const QUICK_PROBE: Duration = Duration::from_millis(150);
/// Probing ends when no call has wanted the server for this long. The next call tries it itself.
const UNWANTED: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Breaker {
    /// Whether there is a streak, so that a well server's calls take no lock.
    is_troubled: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// How many failures in a row, and the last.
    streak: Option<(u32, ServerFailure)>,
    is_probing: bool,
    /// Whether a call has wanted the server since the last probe.
    is_wanted: bool,
}

impl Breaker {
    /// The cause, while the breaker is open.
    pub(super) fn check(&self) -> Result<(), ServerFailure> {
        if self.is_well() {
            return Ok(());
        }
        let mut state = self.state.lock();
        state.is_wanted = true;
        match &state.streak {
            Some((FAILURES.., cause)) if state.is_probing => Err(cause.clone()),
            _ => Ok(()),
        }
    }

    pub(super) fn is_well(&self) -> bool {
        !self.is_troubled.load(Relaxed)
    }

    fn probed(&self, result: Result<(), ServerFailure>) {
        match result {
            Ok(()) => self.succeeded(),
            Err(failure) => {
                if let Some((_, cause)) = &mut self.state.lock().streak {
                    *cause = failure;
                }
            }
        }
    }

    pub(super) fn succeeded(&self) {
        if !self.is_well() {
            let mut state = self.state.lock();
            state.streak = None;
            self.is_troubled.store(false, Relaxed);
        }
    }
}

impl Server {
    pub(super) fn failed(self: &Arc<Self>, failure: &ServerFailure) {
        let mut state = self.breaker.state.lock();
        let before = state.streak.as_ref().map_or(0, |streak| streak.0);
        state.streak = Some((before.saturating_add(1), failure.clone()));
        state.is_wanted = true;
        self.breaker.is_troubled.store(true, Relaxed);
        if !state.is_probing {
            let server = self.clone();
            state.is_probing = process::spawn("sluicegate-probe", move || server.keep_probing()).is_ok();
        }
    }

    fn keep_probing(self: &Arc<Self>) {
        let (mut last_probe, mut last_wanted, mut interval) = (Instant::now(), Instant::now(), PROBE_EVERY);
        // A long probe holds a clone of this for as long as it waits.
        let long_probe = Arc::new(());
        let mut counted_as_open = None;
        loop {
            std::thread::sleep(interval.saturating_sub(last_probe.elapsed()));
            last_probe = Instant::now();
            let mut state = self.breaker.state.lock();
            if std::mem::take(&mut state.is_wanted) {
                last_wanted = last_probe;
            }
            state.is_probing = state.streak.is_some() && last_wanted.elapsed() < UNWANTED;
            interval = match &state.streak {
                _ if !state.is_probing => return,
                Some((_, ServerFailure::Misconfigured(_))) => MISCONFIGURED_PROBE_EVERY,
                _ => PROBE_EVERY,
            };
            let is_open = matches!(state.streak, Some((FAILURES.., _)));
            drop(state);
            if is_open != counted_as_open.is_some() {
                counted_as_open = is_open.then(|| counters::open_breaker(&self.address().to_string()));
            }
            let (server, is_waiting) = (self.clone(), long_probe.clone());
            let with_retries = move || {
                server.breaker.probed(server.probe(Self::connect_timeout(server.timeout)));
                drop(is_waiting);
            };
            if (Arc::strong_count(&long_probe) > 2
                || process::spawn("sluicegate-probe", with_retries).is_err())
                && self.probe(QUICK_PROBE).is_ok()
            {
                self.breaker.succeeded();
            }
        }
    }
}
