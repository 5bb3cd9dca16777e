//! Sending a batch of requests to one Redis, and telling what its errors mean.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use redis::{Cmd, ServerError, Value, cmd};
use sluicegate_core::lease;

use super::batch::Batch;
use super::connection::{Connection, foreign, words_of};
use super::endpoint::{Endpoint, Grouping};
use super::scan::scan;
use super::{leases, shards};
use crate::model::argument;
use crate::runtime::clock::Clock;
use crate::store::backend::ServerFailure;
use crate::store::remote::transport::{
    Action, Address, Answer, Facts, Link, Progress, Request, Response, Routing, SendError,
};

/// A request goes again when the script wasn't loaded, had the wrong calendar, came after its deadline, or had keys of
/// several slots. More rounds than this that answer nothing mean a server whose clock or scripts are changing all the time.
const MAX_ROUNDS: usize = 8;
/// The bytes that Linux first gives a socket to send from, and about what a step adds to its key.
const SOCKET_BUFFER: usize = 16 << 10;
const BESIDE_KEY: usize = 64;
const PERMISSIONS: &str = "+eval +evalsha +time +get +getrange +mget +set +del +scan +select +asking \
    +cluster|slots +zadd +zcount +zrange +zrem +zremrangebyscore +zscore +pexpire";
/// How each release of Redis says that the user lacks one.
const FORBIDDEN: [&str; 3] = ["NOPERM", "The user executing the script", "ACL failure in script"];

pub(super) struct RedisLink {
    connection: Connection,
    endpoint: Endpoint,
    grouping: Grouping,
    /// How far the server's clock is ahead of ours, as last learnt.
    skew: i64,
    /// For each command that has been sent and not answered, the positions of its requests; none for `ASKING`.
    awaited: VecDeque<Vec<usize>>,
    /// The guess at the server's time that those commands were made with.
    clock: u64,
}

