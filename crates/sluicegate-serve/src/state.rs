//! What all of a server's connections share.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use sluicegate::{Attempt, Lease};
use tokio::sync::watch;

use crate::access::Access;
use crate::config::Config;
use crate::error::Error;
use crate::files::Files;
use crate::handles::Handles;
use crate::metrics::Metrics;
use crate::settings::Settings;

/// For a connection's first request, and for a request's body.
pub(crate) const READ_TIMEOUT: Duration = Duration::from_secs(10);
const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) struct State {
    pub(crate) settings: Settings,
    pub(crate) leases: Handles<Arc<Lease>>,
    pub(crate) attempts: Handles<Attempt>,
    pub(crate) metrics: Metrics,
    pub(crate) phase: watch::Sender<Phase>,
    loaded: RwLock<Arc<Loaded>>,
    last_complaint: Mutex<Option<Instant>>,
}

/// What comes from the files. A reload replaces it whole.
pub(crate) struct Loaded {
    pub(crate) config: Arc<Config>,
    pub(crate) access: Arc<Access>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Serving,
    /// It still serves, but says that it isn't ready.
    Leaving,
    /// It only finishes the requests that it has.
    Closing,
}

impl Loaded {
    pub(crate) fn new(settings: &Settings, files: &Files) -> Result<Self, Error> {
        Ok(Self {
            config: Config::load(settings, files)?.into(),
            access: Access::new(settings, files)?.into(),
        })
    }
}

impl State {
    pub(crate) fn new(settings: Settings, loaded: Loaded) -> Self {
        Self {
            settings,
            leases: Handles::new("leases"),
            attempts: Handles::new("attempts"),
            metrics: Metrics::default(),
            phase: watch::Sender::new(Phase::Serving),
            loaded: RwLock::new(loaded.into()),
            last_complaint: Mutex::default(),
        }
    }

    pub(crate) fn loaded(&self) -> Arc<Loaded> {
        self.loaded.read().clone()
    }

    pub(crate) fn replace(&self, loaded: Loaded) {
        // The old one is freed after the lock is released.
        let _old = std::mem::replace(&mut *self.loaded.write(), loaded.into());
    }

    pub(crate) fn is_ready(&self) -> bool {
        *self.phase.borrow() == Phase::Serving
    }

    pub(crate) async fn closing(&self) {
        // It can't fail while this has the sender.
        let _ = self.phase.subscribe().wait_for(|&phase| phase == Phase::Closing).await;
    }

    pub(crate) fn log(&self, line: &str) {
        (self.settings.log)(line);
    }

    /// Logs an error that a gateway would not show anybody. Callers can cause these at will, so most are left out.
    pub(crate) fn complain(&self, message: &str) {
        let mut last = self.last_complaint.lock();
        if last.is_none_or(|last| last.elapsed() >= LOG_INTERVAL) {
            *last = Some(Instant::now());
            drop(last);
            self.log(&format!("error: {message}"));
        }
    }

    pub(crate) fn count_error(&self) {
        self.metrics.errors.fetch_add(1, Relaxed);
    }
}
