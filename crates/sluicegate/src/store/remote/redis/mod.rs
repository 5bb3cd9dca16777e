//! Redis and Valkey: one server, a master that Sentinels watch, or a Cluster.
//!
//! The `redis` crate writes the commands and reads the replies. The sockets are ours, because
//! its connections can't tell that an idle one was closed, or time a server only while this process runs.

mod batch;
mod connection;
mod discovery;
mod endpoint;
mod leases;
mod link;
mod scan;
mod script;
mod shards;
mod slot;
mod topology;

use std::sync::Arc;
use std::time::Duration;

use self::connection::Login;
use self::discovery::Source;
use self::endpoint::{Endpoint, Grouping};
use self::link::RedisLink;
use self::topology::Topology;
use super::transport::{Dial, Server, ServerSet, ServerSets, Tls};
use crate::model::Error;
use crate::store::url::{RedisKind, RedisServers};

pub(super) fn server_sets(servers: &RedisServers, timeout: Duration) -> Result<Arc<ServerSets>, Error> {
    let tls = servers.tls.as_ref().map(|settings| Tls::load(settings, &servers.addresses)).transpose()?;
    let login = Login {
        tls: tls.clone(),
        user: servers.user.clone(),
        database: servers.database,
        is_sentinel: false,
    };
    let (kind, addresses) = (servers.kind.clone(), servers.addresses.clone());
    let dial: Dial = {
        let (login, is_cluster) = (login.clone(), kind == RedisKind::Cluster);
        Arc::new(move |address, greeting| {
            let (connection, endpoint, facts) = Endpoint::connect(address, &login, greeting)?;
            let grouping = match endpoint {
                _ if is_cluster => Grouping::BySlot,
                Endpoint::Server => Grouping::All,
                _ => Grouping::ByKey,
            };
            Ok((Box::new(RedisLink::new(connection, endpoint, grouping)), facts))
        })
    };
    Ok(ServerSets::new(move || {
        let (source, login) = match &kind {
            RedisKind::Single => {
                return Arc::new(Single(Server::new(addresses[0].clone(), dial.clone(), timeout)));
            }
            RedisKind::Cluster => (Source::Cluster, login.clone()),
            RedisKind::Sentinel { master, user } => {
                let login = Login { tls: tls.clone(), user: user.clone(), database: 0, is_sentinel: true };
                (Source::Sentinel(master.clone()), login)
            }
        };
        Topology::new(source, addresses.clone(), login, dial.clone(), timeout)
    }))
}

struct Single(Arc<Server>);

impl ServerSet for Single {
    fn server_for(&self, _key: &str) -> Option<Arc<Server>> {
        Some(self.0.clone())
    }

    fn servers(&self) -> Option<Vec<Arc<Server>>> {
        Some(vec![self.0.clone()])
    }

    /// A connection that can't send the keys together says so.
    fn keeps_together(&self, _one: &str, _other: &str) -> bool {
        true
    }
}
