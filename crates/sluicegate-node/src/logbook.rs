//! The library's log lines, kept until a JavaScript thread takes them. Each comes from a call, and
//! JavaScript looks here after every call.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use log::{LevelFilter, Log, Metadata, Record};
use napi_derive::napi;

static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());
/// Spares a call the lock. It changes only under that lock.
static HAS_LINES: AtomicBool = AtomicBool::new(false);

struct Logbook;

impl Log for Logbook {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target() == "sluicegate"
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let mut lines = lines();
            lines.push(record.args().to_string());
            HAS_LINES.store(true, Relaxed);
        }
    }

    fn flush(&self) {}
}

/// Takes the log over from standard error.
#[napi(catch_unwind)]
pub fn open_logbook() {
    // This fails only if another thread has loaded the package first.
    let _ = log::set_logger(&Logbook);
    log::set_max_level(LevelFilter::Warn);
}

/// The lines that no thread has taken yet, or nothing.
#[napi(catch_unwind)]
pub fn take_log_lines() -> Option<Vec<String>> {
    has_lines().then(|| {
        let mut lines = lines();
        HAS_LINES.store(false, Relaxed);
        std::mem::take(&mut *lines)
    })
}

#[inline]
pub fn has_lines() -> bool {
    HAS_LINES.load(Relaxed)
}

fn lines() -> MutexGuard<'static, Vec<String>> {
    LINES.lock().unwrap_or_else(PoisonError::into_inner)
}
