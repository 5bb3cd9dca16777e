//! Through a real Envoy.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::thread;

use sluicegate_servers::eventually;

use crate::forward_auth::limits_logins;
use crate::gateways::{Gateway, example, root};
use crate::served::{STILL, Served, Setup};

const YAML: &str = "
domain: edge
descriptors:
  - key: user
    rate_limit: {unit: hour, requests_per_unit: 100}
  - key: team
    rate_limit: {unit: day, requests_per_unit: 2}
";

/// The example, with the routes of `envoy_routes.yaml` and Envoy's own headers.
fn with_test_routes(served: &Served) -> Gateway {
    let indent = |text: &str, depth: usize| text.replace('\n', &format!("\n{}", " ".repeat(depth)));
    let routes = indent(&format!("routes:\n{}", include_str!("envoy_routes.yaml").trim()), 24);
    let metadata = "http_filters:\n- name: limit\n  typed_config:\n    \
        \"@type\": type.googleapis.com/envoy.extensions.filters.http.set_metadata.v3.Config\n    \
        metadata: [{metadata_namespace: test, value: {limit: {requests_per_unit: 1, unit: MINUTE}}}]";
    let settings = example("envoy.yaml")
        .replace("routes:", &routes)
        .replace("http_filters:", &indent(metadata, 18))
        .replace("domain: edge", &indent("domain: edge\nenable_x_ratelimit_headers: DRAFT_VERSION_03", 22));
    Gateway::envoy(served, &settings)
}

#[test]
fn envoy_relays_the_refusal_and_sends_the_headers() {
    let served = Setup::new(&example("limits.toml")).on(STILL).serve("");
    let envoy = Gateway::envoy(&served, &example("envoy.yaml"));
    limits_logins(&served, &envoy).is_problem(429, "blocked");
    assert_eq!(envoy.send("GET /api", &[]).header("ratelimit"), Some("\"api\";r=98;t=60"));
}

#[test]
fn envoy_can_send_the_token_and_lets_go_when_the_server_drains() {
    const TOKEN: &str = "0123456789abcdef";
    let mut setup = Setup::new(&example("limits.toml").replace("100/minute", "1/minute")).on(STILL);
    setup.token = Some(TOKEN);
    let mut served = setup.serve("");
    let metadata = format!("initial_metadata: [{{key: authorization, value: Bearer {TOKEN}}}]");
    let settings = example("envoy.yaml").replace("envoy_grpc:", &format!("{metadata}\n{:26}envoy_grpc:", ""));
    let envoy = Gateway::envoy(&served, &settings);
    assert_eq!([(); 2].map(|()| envoy.send("GET /api", &[]).status), [200, 429]);
    served.signal(nix::sys::signal::SIGTERM);
    assert!(served.ending().success() && served.log().is_empty());
}

#[test]
fn envoys_costs_refunds_and_own_limits_apply_to_a_yaml_file() {
    let served = Setup::of_file("edge.yaml", YAML).on(STILL).serve("");
    let envoy = with_test_routes(&served);
    let used = |user| served.used("edge,user", user);

    let reply = envoy.send("GET /cost", &["User: ada", "Cost: 30"]);
    assert_eq!(reply.header("x-ratelimit-limit"), Some("100, 100;w=3600"));
    assert_eq!((reply.header("x-ratelimit-remaining"), reply.header("ratelimit")), (Some("70"), None));
    assert_eq!(envoy.send("GET /cost", &["User: ada", "Cost: 71"]).status, 429);
    assert_eq!(envoy.send("GET /refund", &["User: ada", "Cost: 10"]).status, 200);
    assert_eq!(used("ada"), 20);

    let both = [(); 3].map(|()| envoy.send("GET /both", &["User: bob", "Team: red"]));
    assert_eq!(both.each_ref().map(|reply| reply.status), [200, 200, 429]);
    assert_eq!(both[0].header("x-ratelimit-limit"), Some("2, 100;w=3600, 2;w=86400"));
    assert_eq!(used("bob"), 2);

    assert_eq!([(); 2].map(|()| envoy.send("GET /own", &["User: eve"]).status), [200, 429]);

    // The third answer takes the key past its limit, and must count all the same.
    for tokens in [40, 80, 120] {
        assert_eq!(envoy.send("GET /afterwards", &["User: llm"]).status, 200);
        eventually("the answer's tokens are counted", || used("llm") == tokens);
    }
    assert_eq!(envoy.send("GET /afterwards", &["User: llm"]).status, 429);
}

#[test]
fn envoy_and_a_python_worker_use_up_one_quota_exactly() {
    const WORKER: &str = "
import sys, time, sluicegate
api = sluicegate.Limiter('api', '200/day')
for line in sys.stdin:
    print(sum(time.sleep(0.001) or api.consume('127.0.0.1').allowed for _ in range(int(line))), flush=True)";
    let served = Setup::new(&example("limits.toml").replace("100/minute", "200/day")).serve("");
    let envoy = Gateway::envoy(&served, &example("envoy.yaml"));
    let mut python = served.setup.command(root().join("bindings/python/run").to_str().unwrap());
    let mut python =
        python.args(["-c", WORKER]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut orders, mut answers) =
        (python.stdin.take().unwrap(), BufReader::new(python.stdout.take().unwrap()).lines());

    let mut race = |calls: usize| {
        writeln!(orders, "{}", 4 * calls).unwrap();
        let statuses = thread::scope(|scope| {
            let client = || (0..calls).map(|_| envoy.send("GET /api", &[]).status).collect::<Vec<_>>();
            [(); 4].map(|()| scope.spawn(client)).map(|client| client.join().unwrap()).concat()
        });
        assert!(statuses.iter().all(|status| [200, 429].contains(status)), "{statuses:?}");
        let by_python: usize = answers.next().unwrap().unwrap().parse().unwrap();
        (statuses.iter().filter(|&&status| status == 200).count(), by_python)
    };
    assert_eq!(race(5), (20, 20));
    let (by_envoy, by_python) = race(40);
    assert_eq!(by_envoy + by_python, 160);
    assert_eq!(race(1), (0, 0));
    drop(orders);
    assert!(python.wait().unwrap().success());
}
