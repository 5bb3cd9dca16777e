//! Forward auth: through each gateway, and then its matching and its keys.

use serde_json::json;
use sluicegate_servers::{Port, eventually};

use crate::clients::{Reply, connect, send, write};
use crate::gateways::{Gateway, example};
use crate::served::{STILL, Served, Setup};

/// What the example's limits must do behind any gateway. It gives the first refusal.
pub fn limits_logins(served: &Served, gateway: &Gateway) -> Reply {
    let spellings = ["/login", "/LOGIN/?next=/", "//login", "/x/../login", "/%6cogin"];
    for (index, path) in spellings.into_iter().enumerate() {
        let forged = format!("X-Forwarded-For: 203.0.113.{index}");
        let lies = [&forged, "Forwarded: for=192.0.2.1", "X-Forwarded-Uri: /", "X-Forwarded-Method: GET"];
        assert_eq!(gateway.send(&format!("POST {path}"), &lies).status, 200, "{path}");
        assert_eq!(served.used("login", "127.0.0.1"), index as u64 + 1, "{path}");
    }
    let refusal = gateway.send("POST /login", &["Host: shop.example"]);
    assert_eq!((refusal.status, refusal.header("retry-after")), (429, Some("900")), "{refusal:?}");
    assert_eq!(refusal.header("ratelimit"), Some("\"login\";r=0;t=900"));
    assert_eq!(gateway.send("GET /login", &[]).status, 200);
    assert_eq!(gateway.send("GET /api/items", &[]).body, "ok");
    assert_eq!(served.used("api", "127.0.0.1"), 1);
    refusal
}

fn serve_example() -> Served {
    Setup::new(&example("limits.toml")).on(STILL).serve("")
}

fn auth(served: &Served, method: &str, host: &str, uri: &str, more: &[&str]) -> Reply {
    let own = [("Method", method), ("Host", host), ("Uri", uri)]
        .map(|it| format!("X-Forwarded-{}: {}", it.0, it.1));
    let hop =
        (!more.iter().any(|it| it.starts_with("X-Forwarded-For"))).then_some("X-Forwarded-For: 192.0.2.1");
    let headers: Vec<_> = own.iter().map(String::as_str).chain(hop).chain(more.iter().copied()).collect();
    send(&served.http, "GET /v1/auth", &headers, "")
}

fn route(rules: &str, lines: &str) -> String {
    format!("[limiters.api]\nrules = \"{rules}\"\n[[routes]]\nlimiter = \"api\"\n{lines}")
}

#[test]
fn nginx_refuses_with_429_and_sends_the_headers() {
    let served = serve_example();
    let nginx = Gateway::nginx(&served, &example("nginx.conf"));
    limits_logins(&served, &nginx);
    assert_eq!(nginx.send("GET /api", &[]).header("ratelimit"), Some("\"api\";r=98;t=60"));
}

#[test]
fn nginx_counts_once_through_redirects_and_keeps_its_own_403() {
    let served = serve_example();
    let more = "location /api/a { try_files /none /api/b; } location /api/b { try_files /none /c; } \
        location /private { deny all; } location / {";
    let nginx = Gateway::nginx(&served, &example("nginx.conf").replace("location / {", more));
    let reply = nginx.send("GET /api/a", &[]);
    assert_eq!((&*reply.body, reply.header("ratelimit")), ("ok", Some("\"api\";r=99;t=60")));
    assert_eq!(served.used("api", "127.0.0.1"), 1);
    assert_eq!(nginx.send("GET /private", &[]).status, 403);
}

#[test]
fn nginx_says_503_for_a_store_that_fails_under_deny() {
    let port = Port::reserve();
    let store = format!("redis://127.0.0.1:{}?on_error=deny", port.number());
    let served = Setup::new(&example("limits.toml")).on(&store).serve("");
    let reply = Gateway::nginx(&served, &example("nginx.conf")).send("GET /api", &[]);
    assert_eq!((reply.status, reply.header("retry-after")), (503, Some("1")));
}

