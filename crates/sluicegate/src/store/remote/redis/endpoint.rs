//! What is at the other end of a connection, and so which keys one script call may have.
//!
//! A proxy routes a script by its first key, and runs it there whatever its other keys are. So keys share a call only on a
//! server that has shown that it needs no key to route by. If that server then says `CROSSSLOT`, fewer keys do.

use std::io::{self, ErrorKind};

use super::connection::{Connection, Login};
use super::slot::slot_of;
use crate::store::remote::transport::{Address, Facts, Greeting};

/// A connection that is lost twice in a row, at the same question, was not lost by chance.
const TRIES: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Endpoint {
    /// It runs a script that has no key.
    Server,
    /// It refuses that script, as ElastiCache Serverless and Envoy do.
    Proxy,
    /// It hangs up on that script, and on any command that has no key. twemproxy does.
    StrictProxy,
}

impl Endpoint {
    pub(super) fn connect(
        address: &Address,
        login: &Login,
        greeting: Greeting,
    ) -> io::Result<(Connection, Self, Facts)> {
        for _ in 0..TRIES {
            match Connection::open(address, login, greeting, true) {
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                opened => {
                    let (connection, greeted) = opened?;
                    let endpoint = if greeted.runs_keyless_scripts { Self::Server } else { Self::Proxy };
                    return Ok((connection, endpoint, greeted.facts));
                }
            }
        }
        let (connection, _) =
            Connection::open(address, login, Greeting { asks_settings: false, ..greeting }, false)?;
        Ok((connection, Self::StrictProxy, Facts::new()))
    }
}

/// Which keys may share a script call, from the most to the fewest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grouping {
    All,
    BySlot,
    ByKey,
}

impl Grouping {
    /// Keys may share a call if this is the same for them.
    pub(super) fn group_of(self, key: &str) -> (u16, &str) {
        match self {
            Self::All => (0, ""),
            Self::BySlot => (slot_of(key), ""),
            Self::ByKey => (0, key),
        }
    }

    pub(super) fn allows<'a>(self, mut keys: impl Iterator<Item = &'a str>) -> bool {
        let first = keys.next();
        keys.all(|key| Some(self.group_of(key)) == first.map(|first| self.group_of(first)))
    }
}
