//! Reaching every shard behind a proxy, which answers `PING` itself and doesn't say how it routes keys.

use std::io;
use std::time::Duration;

use redis::{ServerError, cmd};

use super::connection::Connection;

/// The chance that this many miss a given shard of 20 is about 2 in a million.
pub(super) const TRIAL_KEYS: u64 = 256;
/// Makes the keys differ in many characters. twemproxy's default hash sends keys that differ only at the end to one shard.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

/// Deletes keys that no record can have, in one pipeline. Gives the errors among the replies.
pub(super) fn try_all(
    connection: &mut Connection,
    prefix: &str,
    timeout: Duration,
) -> io::Result<Vec<ServerError>> {
    let delete = |number: u64| {
        cmd("DEL").arg(format!("{prefix}:{{%ping{:016x}}}", number.wrapping_mul(SPREAD))).take()
    };
    connection.send(&(0..TRIAL_KEYS).map(delete).collect::<Vec<_>>(), timeout)?;
    let mut errors = Vec::new();
    for _ in 0..TRIAL_KEYS {
        errors.extend(connection.receive()?.err());
    }
    Ok(errors)
}