#[test]
fn caddy_relays_the_refusal() {
    let served = serve_example();
    limits_logins(&served, &Gateway::caddy(&served, &example("Caddyfile"))).is_problem(429, "blocked");
}

#[test]
fn traefik_relays_the_refusal() {
    let served = serve_example();
    limits_logins(&served, &Gateway::traefik(&served, "")).is_problem(429, "blocked");
}

#[test]
fn behind_a_load_balancer_the_client_is_found_and_cannot_disguise_its_request() {
    let lines = "host = \"shop.test\"\npath = \"/orders\"\nmethod = \"POST\"";
    let served = Setup::new(&format!("trusted_proxies = \"127.0.0.1\"\n{}", route("9/hour", lines)))
        .on(STILL)
        .serve("");
    let gateways = [
        Gateway::nginx(&served, &example("nginx.conf")),
        Gateway::caddy(
            &served,
            &example("Caddyfile").replace("uri /v1/auth", "uri /v1/auth\ntrusted_proxies 127.0.0.1"),
        ),
        Gateway::traefik(&served, "--entrypoints.web.forwardedheaders.trustedips=127.0.0.1"),
    ];
    let lies = ["X-Forwarded-Host: other.test", "X-Forwarded-Uri: /", "X-Forwarded-Method: GET"];
    let headers = [&lies[..], &["Host: shop.test", "X-Forwarded-For: 192.0.2.66, 203.0.113.7"]].concat();
    for (gateway, count) in gateways.iter().zip(1..) {
        assert_eq!(send(&gateway.address(), "POST /orders", &headers, "a=b").body, "ok");
        assert_eq!(served.used("api", "203.0.113.7"), count);
    }
}

#[test]
fn no_spelling_of_a_path_escapes_its_limit() {
    let lines = "path = [\"/api/v1\", \"/users/{id}/export\"]\nexcept = \"/api/v1/health\"";
    let served = Setup::new(&route("0/hour", lines)).on(STILL).serve("");
    let limited = "/api/v1 /api/v1/ /api/v1/a?b /API/V1 //api///v1 /api/./v1 /x/../api/v1 /api/v1/../../x /%61pi/v1 /api%2Fv1 \
        /api\\v1 /api;a=b/v1 /api/x/%2e%2E/v1 /x/..;/api/v1 /api/v1#x http://a/api/v1 //a/api/v1 /api/v1/..%2f..%2fx \
        /api/v1/health/../secret /api/v1/health%2fx /api/v1/healthy /users/7/export /users/a%2Fb/export";
    for path in limited.split(' ') {
        assert_eq!(auth(&served, "GET", "a", path, &[]).status, 429, "{path}");
    }
    for path in "/ * /api /api/v12 /x/api/v1 /x?/api/v1 /x/./y /api/v1/health /api/v1/Health/db /users/export"
        .split(' ')
    {
        assert_eq!(auth(&served, "GET", "a", path, &[]).status, 200, "{path}");
    }
}

#[test]
fn a_route_chooses_by_host_and_method_and_lets_preflights_by() {
    let lines = "host = [\"Example.com\", \"*.shop.test\"]\nmethod = [\"get\", \"OPTIONS\"]";
    let served = Setup::new(&route("0/hour", lines)).on(STILL).serve("");
    for (method, host, status) in [
        ("GET", "example.com", 429),
        ("HEAD", "EXAMPLE.com.:8443", 429),
        ("OPTIONS", "a.b.shop.test", 429),
        ("POST", "example.com", 200),
        ("GET", "www.example.com", 200),
        ("GET", "myshop.test", 200),
    ] {
        assert_eq!(auth(&served, method, host, "/", &[]).status, status, "{method} {host}");
    }
    let preflight = ["Origin: https://a.test", "Access-Control-Request-Method: PUT"];
    assert_eq!(auth(&served, "OPTIONS", "example.com", "/", &preflight).status, 200);
}