/// What one call of the script is for.
enum ScriptCall<'a> {
    Records(Batch<'a>),
    Lease(&'a Request, lease::Ask),
}

impl<'a> ScriptCall<'a> {
    /// A request about a lease is alone in its group. `clock` is a guess at the server's time.
    fn new(requests: &'a [Arc<Request>], group: &[usize], clock: u64) -> Self {
        match requests[group[0]].action {
            Action::Lease(ask) => Self::Lease(&requests[group[0]], ask),
            _ => Self::Records(Batch::new(group.iter().map(|&index| &*requests[index]).collect(), clock)),
        }
    }

    /// A lease that is granted late is simply released, and so needs no deadline.
    fn command(&self, with_source: bool, deadline: u64) -> Cmd {
        match self {
            Self::Records(batch) => batch.command(with_source, deadline),
            Self::Lease(request, ask) => leases::command(request, *ask, with_source),
        }
    }

    /// As [`Batch::read`].
    fn read(&self, reply: &[Value], done: usize) -> Option<Vec<Option<Response>>> {
        match self {
            Self::Records(batch) => batch.read(reply, done),
            Self::Lease(request, _) => Some(vec![Some(leases::read(request, reply, done == 0)?)]),
        }
    }
}

impl RedisLink {
    pub(super) fn new(connection: Connection, endpoint: Endpoint, grouping: Grouping) -> Self {
        Self { connection, endpoint, grouping, skew: 0, awaited: VecDeque::new(), clock: 0 }
    }

    /// The positions of the requests that each script call takes.
    fn groups(&self, requests: &[Arc<Request>], waiting: impl Iterator<Item = usize>) -> Vec<Vec<usize>> {
        let mut groups = BTreeMap::<_, Vec<usize>>::new();
        for index in waiting {
            let Request { action, entries, routing, .. } = &*requests[index];
            let is_alone = *routing != Routing::Usual || matches!(action, Action::Lease(_));
            let group = self.grouping.group_of(entries.first().map_or("", |entry| &entry.key));
            groups.entry((is_alone.then_some(index), group)).or_default().push(index);
        }
        groups.into_values().collect()
    }

    /// Sends the requests that have no result yet. Says whether the script was missing.
    fn round(
        &mut self,
        requests: &[Arc<Request>],
        progress: &mut [Progress],
        with_source: bool,
        timeout: Duration,
        meanwhile: &mut dyn FnMut(),
    ) -> io::Result<bool> {
        self.clock = Clock::Wall.now().saturating_add_signed(self.skew);
        let deadline = self.clock.saturating_add(argument::micros(timeout));
        for (request, progress) in requests.iter().zip(&mut *progress) {
            if !self.grouping.allows(request.entries.iter().map(|entry| &*entry.key)) {
                progress.result.get_or_insert(Err(ServerFailure::Scattered.into()));
            }
        }
        let (mut calls, mut commands) = (Vec::new(), Vec::new());
        for group in
            self.groups(requests, (0..requests.len()).filter(|&index| progress[index].result.is_none()))
        {
            if requests[group[0]].routing == Routing::Asking {
                commands.push(cmd("ASKING"));
                self.awaited.push_back(Vec::new());
            }
            let call = ScriptCall::new(requests, &group, self.clock);
            commands.push(call.command(with_source && calls.is_empty(), deadline));
            calls.push(call);
            group.iter().for_each(|&index| progress[index].is_sent = true);
            self.awaited.push_back(group);
        }
        self.connection.send(&commands, timeout)?;
        meanwhile();
        self.receive(requests, calls, progress, timeout)
    }

    /// Reads the awaited replies, which are those to `calls`. Says whether the script was missing.
    fn receive(
        &mut self,
        requests: &[Arc<Request>],
        calls: Vec<ScriptCall>,
        progress: &mut [Progress],
        timeout: Duration,
    ) -> io::Result<bool> {
        let mut was_missing = false;
        for call in calls {
            self.connection.wait_longer(timeout);
            let (mut reply, mut group) = self.next_reply()?;
            if group.is_empty() {
                let asking = reply;
                (reply, group) = self.next_reply()?;
                reply = reply.map_err(|error| asking.err().unwrap_or(error));
            }
            if let (ScriptCall::Records(_), Ok(Value::Array(reply))) = (&call, &reply)
                && let Some(&Value::Int(clock)) = reply.first()
            {
                self.skew = clock.saturating_sub(Clock::Wall.now() as i64);
            }
            let (responses, error) = match reply {
                Ok(Value::Array(reply)) => match &reply[..] {
                    [reply @ .., Value::Int(done), Value::ServerError(refused_write)] => {
                        (call.read(reply, *done as usize).ok_or_else(foreign)?, Some(refused_write.clone()))
                    }
                    reply => (call.read(reply, usize::MAX).ok_or_else(foreign)?, None),
                },
                Ok(_) => return Err(foreign()),
                Err(error) => (Vec::new(), Some(error)),
            };
            for (&index, response) in group.iter().zip(responses) {
                if let Some(Response { result, snapshots }) = response {
                    (progress[index].result, progress[index].snapshots) = (Some(result), snapshots);
                }
            }
            let is_scattered = error.as_ref().is_some_and(|error| words_of(error).contains("CROSSSLOT"));
            if is_scattered {
                let entries = group.iter().flat_map(|&index| &requests[index].entries);
                let is_one_slot = Grouping::BySlot.allows(entries.map(|entry| &*entry.key));
                self.grouping =
                    self.grouping.max(if is_one_slot { Grouping::ByKey } else { Grouping::BySlot });
            }
            for &index in &group {
                progress[index].is_sent = false;
                match &error {
                    None => {}
                    _ if is_scattered => {}
                    _ if !matches!(progress[index].result, None | Some(Err(SendError::Straddling))) => {}
                    Some(error) if error.code() == "NOSCRIPT" => was_missing = true,
                    Some(error) if group.len() > 1 && may_be_about_some(error) => {
                        progress[index].result = Some(Err(SendError::Straddling));
                    }
                    Some(error) if self.endpoint != Endpoint::Server && may_have_run(error) => {
                        let failure = ServerFailure::refused(
                            &self.connection.address,
                            format_args!("says {}", words_of(error)),
                        );
                        progress[index].result = Some(Err(SendError::lost(&requests[index], failure)));
                    }
                    Some(error) => {
                        progress[index].result = Some(Err(send_error(&self.connection.address, error)))
                    }
                }
            }
        }
        Ok(was_missing)
    }

    fn next_reply(&mut self) -> io::Result<(Result<Value, ServerError>, Vec<usize>)> {
        Ok((self.connection.receive()?, self.awaited.pop_front().unwrap_or_default()))
    }

    /// A Cluster's nodes are each pinged, so only a proxy that hides its shards needs this.
    fn ping_shards(&mut self, prefix: &str, timeout: Duration) -> io::Result<Result<Answer, SendError>> {
        if self.endpoint == Endpoint::Server || self.grouping == Grouping::BySlot {
            return Ok(Ok(Answer::Pong));
        }
        let errors = shards::try_all(&mut self.connection, prefix, timeout)?;
        let (Some(error), address) = (errors.first(), &self.connection.address) else {
            return Ok(Ok(Answer::Pong));
        };
        Ok(match send_error(address, error) {
            SendError::Failed(ServerFailure::Unavailable(_)) => {
                let (words, failed, all) = (words_of(error), errors.len(), shards::TRIAL_KEYS);
                let fault =
                    format!("says {words} for {failed} of {all} trial keys: a shard behind it is failing");
                Err(ServerFailure::refused(address, fault).into())
            }
            SendError::Redirected(..) => Ok(Answer::Pong),
            error => Err(error),
        })
    }

    /// For the requests that could not be run in the rounds that they were given.
    fn give_up(&self, progress: &mut [Progress]) {
        for progress in progress.iter_mut().filter(|progress| progress.result.is_none()) {
            let failure = ServerFailure::refused(
                &self.connection.address,
                "keeps losing the script, or changing its clock",
            );
            progress.result = Some(Err(failure.into()));
        }
    }
}

impl Link for RedisLink {
    fn exchange(
        &mut self,
        requests: &[Arc<Request>],
        progress: &mut [Progress],
        timeout: Duration,
        meanwhile: &mut dyn FnMut(),
    ) -> io::Result<()> {
        for (request, progress) in requests.iter().zip(&mut *progress) {
            progress.result = match &request.action {
                Action::Ping if self.endpoint != Endpoint::Server => {
                    Some(Ok(self.connection.ping(timeout)?))
                }
                Action::PingShards { prefix } => Some(self.ping_shards(prefix, timeout)?),
                Action::Scan { .. } if self.endpoint == Endpoint::StrictProxy => {
                    Some(Err(ServerFailure::Unlistable("a proxy such as twemproxy").into()))
                }
                Action::Describe if self.endpoint == Endpoint::StrictProxy => {
                    Some(Ok(Answer::Described { clock: None, facts: Facts::new() }))
                }
                Action::Scan { prefix, position } => Some(
                    scan(&mut self.connection, prefix, *position, request.time, timeout)?
                        .map_err(|error| send_error(&self.connection.address, &error)),
                ),
                Action::Describe => Some(Ok(self.connection.describe(timeout)?)),
                _ => None,
            };
        }
        let waiting = |progress: &[Progress]| progress.iter().filter(|it| it.result.is_none()).count();
        let (mut with_source, mut fruitless_rounds, mut left) = (false, 0, waiting(progress));
        while left > 0 && fruitless_rounds < MAX_ROUNDS {
            with_source = self.round(requests, progress, with_source, timeout, meanwhile)?;
            let before = std::mem::replace(&mut left, waiting(progress));
            fruitless_rounds += usize::from(left == before);
        }
        self.give_up(progress);
        Ok(())
    }

    fn receive_late(
        &mut self,
        requests: &[Arc<Request>],
        progress: &mut [Progress],
        timeout: Duration,
    ) -> io::Result<()> {
        let groups = self.awaited.iter().filter(|group| !group.is_empty());
        let calls = groups.map(|group| ScriptCall::new(requests, group, self.clock)).collect();
        self.receive(requests, calls, progress, timeout)?;
        self.give_up(progress);
        Ok(())
    }

    fn overlaps(&self, requests: &[Arc<Request>]) -> bool {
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

/// How twemproxy and Envoy say that they passed a command on, and got no reply.
fn may_have_run(error: &ServerError) -> bool {
    let words = words_of(error);
    ["timed out", "reset by peer", "upstream failure"].iter().any(|sign| words.contains(sign))
}

/// The script writes last and says how far it got, so a request that is given one of these changed nothing.
fn send_error(server: &Address, error: &ServerError) -> SendError {
    let words = words_of(error);
    let target = || {
        let (host, port) = words.rsplit_once(' ')?.1.rsplit_once(':')?;
        Some(super::discovery::node(server, host, port.parse().ok()?))
    };
    let failure = |hint: &str| ServerFailure::refused(server, format_args!("says {words}{hint}"));
    let misconfigured = |hint: &str| ServerFailure::setup(server, format_args!("says {words}{hint}"));
    match (error.code(), target()) {
        ("MOVED", Some(target)) => SendError::Redirected(target, Routing::Usual),
        ("ASK", Some(target)) => SendError::Redirected(target, Routing::Asking),
        ("TRYAGAIN", _) => SendError::Straddling,
        ("CLUSTERDOWN" | "MASTERDOWN" | "LOADING", _) => SendError::Misplaced(failure("")),
        _ if FORBIDDEN.iter().any(|sign| words.contains(sign)) => {
            misconfigured(&format!(" (the user needs {PERMISSIONS}, and the prefix's keys)")).into()
        }
        // Redis 6 puts a script's own words first.
        _ if words.contains("READONLY ") => SendError::Misplaced(failure("")),
        _ => failure("").into(),
    }
}
