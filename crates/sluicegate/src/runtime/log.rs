//! Where the library's few log lines go. A bridge may send them to its host, or hold them until the host asks.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::os::Uncancellable;
use crate::os::fork::{self, Gated};

/// Beyond this many held lines, the oldest go.
const MAX_HELD: usize = 100;

/// What a line begins with if it is an error. Any other line is a warning.
pub const ERROR_PREFIX: &str = "error: ";

/// Takes one line, on any thread.
pub type Writer = Arc<dyn Fn(&str) + Send + Sync>;

struct Log {
    writer: Option<Writer>,
    /// Each with the generation of its process: a forked child leaves its parent's lines to its parent.
    held: VecDeque<(u64, String)>,
}

static LOG: Gated<Log> = Gated::new(Log { writer: None, held: VecDeque::new() });
static HELD: AtomicU32 = AtomicU32::new(0);

/// Sends the process's lines to `writer`. With none they go, as at first, to the `log` crate's logger or,
/// in a program that has none, to standard error.
pub fn redirect(writer: Option<Writer>) {
    LOG.with(|state| state.writer = writer);
}

/// Sends the process's lines straight to standard error. At exit, the host's logger may be gone.
pub(crate) fn use_standard_error() {
    LOG.with(|state| std::mem::forget(state.writer.replace(Arc::new(print))));
}

/// Holds the process's lines for [`next`], in a host that the library's threads can't call.
pub fn hold() {
    redirect(Some(Arc::new(|line| {
        with_held(|held| {
            held.drain(..held.len().saturating_sub(MAX_HELD - 1));
            held.push_back((fork::generation(), line.to_owned()));
        });
    })));
}

/// How many lines are held, which is cheap enough to read after every call.
#[inline]
pub fn held() -> &'static AtomicU32 {
    &HELD
}

/// Takes the oldest held line.
pub fn next() -> Option<String> {
    with_held(|held| {
        held.retain(|(generation, _)| *generation == fork::generation());
        held.pop_front().map(|(_, line)| line)
    })
}

fn with_held<R>(work: impl FnOnce(&mut VecDeque<(u64, String)>) -> R) -> R {
    LOG.with(|state| {
        let result = work(&mut state.held);
        HELD.store(state.held.len() as u32, Relaxed);
        result
    })
}

/// Logs one line.
pub fn warn(message: std::fmt::Arguments) {
    write(log::Level::Warn, "", message);
}

/// Logs one line about a failure that needs somebody's attention.
pub(crate) fn error(message: std::fmt::Arguments) {
    write(log::Level::Error, ERROR_PREFIX, message);
}

fn write(level: log::Level, prefix: &str, message: std::fmt::Arguments) {
    let _uncancellable = Uncancellable::begin();
    if let Some(writer) = LOG.with(|state| state.writer.clone()) {
        writer(&format!("{prefix}{message}"));
    } else if log::max_level() == log::LevelFilter::Off {
        print(&format!("{prefix}{message}"));
    } else {
        log::log!(target: "sluicegate", level, "{message}");
    }
}

/// A closed standard error is no reason to fail a request.
fn print(line: &str) {
    let _ = std::io::stderr().write_all(format!("sluicegate: {line}\n").as_bytes());
}
