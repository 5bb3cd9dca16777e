//! Listing a name's keys, a batch at a time, so that the server is never held up.

use std::io;
use std::time::Instant;

use redis::{ServerError, Value, cmd};
use sluicegate_core::bounds::SECOND;
use sluicegate_core::record::{self, Record};

use super::connection::Connection;
use crate::store::remote::{Answer, Time};

/// How many of the server's keys one batch looks at.
const BATCH: u32 = 1000;

pub(super) fn scan(
    connection: &mut Connection,
    prefix: &str,
    blocked: bool,
    position: u64,
    time: Time,
    deadline: Instant,
) -> io::Result<Result<Answer, ServerError>> {
    let pattern: String = prefix.chars().flat_map(|letter| ['\\', letter]).chain(['*']).collect();
    let command = cmd("SCAN").arg(position).arg("MATCH").arg(pattern).arg("COUNT").arg(BATCH).take();
    let (next, found): (u64, Vec<Vec<u8>>) = match connection.query(&command, deadline)? {
        Ok(batch) => batch,
        Err(error) => return Ok(Err(error)),
    };
    let now = match time {
        Time::Manual(now) => now,
        _ if found.is_empty() => 0,
        _ => match connection.query::<(u64, u64)>(&cmd("TIME"), deadline)? {
            Ok((seconds, micros)) => seconds.saturating_mul(SECOND).saturating_add(micros),
            Err(error) => return Ok(Err(error)),
        },
    };
    connection.send(&found.iter().map(|key| cmd("GET").arg(key).take()).collect::<Vec<_>>(), deadline)?;
    let mut keys = Vec::new();
    for key in found {
        // A key that has just gone or moved, or whose value is not a record, is left out.
        let Ok(Value::BulkString(bytes)) = connection.receive()? else { continue };
        let end = record::from_bytes(&bytes).and_then(|words| {
            Record::new(&words)
                .and_then(|record| if blocked { Ok(record.block_end()) } else { record.expiry() })
        });
        keys.extend(end.is_ok_and(|end| end > now).then_some(key));
    }
    Ok(Ok(Answer::Keys { keys, next }))
}
