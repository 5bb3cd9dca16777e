//! Each way to reach a server, and what is said when one is set up wrongly.

use sluicegate::{ErrorKind, Store, consume_all};
use sluicegate_servers::{Port, SecureRedis, Server};

use super::limiter;
use crate::stores::{CLUSTER, MEMCACHED, REDIS, SECURE, SENTINELS, open, remote};

/// Every operation, on a store that is empty.
pub(super) fn assert_works(store: &Store) {
    let limiter = limiter(store, "2/hour");
    store.ping().unwrap();
    let first = limiter.consume("a", 2).unwrap();
    assert!(first.allowed() && !first.degraded() && !limiter.consume("a", 1).unwrap().allowed());
    limiter.refund("a", 1, Some(first.at())).unwrap();
    assert_eq!(limiter.usage("a").unwrap()[0].used, 1);
    assert_eq!(limiter.keys(false).map(Result::unwrap).collect::<Vec<_>>(), [b"a"]);
    limiter.reset("a").unwrap();
    assert_eq!(store.inspect("api", "a").unwrap(), None);
}

#[test]
fn a_batch_is_read_in_one_command_or_if_that_is_forbidden_key_by_key() {
    for (forbidden, gets) in [("-keys", 0), ("-mget", 3)] {
        let redis = Server::redis(&format!("user default on nopass ~* +@all {forbidden}"));
        let limiter = limiter(&remote(&redis.url(), "on_error=raise"), "2/hour");
        let items = ["a", "b", "c"].map(|key| (&limiter, key, 1));
        assert_eq!([(); 2].map(|()| consume_all(&items).unwrap().remaining()), [1, 0]);
        // Each other run of the script has read the index of the overrides.
        let readings = redis.statistic("cmdstat_time:calls=") - 2;
        assert_eq!(redis.statistic("cmdstat_get:calls="), 3 + gets + readings);
    }
}

pub(super) fn assert_fails(url: &str, cause: &str) {
    let store = remote(url, "on_error=raise");
    let error = limiter(&store, "1/hour").consume("a", 1).expect_err(url);
    assert_eq!(error.kind(), ErrorKind::Store);
    assert!(error.to_string().contains(cause), "{url}: {error}");
    assert!(!error.to_string().contains("hunter"), "{error}");
    assert!(crate::logging::lines_about("hunter").is_empty());
}

#[test]
fn tls_a_password_a_restricted_user_and_a_unix_socket_work() {
    let password = format!("redis://:hunter2@{}", SECURE.server.address());
    let socket = format!("redis+unix://limiter:p%40ss%2Fw:rd%23%3F@{}?db=3", SECURE.file("redis.sock"));
    for url in [SECURE.url(), password, socket] {
        assert_works(&remote(&url, "on_error=raise"));
    }
}

#[test]
fn the_manual_lists_the_permissions_that_are_tested() {
    assert!(include_str!("../../../../../docs/guides/servers.md").contains(SecureRedis::PERMISSIONS));
}

#[test]
fn a_client_certificate_is_shown_to_a_server_that_wants_one() {
    let secure = SecureRedis::start(true);
    let url =
        format!("{}&cert={}&key={}", secure.url(), secure.file("client.crt"), secure.file("client.key"));
    assert_works(&remote(&url, "on_error=raise"));
    assert!(remote(&secure.url(), "").ping().is_err());
}

#[test]
fn sentinels_and_a_cluster_are_found_through_any_one_that_answers() {
    let (nobody, frozen) = (Port::reserve(), Server::redis(""));
    frozen.freeze();
    let others = format!("127.0.0.1:{},{}", nobody.number(), frozen.address());
    // Hosts are asked in the order of their names, and `localhost` comes last.
    assert_works(&remote(
        &format!("redis+sentinel://{others},localhost:{}/main/2", SENTINELS.sentinels[2].port()),
        "",
    ));
    assert_works(&remote(&format!("redis+cluster://{others},localhost:{}", CLUSTER.nodes[2].port()), ""));
}

#[test]
fn databases_and_prefixes_count_apart() {
    let allowed = |tail: &str| {
        let store = open(&format!("{}{tail}&timeout=30s&on_error=raise", REDIS.url()));
        limiter(&store, "1/hour").consume("apart", 1).unwrap().allowed()
    };
    let tails = ["/1?", "/2?", "/1?prefix=other:", "?db=1", "/2?prefix=sluicegate:"];
    assert_eq!(tails.map(allowed), [true, true, true, false, false]);
}

#[test]
fn a_wrong_login_names_its_cause_and_hides_the_password() {
    let (plain, tls) = (SECURE.server.address(), SECURE.tls_port());
    assert_fails(&format!("redis://:hunter3@{plain}"), "the password is wrong");
    assert_fails(&format!("redis://nobody:hunter2@{plain}"), "the user is unknown");
    assert_fails(&format!("redis://{plain}"), "it needs a password");
    assert_fails(&format!("redis://:hunter2@{plain}/99"), "DB index is out of range");
    assert_fails(&format!("redis://:hunter2@{}", REDIS.address()), "without any password configured");
    assert_fails(&format!("redis://:hunter2@localhost:{tls}"), "rediss");
    assert_fails(
        &format!("rediss://:hunter2@localhost:{tls}?ca={}", SECURE.file("other-ca.crt")),
        "no trusted authority has signed it",
    );
    assert_fails(&format!("rediss://:hunter2@localhost:{tls}"), "no trusted authority has signed it");
    assert_fails(
        &format!("rediss://:hunter2@127.0.0.1:{tls}?ca={}", SECURE.file("ca.crt")),
        "not valid for name",
    );

    let store = open(&format!("{}&prefix=elsewhere:&timeout=30s", SECURE.url()));
    let error = limiter(&store, "1/hour").usage("a").unwrap_err().to_string();
    assert!(error.contains("NOPERM") && error.contains("the prefix's keys"), "{error}");
}

