//! Servers that die, freeze, come back empty or run out of memory.

use std::time::{Duration, Instant};

use sluicegate::{Decision, ErrorKind, Limiter, OnError, Reason, consume_all};
use sluicegate_servers::{Port, Server, eventually};

use super::{QUICK, TIMEOUT, in_time, limiter, recovery};
use crate::child::Child;
use crate::logging::lines_about;
use crate::own_servers::{Consume, WAYS, on_each_server_each_way};
use crate::stores::{new_prefix, open, remote};

fn assert_policies_decide(limiter: &Limiter, consume: Consume, cause: &str) {
    let by = |policy| in_time(|| consume(&limiter.clone().with_on_error(policy), "during"));
    let before = limiter.store().stats().degraded;
    let error = by(OnError::Raise).unwrap_err();
    assert!(error.kind() == ErrorKind::Store && error.to_string().contains(cause), "{error}");

    let fields = |decision: Decision| {
        (
            decision.reason(),
            decision.remaining(),
            decision.cost(),
            decision.retry_after(),
            decision.degraded(),
        )
    };
    assert_eq!(fields(by(OnError::Allow).unwrap()), (Reason::Ok, 0, 0, Some(Duration::ZERO), true));
    assert_eq!(
        fields(by(OnError::Deny).unwrap()),
        (Reason::StoreError, 0, 0, Some(Duration::from_secs(1)), true)
    );
    let local = [(); 4].map(|()| by(OnError::Local).unwrap());
    assert!(local.iter().all(Decision::degraded));
    assert_eq!(local.map(|decision| decision.allowed()), [true, true, true, false]);
    assert_eq!(limiter.store().stats().degraded, before + 6);
}

#[test]
fn a_killed_server_leaves_it_to_the_policy_until_it_is_back() {
    on_each_server_each_way(|mut server, consume| {
        let store = remote(&server.url(), "timeout=1s");
        let limiter = limiter(&store, "3/hour");
        assert!(!consume(&limiter, "a").unwrap().degraded());
        server.kill();
        assert_policies_decide(&limiter, consume, "Connection refused");
        let others = [
            limiter.reset("a"),
            limiter.block("a", Duration::ZERO),
            limiter.usage("a").map(drop),
            store.ping(),
        ];
        assert!(others.iter().all(Result::is_err) && store.inspect("api", "a").is_err());
        assert!(limiter.keys(false).next().unwrap().is_err());
        assert!(limiter.refund("a", 1, None).is_ok());

        server.start();
        assert_eq!(recovery(&limiter, "during"), 0);
        assert_eq!([(); 4].map(|()| consume(&limiter, "a").unwrap().allowed()), [true, true, true, false]);
        let lines = lines_about(&format!("{} ", server.url()));
        assert!(
            lines.len() == 2 && lines[0].contains("refused") && lines[1].contains("works again"),
            "{lines:?}"
        );
    });
}

#[test]
fn a_frozen_server_times_out_and_charges_nothing_twice() {
    on_each_server_each_way(|server, consume| {
        let limiter = limiter(&remote(&server.url(), QUICK), "3/hour");
        recovery(&limiter, "during");
        server.freeze();
        assert!(in_time(|| consume(&limiter, "sent")).unwrap().degraded());
        assert_policies_decide(&limiter, consume, "timed out");

        // With the breaker open, all of these together take less than ten would if they waited.
        let start = Instant::now();
        assert!((0..1000).all(|_| consume(&limiter, "during").unwrap().degraded()));
        assert!(start.elapsed() < TIMEOUT * 10, "{:?}", start.elapsed());

        server.resume();
        // Redis runs the first call when it wakes; Memcached had only been asked to read.
        assert_eq!(recovery(&limiter, "sent"), 2);
    });
}

#[test]
fn a_server_that_returns_during_a_lull_serves_the_next_call() {
    on_each_server_each_way(|mut server, consume| {
        let limiter = limiter(&remote(&server.url(), "timeout=5s"), "3/hour");
        server.kill();
        assert!((0..5).all(|_| consume(&limiter, "a").unwrap().degraded()));
        server.start();
        std::thread::sleep(Duration::from_secs(2));
        assert!(!consume(&limiter, "a").unwrap().degraded());
    });
}

#[test]
fn a_wrong_password_is_tried_once_a_second() {
    let redis = Server::redis("requirepass right");
    let limiter =
        limiter(&remote(&format!("redis://:wrong@{}", redis.address()), "on_error=allow"), "3/hour");
    let mut admin = redis.connect().unwrap();
    redis::cmd("AUTH").arg("right").exec(&mut admin).unwrap();
    let mut logins = || {
        let info: String = redis::cmd("INFO").arg("commandstats").query(&mut admin).unwrap();
        info.split_once("cmdstat_auth:calls=").unwrap().1.split(',').next().unwrap().parse::<u64>().unwrap()
    };
    (0..3).for_each(|_| assert!(limiter.consume("a", 1).unwrap().degraded()));
    let (start, before) = (Instant::now(), logins());
    eventually("it has probed twice", || {
        limiter.consume("a", 1).unwrap().degraded() && logins() >= before + 2
    });
    assert!(start.elapsed() >= Duration::from_millis(900), "{:?}", start.elapsed());
}

