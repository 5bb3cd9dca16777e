//! Asking Sentinels, or a Cluster's nodes, who holds which slots.

use std::collections::BTreeMap;
use std::io;
use std::ops::RangeInclusive;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use redis::{FromRedisValue, Value, cmd};
use sluicegate_core::quote;

use super::connection::{Connection, Login, foreign, words_of};
use super::slot::SLOTS;
use crate::os::process;
use crate::store::backend::{ServerFailure, misconfigured};
use crate::store::remote::transport::{Address, Greeting, Server};

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Source {
    /// With the master's name.
    Sentinel(String),
    Cluster,
}

/// Slots and their master. A Sentinel's master has them all.
pub(super) type Owners = Vec<(RangeInclusive<u16>, Address)>;

pub(super) struct Discovery {
    pub(super) source: Source,
    pub(super) login: Login,
    pub(super) timeout: Duration,
    /// To the one that answered last, which is asked first.
    pub(super) connection: Option<Connection>,
}

impl Discovery {
    /// The first good answer. If an informant doesn't answer soon, the next is asked in parallel, so that a frozen
    /// one can't make a call time out.
    ///
    /// If its last answer is `in_doubt`, that informant is asked last: it may be cut off from the others.
    pub(super) fn look(
        &mut self,
        mut informants: Vec<Address>,
        in_doubt: bool,
    ) -> Result<Owners, ServerFailure> {
        let last = self.connection.take();
        let place =
            last.as_ref().and_then(|last| informants.iter().position(|address| *address == last.address));
        informants.rotate_left(place.map_or(0, |place| place + usize::from(in_doubt)));
        let mut kept = last.filter(Connection::is_quiet);
        let mut turns =
            informants.iter().map(|address| (address, kept.take_if(|kept| kept.address == *address)));

        let (sender, receiver) = mpsc::channel();
        let connect_timeout = Server::connect_timeout(self.timeout);
        let (mut unanswered, mut failure) = (0, ServerFailure::Undiscovered(self.timeout));
        loop {
            let mut wait = connect_timeout;
            if let Some((address, kept)) = turns.next() {
                let (address, sender) = (address.clone(), sender.clone());
                let (source, login) = (self.source.clone(), self.login.clone());
                let asking = process::spawn("sluicegate-ask", move || {
                    let greeting = Greeting { timeout: connect_timeout, asks_settings: false };
                    let connection =
                        kept.map_or_else(|| Ok(Connection::open(&address, &login, greeting, false)?.0), Ok);
                    let answer = connection
                        .and_then(|mut open| Ok((ask(&source, &login, &mut open, connect_timeout)?, open)));
                    // Another informant may have answered first.
                    let _ = sender.send((address, answer));
                });
                unanswered += usize::from(asking.is_ok());
                wait = (self.timeout / 5).min(Duration::from_millis(100));
            } else if unanswered == 0 {
                return Err(failure);
            }
            match receiver.recv_timeout(wait) {
                Ok((_, Ok((owners, connection)))) => {
                    self.connection = Some(connection);
                    return Ok(owners);
                }
                Ok((address, Err(error))) => {
                    failure = ServerFailure::io(&address, &error, connect_timeout);
                    unanswered -= 1;
                }
                Err(RecvTimeoutError::Timeout) if wait < connect_timeout => {}
                Err(_) => return Err(failure),
            }
        }
    }
}

/// A node as `informant` names it. One with no host is on the informant's own.
pub(super) fn node(informant: &Address, host: &str, port: u16) -> Address {
    match informant {
        Address::Tcp(own, _) if host.is_empty() => Address::Tcp(own.clone(), port),
        _ => Address::Tcp(host.to_ascii_lowercase(), port),
    }
}

fn ask(source: &Source, login: &Login, connection: &mut Connection, timeout: Duration) -> io::Result<Owners> {
    let refused = |error, fix| misconfigured(format!("it says {}{fix}", words_of(&error)));
    let owners: Option<Owners> = match source {
        Source::Sentinel(master) => {
            let (host, port) = connection
                .query::<Option<(String, u16)>>(
                    cmd("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(master),
                    timeout,
                )?
                .map_err(|error| refused(error, " (is it a Sentinel?)"))?
                .ok_or_else(|| misconfigured(format!("it watches no master named {}", quote(master))))?;
            Some(vec![(0..=SLOTS - 1, node(&connection.address, &host, port))])
        }
        Source::Cluster => {
            let ranges = connection.query::<Vec<Value>>(cmd("CLUSTER").arg("SLOTS"), timeout)?;
            let ranges = ranges.map_err(|error| refused(error, ""))?;
            if ranges.is_empty() {
                return Err(io::Error::other("it knows of no node with any slots"));
            }
            ranges.iter().map(|range| owner(&connection.address, range, login)).collect()
        }
    };
    owners.ok_or_else(foreign)
}

fn owner(informant: &Address, range: &Value, login: &Login) -> Option<(RangeInclusive<u16>, Address)> {
    let number = |value| u16::from_redis_value_ref(value).ok();
    let [first, last, master, ..] = range.as_sequence()? else { return None };
    let [host, port, rest @ ..] = master.as_sequence()? else { return None };
    let host = Option::<String>::from_redis_value_ref(host).ok()?.unwrap_or_default();
    let address = node(informant, &host, number(port)?);
    // After the node's id, Redis 7 may give its host name.
    let details =
        rest.get(1).and_then(|details| BTreeMap::<String, String>::from_redis_value_ref(details).ok());
    if let (Some(tls), Some(name)) = (&login.tls, details.and_then(|mut details| details.remove("hostname")))
    {
        tls.note_name(&address, name);
    }
    Some((number(first)?..=number(last)?, address))
}
