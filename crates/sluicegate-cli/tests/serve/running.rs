//! Reloading, stopping, the bounds on connections, and what operators see.

use std::io::{Read, Write};
use std::net::TcpStream;

use nix::sys::signal::{SIGHUP, SIGTERM};
use serde_json::json;
use sluicegate_serve::proto::{HealthCheckRequest, HealthCheckResponse, NOT_SERVING};
use sluicegate_servers::{Server, eventually};

use crate::clients::{JSON, Reply, connect, write};
use crate::leases::{JOBS, acquire, waiter};
use crate::served::{API, STILL, Served, Setup};

fn consume(served: &Served) -> serde_json::Value {
    served.call("consume", json!({ "limiter": "api", "key": "a" }))
}

fn limit(served: &Served) -> u64 {
    served.call("peek", json!({ "limiter": "api", "key": "a" }))["limit"].as_u64().unwrap()
}

#[test]
fn a_changed_file_is_loaded_and_a_bad_one_leaves_the_old_limits() {
    let served = Setup::new(&format!("{API}{JOBS}")).on(STILL).serve("");
    let lease = acquire(&served);
    consume(&served);
    served.setup.write("config/limits.toml", API.replace("3/hour", "3/fortnight"));
    eventually("the mistake is logged", || served.log().contains("limits.toml, line 2: "));
    assert_eq!((limit(&served), served.metric("sluicegate_serve_config_stale")), (3, 1.0));

    // Kubernetes swaps a symbolic link.
    served.setup.write("next.toml", API.replace("3/hour", "7/hour"));
    std::os::unix::fs::symlink("../next.toml", served.setup.path("link")).unwrap();
    std::fs::rename(served.setup.path("link"), served.setup.path("config/limits.toml")).unwrap();
    served.signal(SIGHUP);
    eventually("the new limit holds", || limit(&served) == 7);
    assert_eq!((served.used("api", "a"), served.metric("sluicegate_serve_config_stale")), (1, 0.0));
    assert_eq!(served.call("release", json!({ "lease": lease }))["released"], true);
    assert_eq!(served.log().matches("line 2").count(), 1);
}

#[test]
fn sigterm_finishes_requests_ends_waits_and_frees_slots() {
    let redis = Server::redis("");
    let store = format!("{}?timeout=30s", redis.url());
    let mut served = Setup::new(&format!("{API}{JOBS}")).on(&store).serve("");
    assert!(acquire(&served).is_string());
    let (waiting, _idle, mut sending) = (waiter(&served), connect(&served.http), connect(&served.http));
    let body = r#"{"limiter": "api", "key": "a"}"#;
    write(
        &sending,
        "POST /v1/consume",
        &[JSON, "Expect: 100-continue", &format!("Content-Length: {}", body.len())],
        "",
    );
    assert_eq!(Reply::read(&sending).status, 100);

    served.signal(SIGTERM);
    Reply::read(&waiting).is_problem(503, "stopping");
    eventually("it takes no new connection", || TcpStream::connect(&served.http).is_err());
    sending.write_all(body.as_bytes()).unwrap();
    assert_eq!(Reply::read(&sending).json()["remaining"], 2);
    assert!(served.ending().success());
    assert!(acquire(&Setup::new(JOBS).on(&store).serve("")).is_string());
}

#[test]
fn during_the_drain_delay_it_serves_but_is_not_ready() {
    let mut served = Setup::new(API).on(STILL).serve("--drain-delay 1h");
    assert_eq!(served.get("/healthcheck").status, 200);
    served.signal(SIGTERM);
    eventually("it is not ready", || served.get("/readyz").status == 503);
    let health =
        served.grpc("grpc.health.v1.Health/Check", &HealthCheckRequest { service: "ratelimit".into() }, "");
    assert_eq!(health, Ok(HealthCheckResponse { status: NOT_SERVING }));
    assert!(served.get("/healthz").status == 200 && consume(&served)["allowed"] == true);
    served.signal(SIGTERM);
    assert!(served.ending().success());
}

#[test]
fn a_connection_past_the_bound_is_refused_and_one_that_stalls_is_closed() {
    let served = Setup::new(API).on(STILL).serve("--max-connections 3");
    let [busy, mut silent, slow] = [(); 3].map(|()| connect(&served.http));
    write(&slow, "POST /v1/consume", &[JSON, "Content-Length: 9"], "{");
    let metrics = || {
        write(&busy, "GET /metrics", &[], "");
        Reply::read(&busy).body
    };
    assert!(metrics().contains("sluicegate_serve_refused_connections_total 0\n"));
    assert_eq!(Reply::read(&connect(&served.http)).status, 503);

    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
    Reply::read(&slow).is_problem(408, "too long");
    assert!(metrics().contains("sluicegate_serve_refused_connections_total 1\n"));
}

#[test]
fn the_commands_overrides_and_top_and_the_metrics_cover_the_server() {
    let served = Setup::new(API).serve("");
    assert_eq!(served.setup.run("override api a 1/hour").0, 0);
    eventually("the override holds", || limit(&served) == 1);
    assert_eq!([(); 3].map(|()| consume(&served)["allowed"] == true), [true, false, false]);
    let top = served.setup.run("top api").1;
    assert!(top.lines().any(|line| line.contains("override") && line.contains(" 2 ")), "{top}");
    assert_eq!(served.metric("sluicegate_decisions_total{limiter=\"api\""), 3.0);
}

#[test]
fn a_token_is_revoked_even_while_the_limits_have_a_mistake() {
    let setup = Setup::new(API).on(STILL);
    setup.write("tokens", "0123456789abcdef");
    let served = setup.serve("--token-file tokens");
    let status = || {
        let stream = connect(&served.http);
        write(&stream, "GET /metrics", &["Authorization: Bearer 0123456789abcdef"], "");
        Reply::read(&stream).status
    };
    assert_eq!(status(), 200);
    std::fs::remove_file(served.setup.path("config/limits.toml")).unwrap();
    served.setup.write("tokens", "fedcba9876543210");
    eventually("the token is refused", || status() == 401);
}

#[test]
fn a_login_that_is_under_way_at_sigterm_can_still_succeed() {
    let mut served = Setup::new(&API.replace("3/hour", "1/hour block=1h")).serve("");
    let attempt = served.call("attempt", json!({ "limiter": "api", "key": "a" }))["attempt"].clone();
    served.signal(SIGTERM);
    eventually("it is not ready", || served.get("/readyz").status == 503);
    assert_eq!(served.call("succeed", json!({ "attempt": attempt }))["ended"], true);
    assert!(served.ending().success() && served.setup.run("inspect api a").1.contains("has no usage"));
}

#[test]
fn a_store_that_fails_is_logged_at_the_start() {
    let redis = Server::redis("requirepass secret");
    let served = Setup::new(API).on(&format!("{}?timeout=30s", redis.url())).serve("");
    eventually("the cause is logged", || served.log().contains("it needs a password"));
}
