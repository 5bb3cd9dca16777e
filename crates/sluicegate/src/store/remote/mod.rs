//! Stores on servers: turning a call into requests, which the transport gets to Redis or Memcached.

mod draft;
mod health;
mod key;
mod memcached;
mod parts;
mod redis;
mod transport;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use sluicegate_core::backlog::Backlog;
use sluicegate_core::bounds::MAX_LEASES;

pub use self::health::ServerHealth;
pub use self::transport::Eviction;
use self::transport::{Action, Answer, Dispatcher, Entry, Request, Time};
pub(super) use self::transport::{MAX_QUEUED, ServerSets};
use super::backend::{
    Backend, Call, Context, Cursor, Edit, Listed, Reply, Running, Selection, ServerFailure,
};
use super::url::Servers;
use crate::model::Error;
use crate::model::identity::Id;
use crate::os;
use crate::runtime::clock::Clock;

/// More bytes than any record has. A longer value is damaged, and isn't fetched from Redis.
const MAX_VALUE: u64 = 1 << 20;
/// However many leases ask, idle connections are looked at only this often.
const CONNECTION_CHECK_MILLIS: u64 = 100;

pub(crate) struct Remote {
    servers: Arc<ServerSets>,
    prefix: String,
    timeout: Duration,
    clock: Clock,
    pub(super) max_leases: u64,
    /// When the lost connections were last counted, and how many there were.
    lost_connections: [AtomicU64; 2],
}

pub(super) fn server_sets(servers: &Servers, timeout: Duration) -> Result<Arc<ServerSets>, Error> {
    match servers {
        Servers::Redis(servers) => redis::server_sets(servers, timeout),
        Servers::Memcached(addresses) => Ok(memcached::server_sets(addresses, timeout)),
    }
}

impl Backend for Remote {
    fn run<'a>(&'a self, call: Call<'a>, context: Context<'a>) -> Running<'a> {
        let mut dispatcher = self.dispatcher(context);
        // Each has a future of its own, so that a queued decision takes no more memory than it needs.
        match call {
            Call::Decide(mode, items) => Running::on(self, async move {
                let entries = items.iter().enumerate().map(|(item, it)| Entry {
                    item,
                    key: self.key(it.id),
                    rules: it.rules.clone(),
                    cost: it.cost,
                    apart: it.apart,
                });
                let entries = entries.collect();
                parts::decide(&mut dispatcher, mode, items, entries, self.time()).await.map(Reply::Decided)
            }),
            Call::List(selection, cursor) => Running::on(self, self.list(dispatcher, selection, cursor)),
            Call::Ping | Call::Measure => Running::on(self, async move {
                dispatcher.ping(&self.prefix).await?;
                // Deleting a key that no record can have shows that the store takes writes under the prefix.
                self.send(dispatcher, Action::Reset, Entry::of_key(format!("{}:{{%ping}}", self.prefix)))
                    .await
            }),
            Call::Edit(id, edit) => {
                let entry = Entry::of_key(self.key(id));
                let (action, entry) = match edit {
                    Edit::Refund { rules, cost, taken } => {
                        (Action::Refund(taken), Entry { rules: rules.clone(), cost, ..entry })
                    }
                    Edit::Block(duration) => (Action::Block(duration), entry),
                    Edit::BlockUntil(end) => (Action::Merge(Backlog::of_block(end).into(), None), entry),
                    Edit::Reset => (Action::Reset, entry),
                    Edit::Merge(backlog, receipt) => (Action::Merge(backlog.clone(), Some(receipt)), entry),
                };
                Running::on(self, self.send(dispatcher, action, entry))
            }
            Call::Lease(id, call) => {
                Running::on(self, self.send(dispatcher, Action::Lease(call.ask), Entry::of_key(self.key(id))))
            }
            Call::Document(id, Some(swap)) => Running::on(
                self,
                self.send(dispatcher, Action::Swap(swap.clone()), Entry::of_key(self.key(id))),
            ),
            Call::Read(id) | Call::Document(id, None) => {
                Running::on(self, self.send(dispatcher, Action::Read, Entry::of_key(self.key(id))))
            }
        }
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn is_well(&self) -> bool {
        self.servers.own().servers().is_some_and(|servers| servers.iter().all(|server| server.is_well()))
    }

    fn is_down(&self) -> bool {
        self.servers.own().is_down()
    }
}

impl Remote {
    pub(super) fn new(
        kind: &Servers,
        servers: Arc<ServerSets>,
        prefix: &str,
        timeout: Duration,
        clock: Clock,
    ) -> Self {
        let max_leases = if let Servers::Memcached(_) = kind { memcached::MAX_LEASES } else { MAX_LEASES };
        Self {
            servers,
            prefix: prefix.to_owned(),
            timeout,
            clock,
            max_leases,
            lost_connections: Default::default(),
        }
    }

    /// A number that changes when a server may have restarted or been replaced, and so have lost what it held.
    pub(super) fn lost_connections(&self) -> u64 {
        let ([counted_at, count], now) = (&self.lost_connections, os::coarse_millis());
        if now >= counted_at.load(Relaxed) + CONNECTION_CHECK_MILLIS {
            counted_at.store(now, Relaxed);
            let servers = self.servers.own().servers().unwrap_or_default();
            count.store(servers.iter().map(|server| server.lost_connections()).sum(), Relaxed);
        }
        count.load(Relaxed)
    }

    fn dispatcher<'a>(&'a self, context: Context<'a>) -> Dispatcher<'a> {
        Dispatcher::new(self.servers.own(), context, self.timeout)
    }

    fn key(&self, id: Id) -> String {
        self.servers.own().fit_key(key::encode(&self.prefix, id))
    }

    fn time(&self) -> Time {
        if self.clock.is_manual() { Time::Manual(self.clock.now()) } else { Time::Real }
    }

    async fn send(
        &self,
        mut dispatcher: Dispatcher<'_>,
        action: Action,
        entry: Entry,
    ) -> Result<Reply, ServerFailure> {
        match dispatcher.deliver(Request::new(action, vec![entry], self.time())).await? {
            Answer::Edited { .. } => Ok(Reply::Done),
            Answer::Leased(tally) => Ok(tally.into()),
            Answer::Record { words, now } => Ok(Reply::Record { words, now }),
            answer => answer.mismatch(),
        }
    }

    async fn list(
        &self,
        dispatcher: Dispatcher<'_>,
        selection: Selection<'_>,
        Cursor { part, position }: Cursor,
    ) -> Result<Reply, ServerFailure> {
        let servers = dispatcher.all_servers().await?;
        let Some(server) = servers.get(part) else {
            return Ok(Reply::Listed { records: Vec::new(), next: None });
        };
        let scan = Action::Scan { prefix: key::beginning(&self.prefix, selection.name), position };
        match dispatcher.ask(server, Request::new(scan, Vec::new(), self.time())).await? {
            Answer::Scanned { records, now, next } => {
                let listed = |(key, holding): (Vec<u8>, _)| {
                    let (name, key) = key::decode(&self.prefix, &key)?;
                    selection.includes(name.as_bytes()).then_some(Listed { name, key, holding, now })
                };
                Ok(Reply::Listed {
                    records: records.into_iter().filter_map(listed).collect(),
                    next: Some(Cursor { part: part + usize::from(next == 0), position: next }),
                })
            }
            answer => answer.mismatch(),
        }
    }
}