#[test]
fn a_replica_opens_the_breaker_rather_than_a_connection_for_each_call() {
    let master = Port::reserve();
    let replica = Server::redis(&format!("replicaof 127.0.0.1 {}", master.number()));
    let limiter = limiter(&remote(&replica.url(), "on_error=deny"), "3/hour");
    assert!((0..300).all(|_| limiter.consume("a", 1).unwrap().degraded()));
    assert!(replica.statistic("total_connections_received:") < 30);
    replica.query::<()>("REPLICAOF NO ONE");
    assert_eq!(recovery(&limiter, "a"), 3);
}

#[test]
fn a_full_redis_is_a_failure_and_keeps_its_counts() {
    let redis = Server::redis("");
    let limiter = limiter(&remote(&redis.url(), ""), "3/hour");
    assert!(limiter.consume("spent", 3).unwrap().allowed());
    redis.query::<()>("CONFIG SET maxmemory 1");
    assert_policies_decide(&limiter, WAYS[0], "OOM");
    let refusal = limiter.consume("spent", 1).unwrap();
    assert_eq!((refusal.reason(), refusal.degraded()), (Reason::Limited, false));
    redis.query::<()>("CONFIG SET maxmemory 0");
    assert_eq!(recovery(&limiter, "during"), 0);
    assert_eq!(
        lines_about(&format!("{} ", redis.url())).iter().filter(|line| line.contains("OOM")).count(),
        1
    );
}

#[test]
fn a_full_memcached_that_evicts_nothing_is_a_failure_and_keeps_its_counts() {
    let memcached = Server::memcached(&["-m", "2"]);
    let store = remote(&memcached.url(), "on_error=raise");
    let rules: Vec<_> = (1..=16).map(|hours| format!("1/{hours}h")).collect();
    let limiter = limiter(&store, &rules.join(";"));
    let error = (0..100_000).find_map(|key| limiter.consume(key.to_string(), 1).err()).unwrap();
    assert!(error.to_string().contains("out of memory"), "{error}");
    assert_eq!(limiter.consume("0", 1).unwrap().reason(), Reason::Limited);
}

#[test]
fn a_dead_memcached_fails_only_its_own_keys() {
    let mut pair = [Server::memcached(&[]), Server::memcached(&[])];
    let store = remote(&format!("{},{}", pair[0].url(), pair[1].address()), "on_error=deny");
    let limiter = limiter(&store, "9/hour");
    pair[0].kill();
    let (lost, kept): (Vec<_>, Vec<_>) =
        (0..100).map(|key| key.to_string()).partition(|key| limiter.consume(key, 1).unwrap().degraded());
    assert!(lost.len() > 20 && kept.len() > 20, "{lost:?}");
    assert!(store.ping().is_err());

    for keys in [[&lost[0], &kept[0]], [&kept[0], &lost[0]]] {
        assert_eq!(consume_all(&keys.map(|key| (&limiter, key, 1))).unwrap().reason(), Reason::StoreError);
    }
    let shadow = limiter.clone().with_shadow(true);
    assert_eq!(consume_all(&[(&shadow, &lost[0], 1), (&limiter, &kept[0], 1)]).unwrap().remaining(), 7);
    assert_eq!(lines_about(&format!("{} ", store.url())).len(), 1);
}

#[test]
fn the_local_copy_is_shared_by_the_machine_and_apart_from_other_stores() {
    let nobody = Port::reserve();
    let url = |prefix: &str| format!("redis://127.0.0.1:{}?timeout=30s&prefix={prefix}", nobody.number());
    let (name, prefix) = (new_prefix(), new_prefix());
    let limiter = |url: &str| Limiter::new(&name, "100/minute", &open(url)).unwrap();
    let granted =
        || (0..80).filter(|_| limiter(&url(&prefix)).consume("a", 1).unwrap().allowed()).count() as u8;
    let children = [(); 3].map(|()| Child::fork(granted));
    assert_eq!(children.map(|child| u32::from(child.exit_status())).iter().sum::<u32>(), 100);

    for other in ["shared://", &url(&new_prefix()), &format!("{}&clock=manual", url(&prefix))] {
        assert_eq!(limiter(other).peek("a", 1).unwrap().remaining(), 100, "{other}");
    }
    assert_eq!(limiter("shared://").keys(false).count(), 0);
}
