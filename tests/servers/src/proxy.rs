//! A bad network between clients and their servers.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::Duration;

use fastrand::Rng;

use crate::Port;

const HOST: &str = "127.0.0.1";
/// What comes between a host and its port in a URL or a redirect, in `CLUSTER SLOTS`, and from a Sentinel.
const JOINTS: [&str; 3] = [":", "\r\n:", "\r\n$5\r\n"];

/// Which way bytes are going.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Leg {
    /// To the server.
    Request,
    /// To the client.
    Reply,
}

/// What may befall a request or a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// It arrives late, even if its sender has hung up by then.
    Delay,
    /// The connection is closed in its place.
    Cut,
    /// The connection is closed after a part of it.
    Tear,
    /// Neither it nor anything after it arrives, and the connection stays open.
    Drop,
}

impl Fault {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Delay, Self::Cut, Self::Tear, Self::Drop];
}

/// How bad the network is.
#[derive(Clone, Copy)]
pub struct Weather {
    /// The share of requests, and of replies, that meet one of the faults.
    pub rate: f64,
    /// The faults, all as likely. A kind may be listed more than once.
    pub faults: &'static [Fault],
    /// A delay is anything up to this.
    pub longest_delay: Duration,
}

impl Weather {
    /// No faults.
    pub const CALM: Self = Self { rate: 0.0, ..Self::STORM };
    /// About one round trip in ten meets a fault. Half of the delays pass a store's default time-out.
    pub const STORM: Self =
        Self { rate: 0.05, faults: &Fault::ALL, longest_delay: Duration::from_millis(500) };
}

type Tamper = Arc<dyn Fn(Leg, &mut Vec<u8>) + Send + Sync>;

/// Stands before some servers. Redirects and Sentinels' answers are rewritten, so that no client goes round it.
///
/// The seed fixes the faults of each connection, by the order in which they are made.
pub struct Proxy(Arc<Shared>);

struct Shared {
    /// Each server's port, and the one that stands for it.
    routes: Vec<(u16, Port)>,
    seeds: Mutex<Rng>,
    weather: Mutex<Weather>,
    tamper: Mutex<Option<Tamper>>,
    tally: Mutex<BTreeMap<(Leg, Fault), u64>>,
    /// The ends of every connection so far; `None` while the proxy is disconnected.
    connections: Mutex<Option<Vec<Weak<TcpStream>>>>,
    is_closed: AtomicBool,
}

impl Proxy {
    /// For the servers on these loopback ports. It starts calm.
    pub fn start(ports: impl IntoIterator<Item = u16>, seed: u64) -> Self {
        let shared = Arc::new(Shared {
            routes: ports.into_iter().map(|port| (port, Port::reserve())).collect(),
            seeds: Mutex::new(Rng::with_seed(seed)),
            weather: Mutex::new(Weather::CALM),
            tamper: Mutex::default(),
            tally: Mutex::default(),
            connections: Mutex::new(Some(Vec::new())),
            is_closed: AtomicBool::new(false),
        });
        for (server, front) in &shared.routes {
            let (listener, server) = (TcpListener::bind((HOST, front.number())).unwrap(), *server);
            let shared = shared.clone();
            thread::spawn(move || {
                for client in listener.incoming().take_while(|_| !shared.is_closed.load(SeqCst)) {
                    // If the server is down, the client finds its connection closed.
                    let Ok(client) = client.map(Arc::new) else { continue };
                    if shared.join(client.clone(), server).is_err() {
                        // A forked child may have the socket too, so dropping it would not close it.
                        let _ = client.shutdown(Shutdown::Both);
                    }
                }
            });
        }
        Self(shared)
    }

    /// The URL of the same store, through the proxy.
    pub fn reroute(&self, url: &str) -> String {
        let mut url = url.as_bytes().to_vec();
        self.0.disguise(&mut url);
        String::from_utf8(url).unwrap()
    }

    /// Applies to open connections too.
    pub fn set_weather(&self, weather: Weather) {
        *self.0.weather.lock().unwrap() = weather;
    }

