//! Standing between a command and its caller, so that neither can tell: signals go down, and its end comes up.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::time::{Duration, Instant};

use nix::libc;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::prctl;
use nix::sys::signal::Signal::{
    SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH,
};
use nix::sys::signal::{SigSet, SigmaskHow, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd, siginfo};
use nix::unistd::Pid;

use crate::failure::Failure;

/// Those that end a process which doesn't handle them.
const ENDING: [Signal; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];

/// The signals that this process has blocked, and reads instead.
pub struct Signals {
    arrivals: SignalFd,
    mask_before: SigSet,
    /// Its caller had it ignore `SIGCHLD`, under which a child's status is lost.
    ignored_children: bool,
}

impl Signals {
    pub fn take_over() -> Result<Self, Failure> {
        let taken: SigSet = ENDING.into_iter().chain([SIGCHLD, SIGWINCH]).collect();
        let take = || {
            let mask_before = taken.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
            let ignored_children = set_action(libc::SIGCHLD, libc::SIG_DFL) == libc::SIG_IGN;
            Ok(Self {
                arrivals: SignalFd::with_flags(&taken, SfdFlags::SFD_CLOEXEC)?,
                mask_before,
                ignored_children,
            })
        };
        take().map_err(|error: nix::Error| Failure::Other(format!("can't listen for signals: {error}")))
    }

    /// Gives the signal, if one comes that would have ended this process.
    pub fn sleep(&self, duration: Duration) -> Option<i32> {
        let end = Instant::now() + duration;
        loop {
            if !self.is_ready_within(end.saturating_duration_since(Instant::now())) {
                return None;
            }
            if let Some((signal, _)) = self.next()
                && ENDING.contains(&signal)
                && !is_ignored(signal)
            {
                return Some(signal as i32);
            }
        }
    }

    /// Has the command start with signals as this process got them.
    pub fn restore_in(&self, command: &mut Command) {
        let (mask, ignored_children) = (self.mask_before, self.ignored_children);
        let restore = move || {
            if ignored_children {
                set_action(libc::SIGCHLD, libc::SIG_IGN);
            }
            Ok(mask.thread_set_mask()?)
        };
        // SAFETY: both calls are safe between fork and exec.
        unsafe { command.pre_exec(restore) };
    }

    /// Runs the command to its end. If this process is killed, so is the command, whose slot nobody would renew.
    /// `meanwhile` is called now and then.
    ///
    /// The signals in `ENDING`, and `SIGWINCH`, are passed on. A signal that a program sends to the whole process group can
    /// therefore reach the command twice.
    pub fn supervise(&self, command: &mut Command, mut meanwhile: impl FnMut()) -> io::Result<ExitStatus> {
        // SAFETY: `prctl` is safe between fork and exec.
        let mut child = unsafe { command.pre_exec(|| Ok(prctl::set_pdeathsig(SIGKILL)?)) }.spawn()?;
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            if !self.is_ready_within(Duration::from_secs(1)) {
                meanwhile();
                continue;
            }
            // What a terminal sends, such as Ctrl-C, goes to the command as well, and must not come twice.
            if let Some((signal, info)) = self.next()
                && signal != SIGCHLD
                && (info.ssi_code != libc::SI_KERNEL || matches!(signal, SIGHUP | SIGALRM))
            {
                // A command that changed its user may be out of reach, and its slot is still to be kept.
                let _ = kill(Pid::from_raw(child.id() as i32), signal);
            }
        }
    }

    /// Ends as the command did: a shell's loop stops only for a command that died of Ctrl-C.
    pub fn end_like(self, status: ExitStatus) -> ExitCode {
        status
            .signal()
            .map_or_else(|| ExitCode::from(status.code().unwrap_or(1) as u8), |signal| self.die_of(signal))
    }

    /// Returns only if the signal can't end this process, with the status that shells give for it.
    pub fn die_of(self, signal: i32) -> ExitCode {
        // The command has left any core file that is wanted.
        let _ = prctl::set_dumpable(false);
        set_action(signal, libc::SIG_DFL);
        // SAFETY: takes only a number.
        unsafe { libc::raise(signal) };
        if let Ok(signal) = Signal::try_from(signal) {
            let _ = SigSet::from(signal).thread_unblock();
        }
        ExitCode::from(128 + signal as u8)
    }

    fn is_ready_within(&self, duration: Duration) -> bool {
        let mut arrivals = [PollFd::new(self.arrivals.as_fd(), PollFlags::POLLIN)];
        loop {
            if let Ok(ready) = ppoll(&mut arrivals, Some(duration.into()), None) {
                return ready > 0;
            }
        }
    }

    fn next(&self) -> Option<(Signal, siginfo)> {
        let info = self.arrivals.read_signal().ok()??;
        Some((Signal::try_from(info.ssi_signo as i32).ok()?, info))
    }
}

/// As under `nohup`. A blocked signal arrives even so.
fn is_ignored(signal: Signal) -> bool {
    let action = set_action(signal as i32, libc::SIG_DFL);
    set_action(signal as i32, action);
    action == libc::SIG_IGN
}

/// Gives the action before.
fn set_action(signal: i32, action: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: the action is to ignore, the default, or the one that the signal had.
    unsafe { libc::signal(signal, action) }
}