#[test]
fn a_wrong_server_names_its_cause() {
    let nobody = Port::reserve();
    for scheme in ["redis", "redis+cluster", "memcached"] {
        assert_fails(&format!("{scheme}://127.0.0.1:{}", nobody.number()), "Connection refused");
    }
    // A label of this length is refused before any name server is asked.
    assert_fails(&format!("redis://:hunter2@{}.invalid", "x".repeat(70)), "its name can't be resolved");
    assert_fails("redis+unix://:hunter2@/nowhere/redis.sock", "No such file");
    assert_fails(&format!("redis://{}", MEMCACHED[0].address()), "not one of Redis's");
    assert_fails(&format!("memcached://{}", REDIS.address()), "not what Memcached gives");
    assert_fails(&format!("redis+cluster://{}", REDIS.address()), "cluster support disabled");
    assert_fails(&format!("redis+sentinel://{}/main", REDIS.address()), "is it a Sentinel?");
    assert_fails(&SENTINELS.url().replace("/main", "/other"), "no master named \"other\"");
    assert_fails(&SENTINELS.nodes[1].url(), "READONLY");
    assert_fails(&CLUSTER.nodes[(CLUSTER.home_of("a").1 + 1) % 3].url(), "redis+cluster://");

    let no_swap = Server::memcached(&["-C"]);
    let limiter = limiter(&remote(&no_swap.url(), "on_error=raise"), "5/hour");
    let error = limiter.consume("a", 1).and_then(|_| limiter.consume("a", 1)).unwrap_err();
    assert!(error.to_string().contains("without -C"), "{error}");
}

#[test]
fn ping_finds_a_store_that_takes_no_writes() {
    let elsewhere = open(&format!("{}&prefix=elsewhere:&timeout=30s", SECURE.url()));
    assert!(elsewhere.ping().unwrap_err().to_string().contains("NOPERM"));
    assert!(
        remote(&SENTINELS.nodes[1].url(), "timeout=31s").ping().unwrap_err().to_string().contains("READONLY")
    );
}

#[test]
fn a_renewed_authority_is_trusted_without_a_restart() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::copy(SECURE.file("other-ca.crt"), &file).unwrap();
    let store = remote(&SECURE.url().replace(&SECURE.file("ca.crt"), file.path().to_str().unwrap()), "");
    assert!(store.ping().is_err());
    std::fs::copy(SECURE.file("ca.crt"), &file).unwrap();
    store.ping().unwrap();
}

#[test]
fn a_sentinel_has_a_password_of_its_own() {
    let (master, url) = (&SECURE.server, |sentinel: &Server, options| {
        format!("redis+sentinel://:hunter2@{}/main{options}", sentinel.address())
    });
    let sentinel = Server::sentinel(&format!(
        "sentinel monitor main 127.0.0.1 {} 1\nsentinel auth-pass main hunter2\nrequirepass hunter+3",
        master.port()
    ));
    assert_works(&remote(&url(&sentinel, "?sentinel_password=hunter+3"), "on_error=raise"));
    assert_fails(&url(&sentinel, ""), "sentinel_password=");
}

#[test]
fn a_decision_is_one_script_call_on_a_connection_that_is_kept() {
    let redis = Server::redis("");
    let connections = || redis.statistic("total_connections_received:");
    let before = connections();
    let limiter =
        limiter(&remote(&redis.url(), "on_error=raise"), "10/s; 1000/day align=Asia/Tokyo; 5/m burst=9");
    assert_eq!(connections(), before + 1, "opening connects to nothing");
    let start = std::time::Instant::now();
    for key in 0..50 {
        assert!(limiter.consume(key.to_string(), 1).unwrap().allowed());
    }
    let readings_of_overrides = 1 + start.elapsed().as_millis() as u64 / 500;
    assert_eq!(connections(), before + 3);
    assert!((51..=50 + readings_of_overrides).contains(&redis.statistic("cmdstat_evalsha:calls=")));
    // The greeting has a script too.
    assert_eq!(redis.statistic("cmdstat_eval:calls="), 2);
}

#[test]
fn a_flushed_script_and_a_closed_connection_cost_no_decision() {
    let redis = Server::redis("");
    let limiter = limiter(&remote(&redis.url(), "on_error=raise"), "9/hour");
    for (command, remaining) in ["PING", "SCRIPT FLUSH", "CLIENT KILL TYPE normal"].into_iter().zip([8, 7, 6])
    {
        redis.query::<()>(command);
        // Redis has closed its other clients by the time that it answers again.
        redis.query::<()>("PING");
        assert_eq!(limiter.consume("a", 1).unwrap().remaining(), remaining);
    }
}
