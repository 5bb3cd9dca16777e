//! Concurrent calls from several processes, over a bad network and through failovers, held to a checker.

mod checker;
mod recorder;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use sluicegate::Store;
use sluicegate_servers::{Cluster, Fault, Leg, Proxy, Sentinels, Server, Weather, eventually, soak};

use self::checker::{Answer, Breach, History, Kind};
use self::recorder::{Recording, now};
use crate::stores::{CLUSTER, Fresh, MEMCACHED, REDIS, SENTINELS, memcached_url, new_prefix, open};

const STORM: Weather = Weather { longest_delay: Duration::from_millis(80), ..Weather::STORM };

/// One empty store twice: impatient, and patient. A key's Memcached server follows from the proxy's addresses.
fn stores(url: &str, proxy: &Proxy) -> [Store; 2] {
    let options = format!("prefix={}&on_error=raise", new_prefix());
    ["40ms", "30s"].map(|timeout| open(&format!("{}?{options}&timeout={timeout}", proxy.reroute(url))))
}

fn assert_correct(history: &History) {
    assert_eq!(history.breaches().first().map(|breach| format!("{breach:?}")), None);
    for kind in [Kind::Log, Kind::Bucket] {
        assert!(history.count(|call| call.kind == kind && call.answer == Answer::Refused) > 0, "{kind:?}");
    }
}

fn through_a_storm<'a>(url: &str, servers: impl IntoIterator<Item = &'a Server> + Clone) {
    for seed in 0..soak(1, 8) {
        let proxy = Proxy::start(servers.clone().into_iter().map(Server::port), seed);
        let [store, witness] = stores(url, &proxy);
        let recording = Recording::start(&store, seed);
        recording.go_on_for(100);
        proxy.set_weather(STORM);
        recording.go_on_for(soak(60, 400));
        eventually("each fault has struck on each leg", || proxy.tally().len() == 2 * Fault::ALL.len());
        proxy.set_weather(Weather::CALM);
        let history = recording.finish(&witness);
        assert_correct(&history);
        let unknown = history.count(|call| call.answer == Answer::Unknown);
        println!("{url}: {} calls, {unknown} unanswered, {:?}", history.calls.len(), proxy.tally().values());
        assert!(unknown > 0);
    }
}

#[test]
fn on_a_shared_file() {
    let shared = Fresh::shared("on_error=raise&timeout=30s");
    let recording = Recording::start(&shared.store, 1);
    recording.go_on_for(soak(500, 20_000));
    let history = recording.finish(&shared.store);
    assert_correct(&history);
    assert_eq!(history.count(|call| call.answer == Answer::Unknown), 0);
}

#[test]
fn on_every_kind_of_server_over_a_bad_network() {
    std::thread::scope(|scope| {
        scope.spawn(|| through_a_storm(&REDIS.url(), [&*REDIS]));
        scope.spawn(|| through_a_storm(&memcached_url(), &*MEMCACHED));
        scope.spawn(|| through_a_storm(&CLUSTER.url(), &CLUSTER.nodes));
        scope.spawn(|| through_a_storm(&SENTINELS.url(), SENTINELS.nodes.iter().chain(&SENTINELS.sentinels)));
    });
}

