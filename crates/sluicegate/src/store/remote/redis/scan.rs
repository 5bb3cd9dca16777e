//! Listing records, a batch at a time, so that the server is never held up.

use std::io;
use std::time::Duration;

use redis::{ServerError, Value, cmd};
use sluicegate_core::record::{self, Record};

use super::connection::Connection;
use crate::store::backend::Holding;
use crate::store::remote::MAX_VALUE;
use crate::store::remote::key::LEASES_END;
use crate::store::remote::transport::{Answer, Time};

/// How many of the server's keys one batch looks at.
const BATCH: u32 = 1000;

pub(super) fn scan(
    connection: &mut Connection,
    prefix: &str,
    position: u64,
    time: Time,
    timeout: Duration,
) -> io::Result<Result<Answer, ServerError>> {
    let pattern: String = prefix.chars().flat_map(|letter| ['\\', letter]).chain(['*']).collect();
    let command = cmd("SCAN").arg(position).arg("MATCH").arg(pattern).arg("COUNT").arg(BATCH).take();
    let (next, found): (u64, Vec<Vec<u8>>) = match connection.query(&command, timeout)? {
        Ok(batch) => batch,
        Err(error) => return Ok(Err(error)),
    };
    let now = match time {
        Time::Manual(now) => now,
        _ if found.is_empty() => 0,
        _ => match connection.clock(timeout)? {
            Ok(now) => now,
            Err(error) => return Ok(Err(error)),
        },
    };
    let (of_leases, of_records): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|key| key.ends_with(LEASES_END.as_bytes()));
    // A longer value comes with one byte too many to be whole words.
    let read = |key| cmd("GETRANGE").arg(key).arg(0).arg(MAX_VALUE).take();
    let count = |key| {
        [
            cmd("ZCOUNT").arg(key).arg(format!("({now}")).arg("+inf").take(),
            cmd("ZSCORE").arg(key).arg("limit").take(),
        ]
    };
    connection.send(
        &Vec::from_iter(of_records.iter().map(read).chain(of_leases.iter().flat_map(count))),
        timeout,
    )?;

    // A key that has just gone or moved, or whose value is not this store's, is left out.
    let is_live = |words: &Vec<u64>| Record::new(words).and_then(|it| it.is_in_use(now)) == Ok(true);
    let mut records = Vec::new();
    for key in of_records {
        let Ok(Value::BulkString(bytes)) = connection.receive()? else { continue };
        records.extend(
            record::from_bytes(&bytes).ok().filter(is_live).map(|words| (key, Holding::Record(words))),
        );
    }
    for key in of_leases {
        let (Ok(Value::Int(count @ 1..)), Ok(score)) = (connection.receive()?, connection.receive()?) else {
            continue;
        };
        let limit = -redis::from_redis_value::<f64>(score).unwrap_or(0.0) as u64;
        records.push((key, Holding::Leases { count: count as u64, limit }));
    }
    Ok(Ok(Answer::Scanned { records, now, next }))
}
