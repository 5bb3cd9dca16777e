//! Forked children.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Killed and reaped when it is dropped.
pub struct Child(libc::pid_t);

impl Child {
    /// Runs `work` in a child, whose exit status is its result. A hung child dies after a minute, or ten in a soak.
    pub fn fork(work: impl FnOnce() -> u8) -> Self {
        let seconds = sluicegate_servers::soak(60, 600);
        // SAFETY: the child runs only `work`, and leaves without the test harness's exit handlers.
        unsafe {
            match libc::fork() {
                0 => {
                    libc::alarm(seconds);
                    libc::_exit(catch_unwind(AssertUnwindSafe(work)).unwrap_or(u8::MAX).into())
                }
                id => Self(Some(id).filter(|&id| id > 0).expect("fork works")),
            }
        }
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

impl Drop for Child {
    fn drop(&mut self) {
        self.signal(libc::SIGKILL);
        self.wait(0);
    }
}
