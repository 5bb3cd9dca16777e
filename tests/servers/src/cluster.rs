//! A Redis Cluster.

use crate::{Port, Server, eventually};

/// Where each of the three masters' slots begin, and where the last one's end.
const EDGES: [u16; 4] = [0, 5461, 10_923, 16_384];
/// Before Redis 7, a node's bus is always this far above its port.
const BUS_OFFSET: u16 = 10_000;

/// Three masters and, after [`add_replica`](Self::add_replica), a replica of the first.
pub struct Cluster {
    /// The masters, in the order of their slots.
    pub nodes: Vec<Server>,
    buses: Vec<Port>,
}

impl Cluster {
    /// Returns once every node serves.
    pub fn start() -> Self {
        Self::with_edges(&EDGES, "")
    }

    /// One master that has every slot, with more lines for its configuration file.
    pub fn of_one_node(configuration: &str) -> Self {
        Self::with_edges(&[0, EDGES[3]], configuration)
    }

    fn with_edges(edges: &[u16], configuration: &str) -> Self {
        let mut cluster = Self { nodes: Vec::new(), buses: Vec::new() };
        for (epoch, slots) in (1..).zip(edges.windows(2)) {
            let node = cluster.add_node(configuration);
            node.query::<()>(&format!("CLUSTER SET-CONFIG-EPOCH {epoch}"));
            let slots: Vec<_> = (slots[0]..slots[1]).map(|slot| slot.to_string()).collect();
            node.query::<()>(&format!("CLUSTER ADDSLOTS {}", slots.join(" ")));
        }
        cluster.introduce();
        cluster
    }

    /// Returns once the replica could take over.
    pub fn add_replica(&mut self) {
        self.add_node("");
        self.introduce();
        let (master, replica) = (self.nodes[0].query::<String>("CLUSTER MYID"), &self.nodes[3]);
        eventually("the replica knows its master", || {
            replica.try_query::<()>(&format!("CLUSTER REPLICATE {master}")).is_ok()
        });
        eventually("it has synced", || {
            self.nodes[0].query::<String>("INFO replication").contains("state=online")
        });
        for node in &self.nodes {
            eventually("all know of it", || node.query::<String>("CLUSTER NODES").contains("slave"));
        }
    }

    /// The store's URL.
    pub fn url(&self) -> String {
        format!(
            "redis+cluster://{}",
            self.nodes[..3].iter().map(Server::address).collect::<Vec<_>>().join(",")
        )
    }

    /// A key's slot, and the master that had it at the start.
    pub fn home_of(&self, key: &str) -> (u16, usize) {
        let slot = self.nodes[1].query(&format!("CLUSTER KEYSLOT {key}"));
        (slot, EDGES.partition_point(|&edge| edge <= slot) - 1)
    }

    /// Moves a slot between two masters. `halfway` runs when only the keys that contain `first` have moved.
    pub fn move_slot(&self, slot: u16, [from, to]: [usize; 2], first: &str, halfway: impl FnOnce()) {
        let (from, to) = (&self.nodes[from], &self.nodes[to]);
        let set = |node: &Server, state: &str, named: &Server| {
            let id: String = named.query("CLUSTER MYID");
            node.query::<()>(&format!("CLUSTER SETSLOT {slot} {state} {id}"));
        };
        let migrate = |part: &str| {
            let keys: Vec<String> = from.query(&format!("CLUSTER GETKEYSINSLOT {slot} 1000"));
            for key in keys.iter().filter(|key| key.contains(part)) {
                from.query::<()>(&format!("MIGRATE 127.0.0.1 {} {key} 0 30000", to.port()));
            }
        };
        set(to, "IMPORTING", from);
        set(from, "MIGRATING", to);
        migrate(first);
        halfway();
        migrate("");
        set(to, "NODE", to);
        set(from, "NODE", to);
    }

    fn add_node(&mut self, more: &str) -> &Server {
        let pair = |number| Port::claim(number).zip(Port::claim(number + BUS_OFFSET));
        let (port, bus) = std::iter::repeat_with(|| fastrand::u16(12_000..22_000)).find_map(pair).unwrap();
        let configuration = "cluster-enabled yes\ncluster-node-timeout 2000\ncluster-require-full-coverage no\n\
            cluster-replica-validity-factor 0";
        self.nodes.push(Server::redis_on(port, &format!("{configuration}\n{more}"), &[]));
        self.buses.push(bus);
        &self.nodes[self.nodes.len() - 1]
    }

    fn introduce(&self) {
        for (index, (node, bus)) in self.nodes.iter().zip(&self.buses).enumerate() {
            for earlier in &self.nodes[..index] {
                earlier.query::<()>(&format!("CLUSTER MEET 127.0.0.1 {} {}", node.port(), bus.number()));
            }
        }
        let signs = ["state:ok", "slots_ok:16384", &format!("known_nodes:{}", self.nodes.len())];
        for node in &self.nodes {
            eventually("the Cluster is up", || {
                let info: String = node.query("CLUSTER INFO");
                signs.iter().all(|sign| info.contains(sign))
            });
        }
    }
}
