//! The place of `linux_child.rs` on other systems, from the standard library alone. Signals act on this process as on
//! any other.

use std::io;
use std::process::{Command, ExitCode, ExitStatus};
use std::thread::sleep;
use std::time::Duration;

use crate::failure::Failure;

pub struct Signals;

impl Signals {
    pub fn take_over() -> Result<Self, Failure> {
        Ok(Self)
    }

    pub fn sleep(&self, duration: Duration) -> Option<i32> {
        sleep(duration);
        None
    }

    pub fn restore_in(&self, _: &mut Command) {}

    pub fn supervise(&self, command: &mut Command, mut meanwhile: impl FnMut()) -> io::Result<ExitStatus> {
        let mut child = command.spawn()?;
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            meanwhile();
            sleep(Duration::from_millis(20));
        }
    }

    pub fn end_like(self, status: ExitStatus) -> ExitCode {
        ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
    }

    pub fn die_of(self, signal: i32) -> ExitCode {
        ExitCode::from(128 + signal as u8)
    }
}
