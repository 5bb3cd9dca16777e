//! Forked children.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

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

/// Killed and reaped when it is dropped.
pub struct Child(libc::pid_t);

impl Child {
    /// Runs `work` in a child, whose exit status is its result. A hung child dies after three minutes, or ten in a soak.
    pub fn fork(work: impl FnOnce() -> u8) -> Self {
        let seconds = sluicegate_servers::soak(180, 600);
        // SAFETY: the child runs only `work`, and leaves without the test harness's exit handlers.
        unsafe {
            match libc::fork() {
                0 => {
                    libc::alarm(seconds);
                    libc::_exit(catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(report).into())
                }
                id => Self(Some(id).filter(|&id| id > 0).expect("fork works")),
            }
        }
    }

    pub fn id(&self) -> libc::pid_t {
        self.0
    }

    pub fn exit_status(self) -> u8 {
        let status = self.wait(0);
        std::mem::forget(self);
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
        unsafe { libc::kill(self.0, signal) };
    }

    fn wait(&self, options: i32) -> i32 {
        let mut status = 0;
        // SAFETY: the pointer is to a live integer.
        assert_eq!(unsafe { libc::waitpid(self.0, &mut status, options) }, self.0);
        status
    }
}

/// The harness would swallow a child's own message.
fn report(panic: Box<dyn Any + Send>) -> u8 {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    let line = format!("a child panicked: {}\n", message.unwrap_or_default());
    // SAFETY: the bytes are live. Unlike `std::io::stderr`, this takes no lock.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
    u8::MAX
}

impl Drop for Child {
    fn drop(&mut self) {
        self.signal(libc::SIGKILL);
        self.wait(0);
    }
}
