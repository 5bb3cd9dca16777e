//! What Redis and Memcached stores share: turning a call into requests, and getting those to a server.

mod breaker;
mod delivery;
pub(super) mod draft;
mod key;
mod parts;
mod queue;
mod request;
mod server;
mod stream;
mod tls;
mod vitals;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_channel::oneshot;

use self::delivery::Courier;
pub(super) use self::draft::Draft;
pub(super) use self::request::{Action, Answer, Entry, Request, Response, Routing, Setback, Time};
pub(super) use self::server::{Dial, Link, Server};
pub(super) use self::stream::{Address, Stream};
pub(super) use self::tls::Tls;
pub use self::vitals::Vitals;
use super::backend::{Call, Cursor, Edit, Failure, Listed, Reply};
use crate::clock::Clock;
use crate::identity::{Id, Name};
use crate::os::process::PerProcess;
use crate::task::Via;

/// More bytes than any record has. A longer value is damaged, and isn't fetched from Redis.
pub(super) const MAX_VALUE: u64 = 1 << 20;

/// The servers of one store, as one process knows them.
pub(super) trait Fleet: Send + Sync {
    /// The server that holds a key, unless that has to be found out first.
    fn server_for(&self, key: &str) -> Option<Arc<Server>>;

    /// Every server that holds keys, unless that has to be found out first.
    fn servers(&self) -> Option<Vec<Arc<Server>>>;

    /// Whether one request may have both keys.
    fn keeps_together(&self, one: &str, other: &str) -> bool;

    /// The form in which servers take a key.
    fn fit_key(&self, key: String) -> String {
        key
    }

    /// Has the servers looked for afresh, if they can change. The receiver hears how that went.
    fn rediscover(&self) -> Option<oneshot::Receiver<Result<(), Failure>>> {
        None
    }

    /// The server that another has named, if this fleet follows such directions.
    fn server_at(&self, _address: &Address) -> Option<Arc<Server>> {
        None
    }
}

/// A fleet for each process. Stores that differ only in their prefix, policy or clock share one.
pub(super) struct Fleets {
    make: Box<dyn Fn() -> Arc<dyn Fleet> + Send + Sync>,
    own: PerProcess<Arc<dyn Fleet>>,
}

impl Fleets {
    pub(super) fn new(make: impl Fn() -> Arc<dyn Fleet> + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { make: Box::new(make), own: PerProcess::new() })
    }

    fn own(&self) -> &dyn Fleet {
        &**self.own.get_or_init(&self.make)
    }
}

pub(crate) struct Remote {
    pub(super) fleets: Arc<Fleets>,
    pub(super) prefix: String,
    pub(super) timeout: Duration,
    pub(super) clock: Clock,
    pub(super) max_leases: u64,
}

impl Remote {
    pub(super) async fn run(&self, call: &Call<'_>, via: Via) -> Result<Reply, Failure> {
        let courier = self.courier(via);
        let fleet = courier.fleet;
        let time = if self.clock.is_manual() { Time::Manual(self.clock.now()) } else { Time::Real };
        let entry = |id: Id, rules, cost, apart| Entry {
            key: fleet.fit_key(key::encode(&self.prefix, id)),
            rules,
            cost,
            apart,
        };
        let (action, entry) = match *call {
            Call::Decide(mode, items) => {
                let entries =
                    items.iter().map(|item| entry(item.id, item.rules.clone(), item.cost, item.apart));
                return parts::decide(&courier, mode, entries.collect(), time).await.map(Reply::Decided);
            }
            Call::List(name, cursor) => return self.list(&courier, name, cursor, time).await,
            Call::Ping | Call::Measure => {
                courier.ping().await?;
                // Deleting a key that no record can have shows that the store takes writes under the prefix.
                let key = format!("{}:{{%ping}}", self.prefix);
                (Action::Reset, Entry { key, rules: Arc::default(), cost: 0, apart: false })
            }
            Call::Edit(id, Edit::Refund { rules, cost, taken }) => {
                (Action::Refund(taken), entry(id, rules.clone(), cost, false))
            }
            Call::Edit(id, Edit::Block(duration)) => {
                (Action::Block(duration), entry(id, Arc::default(), 0, false))
            }
            Call::Edit(id, Edit::Reset) => (Action::Reset, entry(id, Arc::default(), 0, false)),
            Call::Lease(id, ask) => (Action::Lease(ask), entry(id, Arc::default(), 0, false)),
            Call::Read(id) => (Action::Read, entry(id, Arc::default(), 0, false)),
        };
        match courier.deliver(Request::new(action, vec![entry], time)).await? {
            Answer::Edited { found } => Ok(Reply::Edited { found }),
            Answer::Leased(tally) => Ok(Reply::Leased(tally)),
            Answer::Record { words, now } => Ok(Reply::Record { words, now }),
            answer => answer.mismatch(),
        }
    }

    /// Whether every server answered when it was last asked.
    pub(super) fn is_well(&self) -> bool {
        self.fleets.own().servers().is_some_and(|servers| servers.iter().all(|server| server.is_well()))
    }

    fn courier(&self, via: Via) -> Courier<'_> {
        Courier {
            fleet: self.fleets.own(),
            via,
            timeout: self.timeout,
            deadline: Instant::now() + self.timeout,
        }
    }

    async fn list(
        &self,
        courier: &Courier<'_>,
        name: Option<&Name>,
        Cursor { part, position }: Cursor,
        time: Time,
    ) -> Result<Reply, Failure> {
        let servers = courier.servers().await?;
        let Some(server) = servers.get(part) else {
            return Ok(Reply::Listed { records: Vec::new(), next: None });
        };
        let scan = Action::Scan { prefix: key::beginning(&self.prefix, name), position };
        match courier.ask(server, Request::new(scan, Vec::new(), time)).await? {
            Answer::Scanned { records, now, next } => {
                let listed = |(key, words): (Vec<u8>, _)| {
                    key::decode(&self.prefix, &key).map(|(name, key)| Listed { name, key, words, now })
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
