//! A batch of requests in two round trips: one reads every record, and one swaps those that changed.
//! Its resets go first, in a third.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::connection::{Change, Connection, Effect};
use super::value::Value;
use crate::runtime::clock::Clock;
use crate::store::backend::{ServerFailure, Snapshot};
use crate::store::remote::transport::{Action, Answer, Link, Progress, Request, SendError};

pub(super) struct MemcachedLink {
    connection: Connection,
    /// For each change that has been sent and not answered, the requests that depend on it.
    awaited: VecDeque<Vec<Dependent>>,
}

/// What a request is told if a change is made.
struct Dependent {
    request: usize,
    result: Result<Answer, SendError>,
    snapshot: Option<Snapshot>,
}

impl Link for MemcachedLink {
    fn exchange(
        &mut self,
        requests: &[Arc<Request>],
        progress: &mut [Progress],
        timeout: Duration,
        _meanwhile: &mut dyn FnMut(),
    ) -> io::Result<()> {
        let (mut by_key, mut deletions) = (BTreeMap::<&str, Vec<usize>>::new(), Vec::new());
        for (index, request) in requests.iter().enumerate() {
            progress[index].result = match request.action {
                Action::Ping => Some(self.connection.ping(timeout).map(|()| Ok(Answer::Pong))?),
                Action::PingShards { .. } => Some(Ok(Answer::Pong)),
                Action::Describe => Some(Ok(self.connection.describe(timeout)?)),
                Action::Scan { .. } => Some(Err(ServerFailure::Unlistable("Memcached").into())),
                Action::Reset => {
                    deletions.push(index);
                    None
                }
                _ => {
                    by_key.entry(&request.entries[0].key).or_default().push(index);
                    None
                }
            };
        }
        let deletions = deletions.into_iter().map(|index| self.deletion(&requests[index], index)).collect();
        self.change(deletions, requests, progress, timeout)?;

        let values = self.connection.get(&by_key.keys().copied().collect::<Vec<_>>(), timeout)?;
        let mut swaps = Vec::new();
        for (key, indexes) in by_key {
            let stored = values.get(key);
            match Value::new(stored.map(|stored| &stored.bytes[..])) {
                Ok(value) => swaps.extend(self.draft(value, &indexes, requests, progress).map(|value| {
                    let version = stored.map(|stored| stored.version);
                    Change::Swap { key, version, bytes: value.bytes(), expiry: value.expiry() }
                })),
                Err(fault) => {
                    indexes.iter().for_each(|&index| {
                        progress[index].result = Some(Err(ServerFailure::from(fault).into()))
                    });
                }
            }
        }
        self.change(swaps, requests, progress, timeout)
    }

    fn receive_late(
        &mut self,
        requests: &[Arc<Request>],
        progress: &mut [Progress],
        timeout: Duration,
    ) -> io::Result<()> {
        while !self.awaited.is_empty() {
            let effect = self.connection.receive_effect(timeout)?;
            for Dependent { request, result, snapshot } in self.awaited.pop_front().unwrap_or_default() {
                progress[request].result = Some(match &effect {
                    Effect::Missed if !matches!(requests[request].action, Action::Reset) => {
                        Err(SendError::CasConflict)
                    }
                    Effect::Refused(words) => {
                        Err(ServerFailure::refused(&self.connection.address, format_args!("says {words}"))
                            .into())
                    }
                    _ => {
                        progress[request].snapshots = Vec::from_iter(snapshot);
                        result
                    }
                });
            }
        }
        Ok(())
    }

    fn is_sound(&self) -> bool {
        self.connection.is_quiet()
    }
}

impl MemcachedLink {
    pub(super) fn new(connection: Connection) -> Self {
        Self { connection, awaited: VecDeque::new() }
    }

    fn deletion<'a>(&mut self, request: &'a Request, index: usize) -> Change<'a> {
        let at = request.time.at(Clock::Wall.now());
        let snapshot = Value::deleted(at).snapshot(request);
        self.awaited.push_back(vec![Dependent {
            request: index,
            result: Ok(Answer::Edited { at }),
            snapshot,
        }]);
        Change::Delete(&request.entries[0].key)
    }

    /// Runs one key's requests on its value, and gives that back if they changed it. Those before the first change
    /// have their results now, and the others are awaited.
    fn draft(
        &mut self,
        mut value: Value,
        indexes: &[usize],
        requests: &[Arc<Request>],
        progress: &mut [Progress],
    ) -> Option<Value> {
        indexes.iter().for_each(|&index| progress[index].snapshots.extend(value.snapshot(&requests[index])));
        let mut dependents = Vec::new();
        for &request in indexes {
            let result = value.run(&requests[request]).map_err(|fault| ServerFailure::from(fault).into());
            match value.is_changed {
                true => dependents.push(Dependent { request, result, snapshot: None }),
                false => progress[request].result = Some(result),
            }
        }
        dependents.iter_mut().for_each(|it| it.snapshot = value.snapshot(&requests[it.request]));
        self.awaited.extend(value.is_changed.then_some(dependents));
        value.is_changed.then_some(value)
    }

    fn change(
        &mut self,
        changes: Vec<Change>,
        requests: &[Arc<Request>],
        progress: &mut [Progress],
        timeout: Duration,
    ) -> io::Result<()> {
        self.awaited.iter().flatten().for_each(|dependent| progress[dependent.request].is_sent = true);
        self.connection.send_changes(&changes, timeout)?;
        self.receive_late(requests, progress, timeout)
    }
}
