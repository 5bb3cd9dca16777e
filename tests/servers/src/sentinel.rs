//! A master, a replica and the Sentinels that watch them.

use std::collections::HashMap;

use crate::{Server, eventually};

/// The master's name is `main`.
pub struct Sentinels {
    /// The first is the master at the start.
    pub nodes: [Server; 2],
    /// Any two can fail the master over.
    pub sentinels: [Server; 3],
}

impl Sentinels {
    /// Returns once the Sentinels name the master. A failover needs [`settle`](Self::settle) first.
    pub fn start() -> Self {
        let master = Server::redis("");
        let replica = Server::redis(&format!("replicaof 127.0.0.1 {}", master.port()));
        eventually("the replica has synced", || {
            master.query::<String>("INFO replication").contains("state=online")
        });
        let configuration = format!(
            "sentinel monitor main 127.0.0.1 {} 2\nsentinel down-after-milliseconds main 1000\n\
             sentinel failover-timeout main 3000",
            master.port()
        );
        let sentinels = std::array::from_fn(|_| Server::sentinel(&configuration));
        Self { nodes: [master, replica], sentinels }
    }

    /// Waits until each Sentinel knows the others and the replica.
    pub fn settle(&self) {
        for sentinel in &self.sentinels {
            eventually("the Sentinels have met", || {
                let master: HashMap<String, String> = sentinel.query("SENTINEL MASTER main");
                let replicas: Vec<HashMap<String, String>> = sentinel.query("SENTINEL REPLICAS main");
                master["num-other-sentinels"] == "2"
                    && replicas.iter().any(|one| one["master-link-status"] == "ok")
            });
        }
    }

    /// Whether every Sentinel says that this node is the master.
    pub fn agree_on(&self, node: usize) -> bool {
        let named =
            |sentinel: &Server| sentinel.query::<(String, u16)>("SENTINEL GET-MASTER-ADDR-BY-NAME main").1;
        self.sentinels.iter().all(|sentinel| named(sentinel) == self.nodes[node].port())
    }

    /// The store's URL.
    pub fn url(&self) -> String {
        format!("redis+sentinel://{}/main", self.sentinels.each_ref().map(Server::address).join(","))
    }
}