#[test]
fn the_client_is_the_gateways_peer_unless_that_is_a_trusted_proxy() {
    let served = Setup::new(&format!("trusted_proxies = [\"10.0.0.0/8\"]\n{}", route("9/hour", "")))
        .on(STILL)
        .serve("");
    for (hops, key) in [
        ("1.1.1.1, 203.0.113.7", "203.0.113.7"),
        ("1.1.1.1, 203.0.113.8, 10.0.0.1", "203.0.113.8"),
        ("\"1.1.1.1, 2001:db8:0:1ff::1", "2001:db8:0:100::/56"),
    ] {
        auth(&served, "GET", "a", "/", &[&format!("X-Forwarded-For: {hops}")]);
        assert_eq!(served.used("api", key), 1, "{hops}");
    }
    auth(&served, "GET", "a", "/", &["X-Forwarded-For:"]).is_problem(400, "x-forwarded-for");
    served.get("/v1/auth").is_problem(400, "must send the header");
}

#[test]
fn a_header_can_be_the_key_but_cannot_pass_for_an_address() {
    let served = Setup::new(&route("9/hour", "key = \"header:X-User\"\ncost = 2")).on(STILL).serve("");
    for headers in [&["X-User: ada"][..], &[], &["X-User: 192.0.2.1"]] {
        assert_eq!(auth(&served, "GET", "a", "/", headers).status, 200);
    }
    assert_eq!(["ada", "192.0.2.1", "header:192.0.2.1"].map(|key| served.used("api", key)), [2; 3]);
    auth(&served, "GET", "a", "/", &["X-User: ada", "X-User: bob"]).is_problem(400, "twice");
}

#[test]
fn a_request_that_one_route_refuses_is_charged_to_none() {
    let site = "[limiters.site]\nrules = \"9/hour\"\n[[routes]]\nlimiter = \"site\"\nkey = \"all\"";
    let file = format!("headers = \"legacy\"\nmessage = \"Slow down.\"\n{}\n{site}", route("1/hour", ""));
    let served = Setup::new(&file).on(STILL).serve("");
    assert_eq!(auth(&served, "GET", "a", "/", &[]).header("x-ratelimit-remaining"), Some("0"));
    auth(&served, "GET", "a", "/", &[]).is_problem(429, "Slow down.");
    assert_eq!(served.used("site", "all"), 1);
}

#[test]
fn a_queued_request_is_held_and_is_refunded_if_the_gateway_hangs_up() {
    let served = Setup::new(&route("1/hour queue=5", "")).serve("");
    assert_eq!(auth(&served, "GET", "a", "/", &[]).status, 200);
    let held = connect(&served.http);
    let headers =
        ["Method: GET", "Host: a", "Uri: /", "For: 192.0.2.1"].map(|it| format!("X-Forwarded-{it}"));
    write(&held, "GET /v1/auth", &headers.each_ref().map(String::as_str), "");
    eventually("the request waits", || served.metric("sluicegate_waiters{") == 1.0);
    assert_eq!(served.used("api", "192.0.2.1"), 2);
    drop(held);
    eventually("it is refunded", || served.used("api", "192.0.2.1") == 1);
    assert_eq!(served.call("peek", json!({ "limiter": "api", "key": "192.0.2.1" }))["allowed"], true);
}

#[test]
fn a_password_in_a_key_header_is_stored_as_a_hash() {
    let served = Setup::new(&route("1/hour", "key = \"header:Authorization\"")).serve("");
    let status = |token| auth(&served, "GET", "a", "/", &[&format!("Authorization: Bearer {token}")]).status;
    assert_eq!(["SECRET", "SECRET", "other"].map(status), [200, 429, 200]);
    let keys = served.setup.run("keys api").1;
    assert!(keys.matches("sha256:").count() == 2 && !keys.contains("SECRET"), "{keys}");
}
