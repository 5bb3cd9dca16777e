//! A seeded simulation on real servers. Two machines of two processes each make random calls, while servers freeze
//! and fill, connections are cut, replies are lost, and clients are paused and killed. Some calls come in
//! floods, and some in bursts that prefetch. A model checks each answer, and
//! the store's counts after each round.
//!
//! A machine is a proxy: its address gives the store another URL, and so a local copy of its own. `SEED=N` runs one seed.

mod client;
mod model;

use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;
use sluicegate::{Reason, Store, operator};
use sluicegate_servers::{Cluster, Fault, Proxy, Server, Weather, soak};

use self::client::Client;
use self::model::{Call, Certainty, MACHINES, Model};
use crate::namespaces::on_a_tmpfs;
use crate::stores::new_prefix;

const TIMEOUT: Duration = Duration::from_millis(60);
const KEYS_IN_A_ROUND: u64 = 5;
const CALLS_IN_A_ROUND: usize = 90;
/// The manual promises two seconds. The rest is for a busy machine.
const CATCH_UP: Duration = Duration::from_secs(10);
const LOSSY: Weather = Weather { rate: 0.15, faults: &[Fault::Cut, Fault::Tear], ..Weather::CALM };

struct Simulation<'a> {
    rng: Rng,
    servers: &'a [Server],
    proxies: [Proxy; MACHINES],
    urls: [String; MACHINES],
    /// A client's machine is its position, modulo their number.
    clients: [Client; 2 * MACHINES],
    witness: Store,
    model: Model,
    /// The refunds and releases that are still to be made, each with its client.
    undoings: Vec<(usize, Call)>,
    /// Whether each server is frozen, and whether it is full.
    faults: Vec<[bool; 2]>,
    history: Vec<String>,
    /// How many answers were degraded, and how many keys were checked exactly.
    coverage: [usize; 2],
}

impl<'a> Simulation<'a> {
    fn new(seed: u64, url: &str, servers: &'a [Server]) -> Self {
        let url = format!("{url}?prefix={}", new_prefix());
        let proxies =
            [0, 1].map(|machine| Proxy::start(servers.iter().map(Server::port), seed * 2 + machine));
        let urls = proxies
            .each_ref()
            .map(|it| format!("{}&prefetch=20ms&timeout={}ms", it.reroute(&url), TIMEOUT.as_millis()));
        Self {
            rng: Rng::with_seed(seed),
            servers,
            clients: std::array::from_fn(|client| Client::start(&urls[client % MACHINES])),
            witness: operator::open_without_copy(&format!("{url}&timeout=30s&on_error=raise")).unwrap(),
            proxies,
            urls,
            model: Model::default(),
            undoings: Vec::new(),
            faults: vec![[false; 2]; servers.len()],
            history: vec![format!("seed {seed} on {url}")],
            coverage: [0; 2],
        }
    }

    fn round(&mut self, first_key: u64) {
        (self.model, self.undoings) = Default::default();
        for _ in 0..CALLS_IN_A_ROUND {
            if self.rng.u8(..7) == 0 {
                self.disturb();
            }
            let (client, call) = self.pick(first_key);
            // A flood has its later refusals from the local copy.
            let is_flood = matches!(call, Call::Consume { .. }) && self.rng.u8(..8) == 0;
            (0..if is_flood { 8 } else { 1 }).for_each(|_| self.call(client, call));
        }
        (0..self.servers.len()).for_each(|server| self.set_faults(server, [false; 2]));
        for proxy in &self.proxies {
            proxy.set_weather(Weather::CALM);
            proxy.reconnect();
        }
        self.check_store(first_key);
        self.history.truncate(1);
    }

    fn disturb(&mut self) {
        let (server, client) = (self.rng.usize(..self.servers.len()), self.rng.usize(..self.clients.len()));
        let (proxy, [is_frozen, is_full]) = (&self.proxies[client % MACHINES], self.faults[server]);
        let disturbance = self.rng.u8(..12);
        self.history.push(format!("disturbance {disturbance} of server {server} or client {client}"));
        match disturbance {
            0..3 => self.set_faults(server, [!is_frozen, is_full]),
            3..5 if self.servers[server].url().starts_with("redis") => {
                self.set_faults(server, [false, !is_full])
            }
            5 => {
                proxy.disconnect();
                self.model.lose_late_replies();
            }
            6 => {
                proxy.set_weather(LOSSY);
                self.model.lose_late_replies();
            }
            7 => {
                // Its leases stay taken until they run out.
                self.undoings.retain(|(owner, call)| *owner != client || matches!(call, Call::Refund { .. }));
                self.clients[client] = Client::start(&self.urls[client % MACHINES]);
                self.model.lose_late_replies();
            }
            _ => {
                proxy.set_weather(Weather::CALM);
                proxy.reconnect();
                std::thread::sleep(Duration::from_millis(self.rng.u64(..150)));
            }
        }
    }

    fn set_faults(&mut self, number: usize, [is_frozen, is_full]: [bool; 2]) {
        let (server, [_, was_full]) = (&self.servers[number], self.faults[number]);
        server.resume();
        if is_full != was_full {
            server.query::<()>(&format!("CONFIG SET maxmemory {}", u8::from(is_full)));
        }
        if is_frozen {
            server.freeze();
        }
        self.faults[number] = [is_frozen, is_full];
    }

