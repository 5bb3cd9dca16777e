//! Sending a batch of requests to one Redis, and telling what its errors mean.

use std::collections::BTreeMap;
use std::io;
use std::time::Instant;

use redis::{Cmd, ServerError, Value, cmd};
use sluicegate_core::lease;

use super::batch::Batch;
use super::connection::{Connection, foreign, words_of};
use super::leases;
use super::scan::scan;
use super::slot::slot_of;
use crate::clock::Clock;
use crate::store::backend::Failure;
use crate::store::remote::{Action, Address, Link, Request, Response, Routing, Setback};

/// A request goes again when the script wasn't loaded, or had the wrong calendar. More tries than this
/// mean a server whose clock or scripts are changing all the time.
const MOST_ROUNDS: usize = 8;
/// The bytes that Linux first gives a socket to send from, and about what a step adds to its key.
const SOCKET_BUFFER: usize = 16 << 10;
const BESIDE_KEY: usize = 64;
const PERMISSIONS: &str = "+eval +evalsha +time +get +getrange +mget +set +del +scan +select +asking \
    +cluster|slots +zadd +zcount +zrange +zrem +zremrangebyscore +zscore +pexpire";
/// How each release of Redis says that the user lacks one.
const FORBIDDEN: [&str; 3] = ["NOPERM", "The user executing the script", "ACL failure in script"];

pub(super) struct RedisLink {
    connection: Connection,
    is_cluster: bool,
    /// How far the server's clock is ahead of ours, as last learnt.
    skew: i64,
}

