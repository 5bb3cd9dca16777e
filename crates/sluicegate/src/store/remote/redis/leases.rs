//! A request about a lease as the script's arguments, and its reply. `script/leases.lua` is the other end.

use redis::{Cmd, Value};
use sluicegate_core::lease::ticket::MAX_TICKETS;
use sluicegate_core::lease::{Action, Ask, Tally};
use sluicegate_core::record::Unreadable;

use super::script;
use crate::store::backend::{Content, ServerFailure, Snapshot};
use crate::store::remote::transport::{self, Answer, Request, Response, SendError, Time};

const VERSION: i64 = 1;

pub(super) fn command(request: &Request, ask: Ask, with_source: bool) -> Cmd {
    let (action, limit, time) = match ask.action {
        Action::Acquire { limit, time } => ("acquire", limit, time),
        Action::Renew(time) => ("renew", 0, time),
        Action::Release => ("release", 0, 0),
        Action::Ticket(time) => ("ticket", MAX_TICKETS, time),
    };
    let mut command = Cmd::new();
    script::call(&mut command, with_source).arg(1).arg(&request.entries[0].key);
    command.arg("lease").arg(action).arg(format!("{:016x}", ask.id)).arg(limit).arg(time);
    if let Time::Manual(now) = request.time {
        command.arg(now);
    }
    command
}

/// `None` if the reply isn't the script's. If its write `is_refused`, the request gets `SendError::Straddling`.
pub(super) fn read(request: &Request, reply: &[Value], is_refused: bool) -> Option<Response> {
    let unreadable = match *reply {
        [
            Value::Int(VERSION),
            Value::Int(is_done),
            Value::Int(count),
            Value::Int(number),
            Value::Int(clock),
        ] => {
            let (count, number) = (count.try_into().ok()?, number.try_into().unwrap_or(u64::MAX));
            let is_acquire = matches!(
                request.action,
                transport::Action::Lease(Ask { action: Action::Acquire { .. }, .. })
            );
            let (wait, limit) = if is_acquire { (number, 0) } else { (0, number) };
            let clock = script::clock(clock)?;
            let (content, now) = (Content::Leases(count), request.time.current(clock));
            let tally = Tally { is_done: is_done == 1, count, wait, limit };
            return Some(Response {
                result: if is_refused { Err(SendError::Straddling) } else { Ok(Answer::Leased(tally)) },
                snapshots: vec![Snapshot { item: 0, content, now, version: clock }],
            });
        }
        [Value::Int(version @ 2..=255)] => Unreadable::Version(version as u8),
        [Value::Int(_)] => Unreadable::Damaged,
        _ => return None,
    };
    Some(SendError::Failed(ServerFailure::from(unreadable)).into())
}
