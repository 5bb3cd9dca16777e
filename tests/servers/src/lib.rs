//! Real servers on free loopback ports. Each is killed when it is dropped, or when its starter ends.
//!
//! `REDIS_SERVER` names another program to run as Redis, such as `valkey-server`.

mod cluster;
mod lua_5_4;
mod process;
mod proxy;
mod secure;
mod sentinel;

use std::time::{Duration, Instant};

pub use cluster::Cluster;
pub use lua_5_4::Lua54Redis;
pub use process::{Port, Server};
pub use proxy::{Fault, Leg, Proxy, Weather};
pub use secure::SecureRedis;
pub use sentinel::Sentinels;

/// A test's size: the second under `SOAK=1`.
pub fn soak<T>(quick: T, long: T) -> T {
    if std::env::var("SOAK").is_ok_and(|value| value == "1") { long } else { quick }
}

/// Waits for something that a server does in its own time.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
