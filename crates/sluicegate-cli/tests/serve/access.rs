//! Who may call.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use sluicegate_serve::proto::{HealthCheckRequest, HealthCheckResponse, OK, RateLimitResponse, SERVING};
use sluicegate_servers::{SecureRedis, eventually};

use crate::clients::{JSON, SHOULD_RATE_LIMIT, descriptor, request, send};
use crate::served::{API, STILL, Served, Setup};

const TOKEN: &str = "0123456789abcdef-first";
const BODY: &str = r#"{"limiter": "api", "key": "a"}"#;
const UNAUTHENTICATED: u32 = 16;

fn consume(served: &Served, headers: &[&str]) -> u16 {
    send(&served.http, "POST /v1/consume", &[&[JSON], headers].concat(), BODY).status
}

/// The status, or `000` for none.
fn curl(arguments: &str) -> String {
    let mut curl = Command::new("curl");
    curl.args(["-s", "--noproxy", "*", "-o", "/dev/null", "-w", "%{http_code}"])
        .args(arguments.split_whitespace());
    String::from_utf8(curl.output().unwrap().stdout).unwrap()
}

#[test]
fn an_address_that_others_can_reach_needs_a_token_a_certificate_or_the_flag() {
    let mut setup = Setup::new(API);
    for listener in ["--http 0.0.0.0:8080", "--grpc [::]:8081", "--http 8080 --grpc 192.0.2.1:8081"] {
        let (status, said) = setup.check(listener);
        assert!(status == 2 && said.contains("--allow-unauthenticated"), "{said}");
        assert_eq!(setup.check(&format!("{listener} --allow-unauthenticated")).0, 0);
    }
    assert_eq!(setup.check("--http [::1]:8080 --grpc unix:socket").0, 0);
    for (token, status) in [(TOKEN, 0), ("", 2), ("too-short", 2)] {
        setup.token = Some(token);
        let checked = setup.check("--http 0.0.0.0:8080");
        assert!(checked.0 == status && !checked.1.contains("too-short"), "{checked:?}");
    }
}

#[test]
fn with_a_token_everything_but_health_needs_it() {
    let setup = Setup::new(API).on(STILL);
    setup.write("token", format!("\u{feff}{TOKEN}\r\n"));
    let served = setup.serve("--token-file token");
    for wrong in ["", &TOKEN[1..], &format!("{TOKEN}x"), &TOKEN.replace("first", "firsT")] {
        assert_eq!(consume(&served, &[&format!("Authorization: Bearer {wrong}")]), 401);
        let answer =
            served.grpc::<RateLimitResponse>(SHOULD_RATE_LIMIT, &request([descriptor("a=b")]), wrong);
        assert_eq!(answer, Err(UNAUTHENTICATED));
    }
    assert_eq!(consume(&served, &[&format!("Authorization: bearer {TOKEN}"), "Host: limits.internal"]), 200);
    assert_eq!(
        consume(&served, &[&format!("Sluicegate-Token: {TOKEN}"), "Authorization: Bearer the-clients"]),
        200
    );
    let answer = served.grpc::<RateLimitResponse>(SHOULD_RATE_LIMIT, &request([descriptor("a=b")]), TOKEN);
    assert_eq!(answer.unwrap().overall_code, OK);

    assert_eq!(
        ["/metrics", "/v1/auth", "/healthz", "/readyz"].map(|path| served.get(path).status),
        [401, 401, 200, 200]
    );
    let health = served.grpc("grpc.health.v1.Health/Check", &HealthCheckRequest::default(), "");
    assert_eq!(health, Ok(HealthCheckResponse { status: SERVING }));

    served.setup.write("token", "0123456789abcdef-second\n0123456789abcdef-third\n");
    eventually("the old token is refused", || {
        consume(&served, &[&format!("Sluicegate-Token: {TOKEN}")]) == 401
    });
    assert_eq!(consume(&served, &["Sluicegate-Token: 0123456789abcdef-third"]), 200);
    assert!(served.log().contains("turned away") && !served.log().contains("0123456789"));
}

#[test]
fn a_web_page_cannot_call() {
    let served = Setup::new(API).on(STILL).serve("");
    for kind in [&[][..], &["Content-Type: text/plain"], &["Content-Type: text/plain; application/json"]] {
        send(&served.http, "POST /v1/consume", kind, BODY).is_problem(415, "application/json");
    }
    let preflight = send(&served.http, "OPTIONS /v1/consume", &["Origin: https://page.test"], "");
    assert_eq!((preflight.status, preflight.header("access-control-allow-origin")), (405, None));
    for host in ["page.test:8080", "localhost.page.test", "127.0.0.1.page.test"] {
        assert_eq!(consume(&served, &[&format!("Host: {host}")]), 421);
        assert_eq!(send(&served.http, "GET /v1/auth", &[&format!("Host: {host}")], "").status, 421);
    }
    assert_eq!(served.used("api", "a"), 0);
    assert_eq!(
        ["Host: LOCALHOST:1", "Host: [::1]:1", "Host: 127.0.0.1"].map(|host| consume(&served, &[host])),
        [200; 3]
    );
}

#[test]
fn tls_can_require_a_client_certificate() {
    // It is started for its certificates.
    let issuer = SecureRedis::start(false);
    let identity =
        format!("--tls-cert {} --tls-key {}", issuer.file("server.crt"), issuer.file("server.key"));
    let setup = Setup::new(API).on(STILL);
    assert_eq!(setup.check(&format!("{identity} --http 0.0.0.0:8080")).0, 2);
    let (status, said) = setup.check(&identity.replace("server.key", "client.key"));
    assert!(status == 2 && said.contains("client.key"), "{said}");

    let served = setup.serve(&format!("{identity} --client-ca {}", issuer.file("ca.crt")));
    let with = |name: &str| format!("--cert {0}.crt --key {0}.key", issuer.file(name));
    // curl is no gRPC client, so that listener's answer is 415.
    for (address, status) in [(&served.http, "200"), (&served.grpc, "415")] {
        let url = format!(
            "--cacert {} https://{}/metrics",
            issuer.file("ca.crt"),
            address.replace("127.0.0.1", "localhost")
        );
        let callers = [with("client"), with("other-ca"), String::new()];
        assert_eq!(callers.map(|caller| curl(&format!("{caller} {url}"))), [status, "000", "000"]);
    }
}

#[test]
fn a_unix_socket_replaces_only_a_dead_one() {
    let setup = Setup::new(API).on(STILL);
    let socket = setup.path("socket");
    drop(std::os::unix::net::UnixListener::bind(&socket).unwrap());
    let mut served = setup.serve_at("unix:socket", "");
    assert_eq!(socket.metadata().unwrap().permissions().mode() & 0o777, 0o660);
    for taken in ["socket", "config/limits.toml"] {
        let (status, said) = served.setup.run(&format!("serve --config config --http unix:{taken}"));
        assert!(status == 2 && said.contains("in use"), "{said}");
    }
    assert_eq!(curl(&format!("--unix-socket {} http://any/metrics", socket.display())), "200");
    served.signal(nix::sys::signal::SIGTERM);
    assert!(served.ending().success() && !socket.exists());
}