    /// Whether any faults strike now.
    pub fn is_lossy(&self) -> bool {
        self.0.weather.lock().unwrap().rate > 0.0
    }

    /// Closes every connection, and each new one at once, until [`reconnect`](Self::reconnect).
    pub fn disconnect(&self) {
        let connections = self.0.connections.lock().unwrap().take().unwrap_or_default();
        connections.iter().filter_map(Weak::upgrade).for_each(|end| drop(end.shutdown(Shutdown::Both)));
    }

    /// Lets connections through again.
    pub fn reconnect(&self) {
        self.0.connections.lock().unwrap().get_or_insert_default();
    }

    /// Lets `tamper` change or hold up each request and reply, to break a store on purpose.
    pub fn tamper(&self, tamper: impl Fn(Leg, &mut Vec<u8>) + Send + Sync + 'static) {
        *self.0.tamper.lock().unwrap() = Some(Arc::new(tamper));
    }

    /// How often each fault has struck.
    pub fn tally(&self) -> BTreeMap<(Leg, Fault), u64> {
        self.0.tally.lock().unwrap().clone()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.0.is_closed.store(true, SeqCst);
        // Only a connection wakes a listener.
        self.0.routes.iter().for_each(|(_, front)| drop(TcpStream::connect((HOST, front.number()))));
    }
}

impl Shared {
    fn join(self: &Arc<Self>, client: Arc<TcpStream>, server: u16) -> io::Result<()> {
        let server = Arc::new(TcpStream::connect((HOST, server))?);
        let mut connections = self.connections.lock().unwrap();
        let connections = connections.as_mut().ok_or(io::ErrorKind::NotConnected)?;
        connections.retain(|end| end.strong_count() > 0);
        connections.extend([&client, &server].map(Arc::downgrade));
        for (leg, from, to) in [(Leg::Request, &client, &server), (Leg::Reply, &server, &client)] {
            to.set_nodelay(true)?;
            let (shared, from, to) = (self.clone(), from.clone(), to.clone());
            let random = self.seeds.lock().unwrap().fork();
            thread::spawn(move || {
                let _ = shared.carry(leg, &from, &to, random);
                let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
            });
        }
        Ok(())
    }

    /// Whatever one read gives counts as a request or a reply.
    fn carry(&self, leg: Leg, mut from: &TcpStream, mut to: &TcpStream, mut random: Rng) -> io::Result<()> {
        let mut buffer = vec![0; 1 << 16];
        while let length @ 1.. = from.read(&mut buffer)? {
            let mut bytes = buffer[..length].to_vec();
            let tamper = self.tamper.lock().unwrap().clone();
            if let Some(tamper) = tamper {
                tamper(leg, &mut bytes);
            }
            if leg == Leg::Reply {
                self.disguise(&mut bytes);
            }
            let weather = *self.weather.lock().unwrap();
            if random.f64() < weather.rate {
                let fault = weather.faults[random.usize(..weather.faults.len())];
                *self.tally.lock().unwrap().entry((leg, fault)).or_default() += 1;
                match fault {
                    Fault::Delay => thread::sleep(weather.longest_delay.mul_f64(random.f64())),
                    Fault::Cut => break,
                    Fault::Tear => return to.write_all(&bytes[..random.usize(..bytes.len().max(1))]),
                    Fault::Drop => return io::copy(&mut from, &mut io::sink()).map(drop),
                }
            }
            to.write_all(&bytes)?;
        }
        Ok(())
    }

    /// Every reserved port has five digits, so no length changes.
    fn disguise(&self, bytes: &mut [u8]) {
        for at in 0..bytes.len() {
            if !bytes[at..].starts_with(HOST.as_bytes()) {
                continue;
            }
            let rest = &mut bytes[at + HOST.len()..];
            for joint in JOINTS {
                let named = |(server, _): &&(u16, _)| rest.starts_with(format!("{joint}{server}").as_bytes());
                if let Some((_, front)) = self.routes.iter().find(named) {
                    rest[joint.len()..][..5].copy_from_slice(front.number().to_string().as_bytes());
                }
            }
        }
    }
}