    fn pick(&mut self, first_key: u64) -> (usize, Call) {
        let [key, other] = [(); 2].map(|()| first_key + self.rng.u64(..KEYS_IN_A_ROUND));
        let (client, cost) = (self.rng.usize(..self.clients.len()), self.rng.u64(1..=3));
        let call = match self.rng.u8(..60) {
            0..9 if !self.undoings.is_empty() => {
                return self.undoings.swap_remove(self.rng.usize(..self.undoings.len()));
            }
            9 => Call::Block { key },
            10..22 => Call::Acquire { key, lease: self.rng.u64(..) },
            22..34 => Call::Consume { keys: (key, Some(other).filter(|&other| other != key)), cost },
            34..39 => Call::Burst { key: first_key },
            _ => Call::Consume { keys: (key, None), cost },
        };
        (client, call)
    }

    fn call(&mut self, client: usize, call: Call) {
        let (machine, is_paused) = (client % MACHINES, self.rng.u8(..40) == 0);
        let losses = || self.proxies[machine].tally().values().sum::<u64>();
        let losses_before = losses();
        self.clients[client].begin(call, self.rng.bool());
        if is_paused {
            std::thread::sleep(Duration::from_micros(self.rng.u64(..200)));
            self.clients[client].process.stop();
            std::thread::sleep(TIMEOUT * 2);
            self.clients[client].process.resume();
        }
        let answer = self.clients[client].finish();
        let may_be_degraded =
            answer.is_degraded || !matches!(call, Call::Consume { .. } | Call::Acquire { .. });
        let certainty = match () {
            () if losses() > losses_before => Certainty::Unknown,
            () if answer.took >= TIMEOUT && (may_be_degraded || answer.reason != Reason::Ok) => {
                Certainty::Late
            }
            () => Certainty::Certain,
        };
        self.history.push(format!("client {client}: {call:?} gave {answer:?}, {certainty:?}"));
        self.coverage[0] += usize::from(answer.is_degraded);
        if let Err(claim) = self.model.note(machine, call, answer, certainty) {
            panic!("{}\nit is untrue that {claim}", self.history.join("\n"));
        }
        if certainty == Certainty::Late && self.proxies[machine].is_lossy() {
            self.model.lose_late_replies();
        }
        match call {
            _ if answer.reason != Reason::Ok => {}
            Call::Consume { keys: (key, _), cost } => {
                self.undoings.push((client, Call::Refund { key, cost, at: answer.at }))
            }
            Call::Acquire { key, lease } => self.undoings.push((client, Call::Release { key, lease })),
            _ => {}
        }
    }

    fn check_store(&mut self, first_key: u64) {
        let start = Instant::now();
        loop {
            // A backlog whose process was killed is found by the next call on its machine, whatever the key.
            for client in &mut self.clients[..MACHINES] {
                client.begin(Call::Consume { keys: (u64::MAX, None), cost: 0 }, false);
                client.finish();
            }
            let check = |&key: &u64| {
                let (limiter, name) = (client::limiter(&self.witness, key), key.to_string());
                let held = operator::entry(&self.witness, "downloads", name.as_bytes(), true)
                    .map_err(|it| it.to_string())?;
                let held = held.counts.iter().map(|count| count.used).sum();
                let is_blocked = limiter.peek(&name, 0).unwrap().reason() == Reason::Blocked;
                self.model.check_store(key, limiter.usage(&name).unwrap()[0].used, is_blocked, held)
            };
            let hot = client::hot_limiter(&self.witness, first_key)
                .usage(first_key.to_string())
                .map_err(|it| it.to_string());
            let hot = hot.and_then(|usage| self.model.hot.check_store(usage[0].used));
            match hot.and_then(|()| self.model.keys.keys().try_for_each(check)) {
                Ok(()) => break,
                Err(fault) => assert!(start.elapsed() < CATCH_UP, "{}\n{fault}", self.history.join("\n")),
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        self.coverage[1] += self.model.keys.keys().filter(|&&key| self.model.is_exact(key)).count();
    }
}

fn simulate(url: &str, servers: &[Server]) {
    let seeds = std::env::var("SEED").map_or(0..soak(1, 12), |seed| {
        let seed = seed.parse().expect("SEED is a number");
        seed..seed + 1
    });
    for seed in seeds {
        // Other tests stop processes for longer, which may then hold a lock in the machine's local copy.
        on_a_tmpfs(Path::new("/dev/shm"), c"size=256m", |_| {
            let (mut simulation, rounds) = (Simulation::new(seed, url, servers), soak(4, 12));
            (0..rounds).for_each(|round| simulation.round(round * KEYS_IN_A_ROUND));
            let [degraded, exact] = simulation.coverage;
            println!("{url}, seed {seed}: {degraded} degraded answers, and {exact} keys checked exactly");
            assert!(degraded > 10 && exact > 0);
        });
    }
}

#[test]
fn on_redis() {
    let redis = [Server::redis("")];
    simulate(&redis[0].url(), &redis);
}

#[test]
fn on_memcached() {
    let memcached = [Server::memcached(&[])];
    simulate(&memcached[0].url(), &memcached);
}

#[test]
fn on_a_cluster() {
    let cluster = Cluster::start();
    // A frozen node is only slow to the others, so that none takes the Cluster for down.
    cluster.nodes.iter().for_each(|node| node.query("CONFIG SET cluster-node-timeout 60000"));
    simulate(&cluster.url(), &cluster.nodes);
}
