//! The servers of one store, and which of them holds a key.

use std::sync::Arc;

use futures_channel::oneshot;

use super::{Address, Server};
use crate::os::process::PerProcess;
use crate::store::backend::ServerFailure;

/// The servers of one store, as one process knows them.
pub(crate) trait ServerSet: Send + Sync {
    /// The server that holds a key, unless that has to be found out first.
    fn server_for(&self, key: &str) -> Option<Arc<Server>>;

    /// Every server that holds keys, unless that has to be found out first.
    fn servers(&self) -> Option<Vec<Arc<Server>>>;

    /// Whether all of the servers are cut off, and no others can take their place.
    fn is_down(&self) -> bool {
        self.servers().is_some_and(|servers| servers.iter().all(|server| server.is_cut_off()))
    }

    /// Whether one request may have both keys.
    fn keeps_together(&self, one: &str, other: &str) -> bool;

    /// The form in which servers take a key.
    fn fit_key(&self, key: String) -> String {
        key
    }

    /// Has the servers looked for afresh, if they can change. The receiver hears how that went.
    fn rediscover(&self) -> Option<oneshot::Receiver<Result<(), ServerFailure>>> {
        None
    }

    /// The server that another has named, if this set follows such directions.
    fn server_at(&self, _address: &Address) -> Option<Arc<Server>> {
        None
    }
}

/// A set for each process. Stores that differ only in their prefix, policy or clock share one.
pub(crate) struct ServerSets {
    make: Box<dyn Fn() -> Arc<dyn ServerSet> + Send + Sync>,
    own: PerProcess<Arc<dyn ServerSet>>,
}

impl ServerSets {
    pub(crate) fn new(make: impl Fn() -> Arc<dyn ServerSet> + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { make: Box::new(make), own: PerProcess::new() })
    }

    pub(crate) fn own(&self) -> &dyn ServerSet {
        &**self.own.get_or_init(&self.make)
    }
}
