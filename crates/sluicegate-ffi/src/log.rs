//! Where the library's few log lines go: to standard error, a callback, or a queue that the host empties.

use std::collections::VecDeque;
use std::ffi::{CString, c_char, c_void};
use std::io::Write;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use log::{LevelFilter, Log, Metadata, Record};
use sluicegate::bridge::without_fork;

use crate::text::{self, sluicegate_text};

/// Beyond this many held lines, the oldest go.
const MOST_HELD: usize = 100;

/// Takes one line, with no line end, which is valid until it returns. It may be called on any thread.
pub type sluicegate_log_callback = Option<unsafe extern "C" fn(context: *mut c_void, line: *const c_char)>;

#[derive(Clone, Copy)]
enum Sink {
    /// With its context's address.
    Callback(sluicegate_log_callback, usize),
    Held,
}

static STATE: Mutex<(Sink, VecDeque<String>)> = Mutex::new((Sink::Held, VecDeque::new()));
static HELD: AtomicU32 = AtomicU32::new(0);

/// Sends the process's log lines, such as an outage's start and end, to `callback`. For NULL they go to
/// standard error, as they do at first. A call that is logging may still use the one before.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_log_redirect(callback: sluicegate_log_callback, context: *mut c_void) {
    choose(Sink::Callback(callback, context.expose_provenance()));
}

/// Holds the process's log lines for `sluicegate_log_next`, in a host that can't be called back.
/// Returns where to read how many are waiting, which stays valid.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_log_hold() -> *const u32 {
    choose(Sink::Held);
    HELD.as_ptr()
}

/// Takes the oldest held line, or gives NULL if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_log_next() -> *mut sluicegate_text {
    with_state(|_, held| held.pop_front())
        .and_then(|line| text::new(line).ok())
        .unwrap_or(std::ptr::null_mut())
}

fn choose(sink: Sink) {
    with_state(|current, _| {
        *current = sink;
        // This library has a copy of the `log` crate to itself, so no other logger is displaced.
        if log::set_logger(&Forward).is_ok() {
            log::set_max_level(LevelFilter::Warn);
        }
    });
}

fn with_state<R>(work: impl FnOnce(&mut Sink, &mut VecDeque<String>) -> R) -> R {
    without_fork(|| {
        let (sink, held) = &mut *STATE.lock().unwrap_or_else(PoisonError::into_inner);
        let result = work(sink, held);
        HELD.store(held.len() as u32, Relaxed);
        result
    })
}

struct Forward;

impl Log for Forward {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        let line = record.args().to_string();
        match with_state(|sink, _| *sink) {
            Sink::Held => with_state(|_, held| {
                held.drain(..held.len().saturating_sub(MOST_HELD - 1));
                held.push_back(line);
            }),
            Sink::Callback(Some(callback), context) => {
                let line = CString::new(line.replace('\0', "")).unwrap_or_default();
                // SAFETY: the ABI's contract.
                unsafe { callback(std::ptr::with_exposed_provenance_mut(context), line.as_ptr()) };
            }
            // A closed standard error is no reason to fail a request.
            Sink::Callback(None, _) => {
                drop(std::io::stderr().write_all(format!("sluicegate: {line}\n").as_bytes()))
            }
        }
    }

    fn flush(&self) {}
}
