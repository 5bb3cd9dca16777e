//! Redis as providers host it: behind a proxy, as one endpoint that enforces slots, and with their certificates.
//!
//! These tests use stand-ins, not the providers: a Cluster of one node and a server that needs a key in each script for
//! ElastiCache Serverless, a TLS Cluster for Azure, a self-signed certificate for Heroku, and Lua 5.4 for Dragonfly.

use std::time::Duration;

use futures_executor::block_on;
use futures_util::future::join_all;
use sluicegate::{InFlightLimiter, Limiter, Store, consume_all, consume_all_async, operator};
use sluicegate_servers::{Cluster, Lua54Redis, Port, Server, eventually};

use super::connecting::{assert_fails, assert_works};
use super::{QUICK, limiter, recovery};
use crate::stores::{SECURE, open, remote};

/// Many keys at once, alone and in pairs, each get exactly their limit, in whatever company they come.
fn assert_exact(store: &Store) {
    store.ping().unwrap();
    let (api, overall) = (limiter(store, "5/hour"), Limiter::new("overall", "30/hour", store).unwrap());
    let keys: Vec<_> = (0..20).map(|key| key.to_string()).collect();
    let mut allowed = 0;
    for first in 0..10 {
        let calls = keys[first..].iter().chain(&keys[..first]).map(|key| api.consume_async(key, 1));
        allowed += block_on(join_all(calls)).into_iter().filter(|it| it.as_ref().unwrap().allowed()).count();
    }
    assert_eq!(allowed, 100);

    keys.iter().for_each(|key| api.reset(key).unwrap());
    let pair = async |key: &String| {
        consume_all_async(&[(&api, &**key, 1), (&overall, "all", 1)]).await.unwrap().allowed()
    };
    let allowed = block_on(join_all(keys.iter().chain(&keys).map(pair))).into_iter().filter(|&it| it).count();
    let used: u64 = keys.iter().map(|key| api.usage(key).unwrap()[0].used).sum();
    assert_eq!((allowed, used, overall.usage("all").unwrap()[0].used), (30, 30, 30));
    assert!(consume_all(&[(&api, "a", 5), (&overall, "a", 5)]).unwrap().allowed());
    assert_eq!([&api, &overall].map(|limiter| limiter.usage("a").unwrap()[0].used), [5, 5]);

    let slots = InFlightLimiter::new("slots", 1, store).unwrap();
    let held = slots.acquire("a", Duration::ZERO).unwrap();
    assert!(
        held.allowed()
            && held.renew().unwrap()
            && !slots.acquire("a", Duration::from_millis(20)).unwrap().allowed()
    );
}

#[test]
fn twemproxy_gives_each_key_its_limit_and_is_used_again_after_a_restart() {
    let shards = [(); 3].map(|()| Server::redis(""));
    let mut proxy = Server::twemproxy(&shards);
    let store = remote(&proxy.url(), "on_error=raise");
    assert_exact(&store);
    assert!(shards.iter().all(|shard| shard.query::<u64>("DBSIZE") > 0));
    assert!(
        limiter(&store, "1/s").keys(false).next().unwrap().unwrap_err().to_string().contains("twemproxy")
    );
    assert!(operator::servers(&store).unwrap()[0].1.is_ok());
    assert_fails(&format!("{}/1", proxy.url()), "name no database");

    let api = limiter(&remote(&proxy.url(), QUICK), "9/hour");
    assert!(!api.consume("a", 1).unwrap().degraded());
    proxy.kill();
    assert!((0..5).all(|_| api.consume("a", 1).unwrap().degraded()));
    proxy.start();
    eventually("the outage's calls are counted", || recovery(&api, "a") == 3);
}

#[test]
fn a_ping_behind_twemproxy_fails_whichever_shard_is_dead() {
    let mut shards = [(); 3].map(|()| Server::redis(""));
    let proxy = Server::twemproxy(&shards);
    let store = remote(&proxy.url(), "on_error=raise");
    for shard in &mut shards {
        eventually("every shard answers", || store.ping().is_ok());
        shard.kill();
        let error = store.ping().unwrap_err().to_string();
        assert!(error.contains("of 256 trial keys: a shard behind it is failing"), "{error}");
        shard.start();
    }
}