/// `fail_over` returns once the replica is the master. Only calls from between the last that the replica is known to
/// have and then may be lost, and none is charged twice.
fn through_a_failover(url: &str, ports: Vec<u16>, catch_up: impl FnOnce(), fail_over: impl FnOnce()) {
    let proxy = Proxy::start(ports, 1);
    let [store, witness] = stores(url, &proxy);
    let recording = Recording::start(&store, 1);
    recording.go_on_for(100);
    let safe_until = now();
    catch_up();
    proxy.set_weather(Weather { rate: 0.01, ..STORM });
    recording.go_on_for(20);
    fail_over();
    let safe_from = now();
    // The breaker and the search for a master each take up to a second.
    std::thread::sleep(Duration::from_secs(2));
    recording.go_on_for(100);
    proxy.set_weather(Weather::CALM);
    eventually("the witness has found the master", || witness.ping().is_ok());

    let history = recording.finish(&witness);
    let breaches = history.breaches();
    println!("{url}: {} calls, and {} breaches in the failover", history.calls.len(), breaches.len());
    for (breach, call) in breaches {
        let is_excused = match breach {
            Breach::Lost => call.end > safe_until && call.start < safe_from,
            // The new master gives out the lost calls' share again.
            Breach::OutOfOrder | Breach::OverTheLimit => call.end > safe_until,
            Breach::ChargedTwice | Breach::Wrong => false,
        };
        assert!(is_excused, "{breach:?}: {call:?}");
    }
    let is_granted = |answer| matches!(answer, Answer::Granted { .. });
    assert!(
        history.count(|call| call.kind == Kind::Tally && call.start > safe_from && is_granted(call.answer))
            > 0
    );
}

#[test]
fn through_a_sentinel_failover() {
    let set = Sentinels::start();
    set.settle();
    let ports = set.nodes.iter().chain(&set.sentinels).map(Server::port).collect();
    through_a_failover(
        &set.url(),
        ports,
        || set.nodes[1].catch_up_with(&set.nodes[0]),
        || {
            set.nodes[0].freeze();
            eventually("the replica is the master", || set.agree_on(1));
        },
    );
}

#[test]
fn through_a_cluster_failover() {
    let mut cluster = Cluster::start();
    cluster.add_replica();
    let (nodes, ports) = (&cluster.nodes, cluster.nodes.iter().map(Server::port).collect());
    // The witness must not wait for the frozen node.
    let url = format!("redis+cluster://{},{}", nodes[1].address(), nodes[2].address());
    through_a_failover(
        &url,
        ports,
        || nodes[3].catch_up_with(&nodes[0]),
        || {
            nodes[0].freeze();
            for node in &nodes[1..] {
                eventually("each knows the new master", || {
                    let slots: String = node.query("CLUSTER NODES");
                    slots.lines().any(|line| line.contains(&nodes[3].address()) && line.ends_with("0-5460"))
                });
            }
        },
    );
}

fn assert_caught(store: &Store, witness: &Store, expected: &[Breach]) {
    let recording = Recording::start(store, 1);
    recording.go_on_for(300);
    let breaches = recording.finish(witness).breaches();
    for breach in expected {
        assert!(breaches.iter().any(|(found, _)| found == breach), "{breach:?} was missed");
    }
}

#[test]
fn the_checker_catches_a_network_that_sends_a_request_again() {
    let proxy = Proxy::start([REDIS.port()], 1);
    proxy.tamper(|leg, bytes| {
        if leg == Leg::Request {
            let mut second = TcpStream::connect(REDIS.address()).unwrap();
            second.write_all(bytes).and_then(|()| second.read_exact(&mut [0])).unwrap();
        }
    });
    let [store, witness] = stores(&REDIS.url(), &proxy);
    assert_caught(&store, &witness, &[Breach::ChargedTwice]);
}

#[test]
fn the_checker_catches_a_memcached_whose_swaps_compare_nothing() {
    let proxy = Proxy::start([MEMCACHED[0].port()], 1);
    proxy.tamper(|leg, bytes| {
        if leg == Leg::Request && bytes.starts_with(b"cas ") {
            let end = bytes.iter().position(|&byte| byte == b'\r').unwrap();
            bytes.drain(bytes[..end].iter().rposition(|&byte| byte == b' ').unwrap()..end);
            bytes[..3].copy_from_slice(b"set");
            std::thread::sleep(Duration::from_millis(3));
        }
    });
    let [store, witness] = stores(&MEMCACHED[0].url(), &proxy);
    assert_caught(&store, &witness, &[Breach::OutOfOrder]);
}

#[test]
fn the_checker_catches_processes_that_each_count_alone() {
    let store = open("memory://?on_error=raise");
    assert_caught(&store, &store, &[Breach::OverTheLimit, Breach::Lost, Breach::OutOfOrder]);
}
