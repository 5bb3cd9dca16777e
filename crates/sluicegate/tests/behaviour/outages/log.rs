//! What people are told.

use std::time::Duration;

use sluicegate::Limiter;
use sluicegate_servers::{Port, Server};

use crate::logging::lines_about;
use crate::stores::remote;

/// The lines from two and a half minutes of calls, one a second.
fn lines_from(url: &str, address: &str) -> Vec<String> {
    let store = remote(url, "clock=manual");
    let limiter = Limiter::new("api", "1/hour", &store).unwrap();
    for _ in 0..150 {
        assert!(limiter.consume("a", 1).unwrap().degraded());
        store.advance(Duration::from_secs(1)).unwrap();
    }
    lines_about(&format!("{address} "))
}

#[test]
fn a_failure_that_will_not_heal_is_an_error_that_names_its_cause_each_minute() {
    let secure = crate::stores::SECURE.file("ca.crt");
    for (configuration, url, cause) in [
        ("requirepass right", "redis://:wrong@ADDRESS", "the password is wrong"),
        ("requirepass right", "redis://ADDRESS", "it needs a password"),
        ("user default on nopass ~* +@all -evalsha", "redis://ADDRESS", "the user needs +eval"),
        ("", "memcached://ADDRESS", "not what Memcached gives"),
        ("", &format!("rediss://ADDRESS?ca={secure}"), "it doesn't speak TLS"),
    ] {
        let redis = Server::redis(configuration);
        let lines = lines_from(&url.replace("ADDRESS", &redis.address()), &redis.address());
        assert!(
            lines.len() == 3 && lines.iter().all(|it| it.starts_with("ERROR") && it.contains(cause)),
            "{lines:?}"
        );
    }
}

#[test]
fn any_other_failure_is_a_warning_and_then_an_error_each_minute() {
    let address = format!("127.0.0.1:{}", Port::reserve().number());
    let lines = lines_from(&format!("redis://{address}"), &address);
    assert_eq!(
        lines.iter().map(|line| line.split_once(':').unwrap().0).collect::<Vec<_>>(),
        ["WARN", "ERROR", "ERROR"]
    );
    assert!(lines.iter().all(|line| line.contains("Connection refused")), "{lines:?}");
}

#[test]
fn a_server_that_can_evict_keys_is_reported_once() {
    let evicting = "maxmemory 100mb\nmaxmemory-policy volatile-lru";
    for (mut server, fix) in [
        (Server::redis(evicting), Some("maxmemory-policy noeviction")),
        (Server::evicting_memcached(&[]), Some("restart it with -M")),
        (Server::redis("maxmemory 100mb"), None),
        (Server::redis("maxmemory-policy allkeys-lru"), None),
        (Server::redis(&format!("{evicting}\nuser default on nopass ~* +@all -info")), None),
        (Server::memcached(&[]), None),
    ] {
        let limiter = Limiter::new("api", "1/hour", &remote(&server.url(), "on_error=raise")).unwrap();
        for _ in 0..2 {
            assert!(limiter.consume("a", 1).unwrap().allowed());
            server.kill();
            server.start();
        }
        let lines = lines_about(&format!("{} ", server.address()));
        assert_eq!(
            lines.iter().map(|line| fix.filter(|fix| line.contains(fix))).collect::<Vec<_>>(),
            Vec::from_iter(fix.map(Some))
        );
    }
}
