//! The place of `linux_child.rs` on other systems. Signals act on this process as on any other.

use std::io;
use std::process::{Command, ExitCode, ExitStatus};
use std::thread::sleep;
use std::time::Duration;

use super::tether::Tether;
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

    /// If this process is killed, the command ends too, since nobody would renew its slot.
    pub fn supervise(&self, command: &mut Command, mut meanwhile: impl FnMut()) -> io::Result<ExitStatus> {
        let mut child = command.spawn()?;
        let tether = Tether::to(&child).inspect_err(|_| drop(child.kill()))?;
        loop {
            if let Some(status) = child.try_wait()? {
                tether.cut();
                return Ok(status);
            }
            meanwhile();
            sleep(Duration::from_millis(20));
        }
    }

    pub fn end_like(self, status: ExitStatus) -> ExitCode {
        // An `ExitCode` has only 8 bits, and a status on Windows has 32.
        std::process::exit(super::tether::exit_code(status))
    }

    pub fn die_of(self, signal: i32) -> ExitCode {
        ExitCode::from(128 + signal as u8)
    }
}
