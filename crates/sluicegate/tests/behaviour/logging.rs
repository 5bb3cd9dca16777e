//! What the library has logged.

use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use log::{LevelFilter, Log, Metadata, Record};

struct Lines(Mutex<Vec<String>>);

static LINES: Lines = Lines(Mutex::new(Vec::new()));
static PROCESS: AtomicU32 = AtomicU32::new(0);

pub fn start() {
    if log::set_logger(&LINES).is_ok() {
        PROCESS.store(std::process::id(), Relaxed);
        log::set_max_level(LevelFilter::Warn);
    }
}

pub fn lines_about(subject: &str) -> Vec<String> {
    LINES.0.lock().unwrap().iter().filter(|line| line.contains(subject)).cloned().collect()
}

impl Log for Lines {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        // A forked child may have inherited the lock locked.
        if std::process::id() == PROCESS.load(Relaxed) {
            self.0.lock().unwrap().push(format!("{}: {}", record.level(), record.args()));
        }
    }

    fn flush(&self) {}
}
