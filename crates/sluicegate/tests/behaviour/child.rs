//! Forked children.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::panic::{self, AssertUnwindSafe, catch_unwind};
use std::sync::{Once, OnceLock};

/// Rust's handler for stack overflows takes a lock whenever a thread starts or ends. A child that inherits it locked
/// can start no thread. Rust installs no handler for a signal that is ignored, and a fault is fatal all the same.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn ignore_faults() {
        for signal in [libc::SIGSEGV, libc::SIGBUS] {
            // SAFETY: takes only numbers.
            unsafe { libc::signal(signal, libc::SIG_IGN) };
        }
    }
    ignore_faults
};

/// In a child and its own children, the file that they write their panics to. What they print is lost with their memory,
/// since the test harness captures it there.
static PANICS: OnceLock<File> = OnceLock::new();

/// Killed and reaped when it is dropped. Its panics are printed with its test's output.
pub struct Child {
    id: libc::pid_t,
    panics: File,
    is_reaped: bool,
}

impl Child {
    /// Runs `work` in a child, whose exit status is its result. A hung child dies after three minutes, or ten in a soak.
    pub fn fork(work: impl FnOnce() -> u8) -> Self {
        let seconds = sluicegate_servers::soak(180, 600);
        static HOOK: Once = Once::new();
        HOOK.call_once(set_panic_hook);
        let panics = tempfile::tempfile().unwrap();
        // SAFETY: the child runs only `work`, and leaves without the test harness's exit handlers.
        unsafe {
            match libc::fork() {
                0 => {
                    libc::alarm(seconds);
                    let _ = PANICS.set(panics);
                    libc::_exit(catch_unwind(AssertUnwindSafe(work)).unwrap_or(u8::MAX).into())
                }
                id => {
                    Self { id: Some(id).filter(|&id| id > 0).expect("fork works"), panics, is_reaped: false }
                }
            }
        }
    }

    pub fn id(&self) -> libc::pid_t {
        self.id
    }

    pub fn exit_status(mut self) -> u8 {
        let status = self.wait(0);
        self.is_reaped = true;
        assert!(libc::WIFEXITED(status), "the child died of signal {}", libc::WTERMSIG(status));
        libc::WEXITSTATUS(status) as u8
    }

    /// Returns once it has stopped.
    pub fn stop(&self) {
        self.signal(libc::SIGSTOP);
        self.wait(libc::WUNTRACED);
    }

    pub fn resume(&self) {
        self.signal(libc::SIGCONT);
    }

    fn signal(&self, signal: i32) {
        // SAFETY: takes only numbers, and the id is that of a child that hasn't been reaped.
        unsafe { libc::kill(self.id, signal) };
    }

    fn wait(&self, options: i32) -> i32 {
        let mut status = 0;
        // SAFETY: the pointer is to a live integer.
        assert_eq!(unsafe { libc::waitpid(self.id, &mut status, options) }, self.id);
        status
    }
}

fn set_panic_hook() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| match PANICS.get() {
        Some(mut file) => drop(file.write_all(format!("a child {panic}\n").as_bytes())),
        None => usual(panic),
    }));
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.is_reaped {
            self.signal(libc::SIGKILL);
            self.wait(0);
        }
        let mut text = String::new();
        self.panics.rewind().and_then(|()| self.panics.read_to_string(&mut text)).unwrap();
        if !text.is_empty() {
            eprint!("{text}");
        }
    }
}
