//! Servers whose masters can change, and the thread that keeps up with them while the store is in use.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures_channel::oneshot;

use super::connection::Login;
use super::discovery::{Discovery, Owners, Source};
use super::slot::slot_of;
use crate::os::process;
use crate::os::sync::{Condvar, Mutex};
use crate::store::backend::ServerFailure;
use crate::store::remote::transport::{Address, Dial, Server, ServerSet};

/// How often to look while a server is failing, or while none has been found.
const IN_TROUBLE: Duration = Duration::from_millis(200);
/// An old master goes on taking writes for seconds after a Sentinel failover, so only asking reveals one.
const WITH_SENTINELS: Duration = Duration::from_secs(1);
/// A Cluster's nodes tell of every move but that of a node that has stopped answering.
const WITH_A_CLUSTER: Duration = Duration::from_secs(5);
/// The least time between two looks, however many calls ask for one.
const BREATHER: Duration = Duration::from_millis(20);
/// With no call for this long the thread ends, and the next call waits for a new look.
const IDLE: Duration = Duration::from_secs(60);

pub(super) struct Topology {
    this: Weak<Self>,
    source: Source,
    seeds: Vec<Address>,
    login: Login,
    dial: Dial,
    timeout: Duration,
    state: Mutex<State>,
    asked: Condvar,
}

type News = Result<(), ServerFailure>;

#[derive(Default)]
struct State {
    /// In the order of their slots.
    owners: Vec<(RangeInclusive<u16>, Arc<Server>)>,
    /// The owners, and nodes that calls were sent on to.
    servers: BTreeMap<Address, Arc<Server>>,
    /// How the last look went; `None` before the thread's first.
    news: Option<News>,
    /// Those who want to hear of the next.
    listeners: Vec<oneshot::Sender<News>>,
    is_watched: bool,
    is_used: bool,
}

impl State {
    fn is_well(&self) -> bool {
        matches!(self.news, Some(Ok(()))) && self.owners.iter().all(|owner| owner.1.is_well())
    }
}

impl Topology {
    pub(super) fn new(
        source: Source,
        seeds: Vec<Address>,
        login: Login,
        dial: Dial,
        timeout: Duration,
    ) -> Arc<Self> {
        let (state, asked) = Default::default();
        Arc::new_cyclic(|this| Self { this: this.clone(), source, seeds, login, dial, timeout, state, asked })
    }

    fn known<T>(&self, read: impl FnOnce(&State) -> Option<T>) -> Option<T> {
        let mut state = self.state.lock();
        state.is_used = true;
        state.news.as_ref().and_then(|_| read(&state))
    }

    fn server(&self, state: &mut State, address: &Address) -> Arc<Server> {
        let new = || Server::new(address.clone(), self.dial.clone(), self.timeout);
        state.servers.entry(address.clone()).or_insert_with(new).clone()
    }

    fn watch(&self) {
        let mut discovery = Discovery {
            source: self.source.clone(),
            login: self.login.clone(),
            timeout: self.timeout,
            connection: None,
        };
        let mut last_use = Instant::now();
        loop {
            let in_doubt = !self.state.lock().is_well();
            let found = discovery.look(self.informants(), in_doubt);
            self.announce(found);
            let looked = Instant::now();
            std::thread::sleep(BREATHER);

            let mut state = self.state.lock();
            while state.listeners.is_empty() && looked.elapsed() < self.interval(&state) {
                state = self.asked.wait_timeout(state, IN_TROUBLE).0;
            }
            if std::mem::take(&mut state.is_used) || !state.listeners.is_empty() {
                last_use = Instant::now();
            } else if last_use.elapsed() > IDLE {
                (state.is_watched, state.news) = (false, None);
                return;
            }
        }
    }

    fn interval(&self, state: &State) -> Duration {
        match self.source {
            _ if !state.is_well() => IN_TROUBLE,
            Source::Sentinel(_) => WITH_SENTINELS,
            Source::Cluster => WITH_A_CLUSTER,
        }
    }

    /// A Cluster's seeds may all have been replaced since the URL was written.
    fn informants(&self) -> Vec<Address> {
        let mut informants = self.seeds.clone();
        if self.source == Source::Cluster {
            let state = self.state.lock();
            informants.extend(state.servers.keys().filter(|known| !self.seeds.contains(known)).cloned());
        }
        informants
    }

    /// After a look that failed, the masters that were known stay in use.
    fn announce(&self, found: Result<Owners, ServerFailure>) {
        let mut state = self.state.lock();
        let news = found.map(|mut owners| {
            owners.sort_by_key(|(slots, _)| *slots.start());
            state.servers.retain(|address, _| owners.iter().any(|owner| owner.1 == *address));
            state.owners =
                owners.into_iter().map(|(slots, at)| (slots, self.server(&mut state, &at))).collect();
        });
        state.news = Some(news.clone());
        let listeners = std::mem::take(&mut state.listeners);
        drop(state);
        // A listener may have given up.
        listeners.into_iter().for_each(|listener| drop(listener.send(news.clone())));
    }
}

impl ServerSet for Topology {
    fn server_for(&self, key: &str) -> Option<Arc<Server>> {
        let slot = slot_of(key);
        self.known(|state| {
            let (slots, server) =
                state.owners.get(state.owners.partition_point(|owner| *owner.0.end() < slot))?;
            slots.contains(&slot).then(|| server.clone())
        })
    }

    fn servers(&self) -> Option<Vec<Arc<Server>>> {
        self.known(|state| {
            let owners: BTreeMap<_, _> =
                state.owners.iter().map(|(_, server)| (server.address(), server)).collect();
            (!owners.is_empty()).then(|| owners.into_values().cloned().collect())
        })
    }

    /// A failing call is what has a new master looked for.
    fn is_down(&self) -> bool {
        false
    }

    fn keeps_together(&self, one: &str, other: &str) -> bool {
        self.source != Source::Cluster || slot_of(one) == slot_of(other)
    }

    /// While looks fail, callers get the last one's failure at once, and the thread goes on trying.
    fn rediscover(&self) -> Option<oneshot::Receiver<News>> {
        let (sender, receiver) = oneshot::channel();
        let mut state = self.state.lock();
        if let Some(failure @ Err(_)) = &state.news {
            drop(sender.send(failure.clone()));
            return Some(receiver);
        }
        if !state.is_watched {
            let this = self.this.upgrade()?;
            if let Err(error) = process::spawn("sluicegate-watch", move || this.watch()) {
                drop(sender.send(Err(ServerFailure::io(&self.seeds[0], &error, self.timeout))));
                return Some(receiver);
            }
            state.is_watched = true;
        }
        state.listeners.push(sender);
        self.asked.notify_one();
        Some(receiver)
    }

    fn server_at(&self, address: &Address) -> Option<Arc<Server>> {
        (self.source == Source::Cluster).then(|| self.server(&mut self.state.lock(), address))
    }
}
