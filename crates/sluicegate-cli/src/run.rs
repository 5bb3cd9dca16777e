//! `run`.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sluicegate::host::{self, Acquirer, Step, Waiter};
use sluicegate::operator::{self, Urgency};
use sluicegate::{Decision, InFlightLimiter, Lease, Limiter, Reason};

use crate::decide::{self, Call};
use crate::failure::{self, Failure, Outcome, REFUSED};
use crate::os::{self, Signals};
use crate::output::Output;
use crate::store::StoreUrl;
use crate::text;

const MORE_HELP: &str = "\
Exits as the command does. If it is not run, that is 1 for a refusal, 2 for an error, and 126 or 127 for a \
command that can't be started. Nothing is written to standard output.

Examples:
  sluicegate run mail all 10/minute --wait 1h -- ./send.sh \"$address\"
  sluicegate run cron backup unlimited --in-flight 1 -- ./backup.sh";

#[derive(clap::Args)]
#[command(after_help = MORE_HELP)]
pub struct Arguments {
    #[command(flatten)]
    call: Call,
    /// Wait up to this long for a turn, such as 30s or 1h
    #[arg(long, value_name = "DURATION", value_parser = text::parse_duration)]
    wait: Option<Duration>,
    /// Let only this many run at once under the name and key
    #[arg(long, value_name = "N")]
    in_flight: Option<u64>,
    /// The exit status for a refusal
    #[arg(long, value_name = "N", default_value_t = REFUSED)]
    refused_status: u8,
    /// The command and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

/// Why the command is not run, having taken nothing.
enum Stop {
    Refused(Value, String),
    Signalled(i32),
    Failed(Failure),
}

impl<E: Into<Failure>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

pub fn run(arguments: &Arguments, store: &StoreUrl, output: &Output) -> Outcome {
    let (limiter, signals) = (arguments.call.limiter(store)?, Signals::take_over()?);
    let turn = arguments.take_turn(&limiter, &signals);
    operator::send_backlogs(limiter.store());
    let (lease, decision) = match turn {
        Ok(turn) => turn,
        Err(Stop::Failed(failure)) => return Err(failure),
        Err(Stop::Signalled(signal)) => return Ok(signals.die_of(signal)),
        Err(Stop::Refused(json, words)) => {
            let line = if output.is_json { text::json(&json) } else { format!("sluicegate: {words}") };
            // The exit status says it too.
            let _ = writeln!(io::stderr(), "{line}");
            return Ok(arguments.refused_status.into());
        }
    };

    // A process that becomes another, or dies of its command's signal, runs no exit handler.
    store.save(limiter.store(), Urgency::AtExit);
    let mut command = Command::new(&arguments.command[0]);
    signals.restore_in(command.args(&arguments.command[1..]));
    let error = match lease {
        // With no slot to keep, nothing need stand between the command and its caller.
        None => os::become_command(&mut command),
        Some(lease) => {
            let ending = signals.supervise(&mut command, watch(&lease, output.is_json));
            drop(lease);
            match ending {
                Ok(status) => return Ok(signals.end_like(status)),
                Err(error) => error,
            }
        }
    };
    arguments.refund(&limiter, &decision);
    failure::complain(&format!("can't run {:?}: {error}", arguments.command[0]), output.is_json);
    Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }))
}

/// Says so, once, if the lease has run out because the store couldn't be reached to renew it.
fn watch(lease: &Lease, as_json: bool) -> impl FnMut() {
    let mut was_held = true;
    move || {
        if was_held && !host::is_held(lease) {
            was_held = false;
            failure::warn("the slot was lost, so the command goes on uncounted", as_json);
        }
    }
}

impl Arguments {
    /// The slot comes first, so that the rules pace the commands' starts, however long each waited for one.
    fn take_turn(&self, limiter: &Limiter, signals: &Signals) -> Result<(Option<Lease>, Decision), Stop> {
        let (start, timeout) = (Instant::now(), self.wait.unwrap_or_default());
        let lease =
            self.in_flight.map(|limit| self.take_slot(limiter, limit, timeout, signals)).transpose()?;
        let (key, cost) = (self.call.address.key(), self.call.cost);
        let decision = if self.wait.is_some() {
            let mut waiter = Waiter::new(&[(limiter, key, cost)], timeout.saturating_sub(start.elapsed()))?;
            step_through(|| waiter.step(), signals)?
        } else {
            let decision = limiter.consume(key, cost)?;
            match decide::delay(&self.call, limiter, &decision)? {
                Some(mut waiter) => step_through(|| waiter.step(), signals)?,
                None => decision,
            }
        };
        if !decision.allowed() {
            return Err(Stop::Refused(
                decide::as_json(&decision),
                decide::in_words(&self.call, limiter, &decision),
            ));
        }
        Ok((lease, decision))
    }

    fn take_slot(
        &self,
        limiter: &Limiter,
        limit: u64,
        timeout: Duration,
        signals: &Signals,
    ) -> Result<Lease, Stop> {
        let slots = InFlightLimiter::new(limiter.name(), limit, limiter.store())?;
        let mut acquirer = Acquirer::new(&slots, self.call.address.key(), timeout)?;
        let lease = step_through(|| acquirer.step(), signals)?;
        let limit = lease.limit();
        let words = match lease.reason() {
            Reason::Ok => return Ok(lease),
            Reason::StoreError => "refused: the store failed".to_owned(),
            _ => format!("refused: no slot is free under --in-flight {limit}"),
        };
        let (reason, degraded) = (lease.reason().as_str(), lease.degraded());
        Err(Stop::Refused(
            json!({ "allowed": false, "reason": reason, "in_flight": limit, "degraded": degraded }),
            words,
        ))
    }

    fn refund(&self, limiter: &Limiter, decision: &Decision) {
        // A lost refund only makes the limit stricter, and must not hide why it was due.
        let _ = limiter.refund(self.call.address.key(), decision.cost(), Some(decision.at()));
    }
}

fn step_through<T>(
    mut step: impl FnMut() -> Result<Step<T>, sluicegate::Error>,
    signals: &Signals,
) -> Result<T, Stop> {
    loop {
        match step()? {
            Step::Done(answer) => return Ok(answer),
            Step::Sleep(duration) => {
                signals.sleep(duration).map_or(Ok(()), |signal| Err(Stop::Signalled(signal)))?
            }
        }
    }
}