#[test]
fn one_endpoint_that_enforces_slots_answers_every_call() {
    let cluster = Cluster::of_one_node("");
    assert_exact(&remote(&cluster.nodes[0].url(), "on_error=raise"));
}

#[test]
fn an_endpoint_that_needs_a_key_in_each_script_answers_every_call() {
    let server = Lua54Redis::start(false);
    assert_works(&remote(&server.url(), "on_error=raise"));
}

#[test]
fn leases_waits_and_odd_rates_work_in_lua_5_4() {
    let server = Lua54Redis::start(true);
    let store = remote(&server.url(), "on_error=raise");
    let bucket = limiter(&store, "3/100ms token_bucket");
    assert!((0..5).all(|_| bucket.wait("a", 1, Duration::from_secs(30)).unwrap().allowed()));
    let slots = InFlightLimiter::new("slots", 1, &store).unwrap();
    let held = slots.acquire("a", Duration::ZERO).unwrap();
    assert!(held.renew().unwrap() && !slots.acquire("a", Duration::from_millis(20)).unwrap().allowed());
    drop(held);
    assert!(slots.acquire("a", Duration::from_secs(30)).unwrap().allowed());
}

fn tls_lines(port: &Port, certificate: &str) -> String {
    let [crt, key, ca] = [&format!("{certificate}.crt"), &format!("{certificate}.key"), "ca.crt"]
        .map(|name| SECURE.file(name));
    format!(
        "tls-port {}\ntls-cert-file {crt}\ntls-key-file {key}\ntls-ca-cert-file {ca}\ntls-auth-clients no",
        port.number()
    )
}

#[test]
fn a_cluster_that_announces_addresses_may_have_a_certificate_for_its_name() {
    // The bus would otherwise be 10,000 above the TLS port, where another socket may be.
    let (port, bus) = (Port::reserve(), Port::reserve());
    let _cluster = Cluster::of_one_node(&format!(
        "{}\ntls-cluster yes\ncluster-announce-ip 127.0.0.1\ncluster-port {}",
        tls_lines(&port, "server"),
        bus.number()
    ));
    let url = |host| format!("rediss+cluster://{host}:{}?ca={}", port.number(), SECURE.file("ca.crt"));
    assert_works(&remote(&url("localhost"), "on_error=raise"));
    assert_fails(&url("127.0.0.1"), "server_name=NAME");
    assert_works(&remote(&url("127.0.0.1"), "on_error=raise&server_name=LocalHost"));
    assert_fails(&format!("{}&server_name=other.example", url("localhost")), "not valid for name");
}

#[test]
fn a_self_signed_certificate_is_trusted_only_if_it_is_named_or_verification_is_off() {
    let port = Port::reserve();
    let _redis = Server::redis(&tls_lines(&port, "other-ca"));
    let url = |option: &str| format!("rediss://127.0.0.1:{}?{option}", port.number());
    for option in [&format!("ca={}", SECURE.file("other-ca.crt")), "verify=off", "ssl_cert_reqs=none"] {
        assert_works(&remote(&url(option), "on_error=raise"));
    }
    for option in
        [&format!("ca={}", SECURE.file("ca.crt")), "verify=on", "ssl_cert_reqs=optional", "family=0"]
    {
        assert_fails(
            &url(option),
            "it is self-signed, or is an authority's own: give a copy of it as ca=FILE",
        );
    }
}

#[test]
fn a_connection_string_logs_in_over_tls() {
    let (port, ca) = (SECURE.tls_port(), SECURE.file("ca.crt"));
    assert_works(&open(&format!(
        "127.0.0.1:{port},user=limiter,password=p@ss/w:rd#?,ssl=True,sslHost=localhost,abortConnect=False,ca={ca},\
         prefix=sluicegate:string:,timeout=30s,on_error=raise"
    )));
}