/// What one call of the script is for.
enum Errand<'a> {
    Records(Batch<'a>),
    Lease(&'a Request, lease::Ask),
}

impl<'a> Errand<'a> {
    /// A request about a lease is alone. `clock` is a guess at the server's time.
    fn new(requests: Vec<&'a Request>, clock: u64) -> Self {
        match requests[0].action {
            Action::Lease(ask) => Self::Lease(requests[0], ask),
            _ => Self::Records(Batch::new(requests, clock)),
        }
    }

    fn command(&self, with_source: bool) -> Cmd {
        match self {
            Self::Records(batch) => batch.command(with_source),
            Self::Lease(request, ask) => leases::command(request, *ask, with_source),
        }
    }

    /// As [`Batch::read`].
    fn read(&self, reply: &[Value]) -> Option<Vec<Result<Response, u64>>> {
        match self {
            Self::Records(batch) => batch.read(reply),
            Self::Lease(..) => Some(vec![Ok(leases::read(reply)?)]),
        }
    }
}

impl RedisLink {
    pub(super) fn new(connection: Connection, is_cluster: bool) -> Self {
        Self { connection, is_cluster, skew: 0 }
    }

    /// The positions of the requests that each script call takes.
    fn groups(&self, requests: &[&Request], waiting: impl Iterator<Item = usize>) -> Vec<Vec<usize>> {
        let mut groups = BTreeMap::<_, Vec<usize>>::new();
        for index in waiting {
            let Request { action, entries, routing, .. } = requests[index];
            let is_alone = *routing != Routing::Usual || matches!(action, Action::Lease(_));
            let slot = entries.first().filter(|_| self.is_cluster).map(|entry| slot_of(&entry.key));
            groups.entry((is_alone.then_some(index), slot)).or_default().push(index);
        }
        groups.into_values().collect()
    }

    /// Sends the requests that have no response yet. Says whether the script was missing.
    fn round(
        &mut self,
        requests: &[&Request],
        responses: &mut [Option<Response>],
        with_source: bool,
        deadline: Instant,
        meanwhile: &mut dyn FnMut(),
    ) -> io::Result<bool> {
        let groups = self.groups(requests, (0..requests.len()).filter(|&index| responses[index].is_none()));
        let is_asking = |group: &[usize]| requests[group[0]].routing == Routing::Asking;
        let now = Clock::Wall.now().saturating_add_signed(self.skew);
        let errand =
            |group: &Vec<usize>| Errand::new(group.iter().map(|&index| requests[index]).collect(), now);
        let (errands, mut commands): (Vec<_>, _) = (groups.iter().map(errand).collect(), Vec::new());
        for (number, (group, errand)) in groups.iter().zip(&errands).enumerate() {
            commands.extend(is_asking(group).then(|| cmd("ASKING")));
            commands.push(errand.command(with_source && number == 0));
        }
        self.connection.send(&commands, deadline)?;
        meanwhile();

        let mut was_missing = false;
        for (group, errand) in groups.iter().zip(&errands) {
            let asking = if is_asking(group) { self.connection.receive()? } else { Ok(Value::Okay) };
            match self.connection.receive()?.map_err(|error| asking.err().unwrap_or(error)) {
                Ok(Value::Array(reply)) => {
                    for (&index, response) in group.iter().zip(errand.read(&reply).ok_or_else(foreign)?) {
                        match response {
                            Ok(response) => responses[index] = Some(response),
                            Err(clock) => self.skew = clock as i64 - Clock::Wall.now() as i64,
                        }
                    }
                }
                Ok(_) => return Err(foreign()),
                Err(error) if error.code() == "NOSCRIPT" => was_missing = true,
                Err(error) => {
                    let setback = match setback(&self.connection.address, &error) {
                        _ if group.len() > 1 && may_be_about_some(&error) => Setback::Straddling,
                        setback => setback,
                    };
                    group.iter().for_each(|&index| responses[index] = Some(Err(setback.clone())));
                }
            }
        }
        Ok(was_missing)
    }
}

impl Link for RedisLink {
    fn exchange(
        &mut self,
        requests: &[&Request],
        deadline: Instant,
        meanwhile: &mut dyn FnMut(),
    ) -> io::Result<Vec<Response>> {
        let mut responses = Vec::with_capacity(requests.len());
        for request in requests {
            responses.push(match &request.action {
                Action::Scan { prefix, position } => Some(
                    scan(&mut self.connection, prefix, *position, request.time, deadline)?
                        .map_err(|error| setback(&self.connection.address, &error)),
                ),
                Action::Describe => Some(Ok(self.connection.describe(deadline)?)),
                _ => None,
            });
        }
        let mut with_source = false;
        for _ in 0..MOST_ROUNDS {
            if responses.iter().all(Option::is_some) {
                break;
            }
            with_source = self.round(requests, &mut responses, with_source, deadline, meanwhile)?;
        }
        let unsettled =
            || Failure::server(&self.connection.address, "keeps losing the script, or changing its clock");
        Ok(responses
            .into_iter()
            .map(|response| response.unwrap_or_else(|| Err(unsettled().into())))
            .collect())
    }

    fn overlaps(&self, requests: &[&Request]) -> bool {
        let entries = requests.iter().flat_map(|request| &request.entries);
        requests.iter().all(|request| !request.entries.is_empty())
            && entries.map(|entry| entry.key.len() + BESIDE_KEY).sum::<usize>() <= SOCKET_BUFFER
    }

    fn is_sound(&self) -> bool {
        self.connection.is_quiet()
    }
}

/// Whether some of a batch's requests, sent alone, may get answers. Redis 6.2 says `ASK` if any key has moved,
/// and a server that refuses writes can still refuse a key that is over its limit.
fn may_be_about_some(error: &ServerError) -> bool {
    let words = words_of(error);
    error.code() == "ASK" || ["OOM ", "NOREPLICAS ", "MISCONF "].iter().any(|code| words.contains(code))
}

/// The script writes last, and a server that refuses writes refuses the first, so none of these ran in part.
fn setback(server: &Address, error: &ServerError) -> Setback {
    let words = words_of(error);
    let target = || {
        let (host, port) = words.rsplit_once(' ')?.1.rsplit_once(':')?;
        Some(super::discovery::node(server, host, port.parse().ok()?))
    };
    let failure = |hint: &str| Failure::server(server, format_args!("says {words}{hint}"));
    match (error.code(), target()) {
        ("MOVED", Some(target)) => Setback::Redirected(target, Routing::Usual),
        ("ASK", Some(target)) => Setback::Redirected(target, Routing::Asking),
        ("TRYAGAIN", _) => Setback::Straddling,
        ("CLUSTERDOWN" | "MASTERDOWN" | "LOADING", _) => Setback::Misplaced(failure("")),
        ("CROSSSLOT", _) => failure(": for a Cluster, begin the URL with redis+cluster://").into(),
        _ if FORBIDDEN.iter().any(|sign| words.contains(sign)) => {
            failure(&format!(" (the user needs {PERMISSIONS}, and the prefix's keys)")).into()
        }
        // Redis 6 puts a script's own words first.
        _ if words.contains("READONLY ") => Setback::Misplaced(failure("")),
        _ => failure("").into(),
    }
}
