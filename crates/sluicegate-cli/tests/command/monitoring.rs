//! `metrics`, and the alerts and the dashboard of `examples/monitoring`, with a real Prometheus.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use serde_json::Value;
use sluicegate_servers::{Port, Server, eventually};

use crate::process::{PROGRAM, Place, Ran};

fn example(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/monitoring").join(file)
}

fn succeeds(command: &mut Command) -> String {
    Ran::from(command.output().unwrap()).ending(0)
}

/// An empty list while Prometheus is starting.
fn query(prometheus: &Server, expression: &str) -> Vec<Value> {
    let (url, query) = (format!("{}/api/v1/query", prometheus.url()), format!("query={expression}"));
    let reply =
        succeeds(Command::new("curl").args(["-s", "--noproxy", "*", &url, "--data-urlencode", &query]));
    let Ok(reply) = serde_json::from_str::<Value>(&reply) else { return Vec::new() };
    reply["data"]["result"].as_array().unwrap_or_else(|| panic!("{expression}: {reply}")).clone()
}

/// With the example's files, but for their addresses and their patience. A scrape that outlasts the interval is dropped, so
/// that must be long enough for a busy machine.
fn start_prometheus(place: &Place, exporter: &Server) -> Server {
    let read = |file| fs::read_to_string(example(file)).unwrap();
    let settings = read("prometheus.yml").replace("15s", "2s").replace("127.0.0.1:9464", &exporter.address());
    let rules = Vec::from_iter(
        read("alerts.yml").lines().filter(|line| !line.trim().starts_with("for:")).map(str::to_owned),
    );
    fs::write(place.folder.path().join("prometheus.yml"), settings).unwrap();
    fs::write(place.folder.path().join("alerts.yml"), rules.join("\n")).unwrap();
    let port = Port::reserve();
    let address = format!("--web.listen-address=127.0.0.1:{}", port.number());
    let settings = format!("--config.file={}/prometheus.yml", place.folder.path().display());
    Server::http(port, &["prometheus", &address, &settings, "--storage.tsdb.path=data"])
}

fn start_exporter(place: &Place) -> Server {
    let (port, file) =
        (Port::reserve(), format!("SLUICEGATE_METRICS={}/metrics", place.folder.path().display()));
    let number = port.number().to_string();
    Server::http(port, &["env", &file, PROGRAM, "metrics", "--listen", &number, "--store", &place.url])
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn one_scrape_covers_four_workers_and_both_alerts_fire() {
    let mut redis = Server::redis("maxmemory 64mb");
    let place =
        Place::at(&format!("{}?timeout=30s&on_error=local&prefix={}:", redis.url(), fastrand::u64(..)));
    let exporter = start_exporter(&place);
    let (prometheus, is_over) = (start_prometheus(&place, &exporter), AtomicBool::new(false));
    let fires = |alert: &str| {
        !query(&prometheus, &format!("ALERTS{{alertname='{alert}',alertstate='firing'}}")).is_empty()
    };
    let work = || {
        let call = || {
            place.run("run api acme 10/hour --in-flight 4 -- true");
            thread::sleep(Duration::from_millis(50));
        };
        std::iter::repeat_with(call).take_while(|()| !is_over.load(Relaxed)).count() + 1
    };
    let calls: usize = thread::scope(|scope| {
        let (workers, end) = ([(); 4].map(|()| scope.spawn(work)), SetOnDrop(&is_over));
        eventually("refusals raise an alert", || fires("SluicegateRefusingManyCalls"));
        assert!(!fires("SluicegateStoreFailing"));
        let dashboard: Value =
            serde_json::from_reader(File::open(example("dashboard.json")).unwrap()).unwrap();
        for target in dashboard["panels"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|panel| panel["targets"].as_array().unwrap())
        {
            let expression =
                target["expr"].as_str().unwrap().replace("$__rate_interval", "1m").replace("$limiter", ".*");
            let is_of_a_trial = expression.contains(r#"shadow="true""#);
            eventually(&expression, || query(&prometheus, &expression).is_empty() == is_of_a_trial);
        }
        redis.kill();
        eventually("the outage raises an alert", || fires("SluicegateStoreFailing"));
        drop(end);
        workers.map(|worker| worker.join().unwrap()).iter().sum()
    });
    let total =
        || query(&prometheus, "sum(sluicegate_decisions_total{kind='in_flight'})")[0]["value"][1].clone();
    eventually("every call is counted", || total().as_str() == Some(&calls.to_string()));

    let text = place.folder.path().join("text");
    fs::write(&text, place.run("metrics").ending(0)).unwrap();
    succeeds(Command::new("promtool").args(["check", "metrics"]).stdin(File::open(text).unwrap()));
    succeeds(Command::new("promtool").args(["check", "config"]).arg(example("prometheus.yml")));
}

#[test]
fn with_no_metrics_it_says_where_it_looked_and_makes_no_file() {
    let place = Place::shared("1MB");
    fs::write(place.folder.path().join("sluicegate-33-metrics"), "").unwrap();
    place.run("metrics").fails_with("sluicegate-33-metrics\" is that of user");
    place.run("metrics --listen 70000").fails_with("write a port such as 9464");
    assert!(!place.has_file("metrics"));
    place.run("consume api a 1/hour").ending(0);
    assert_eq!(place.run("metrics --json").json(0)[0]["samples"][0]["value"], 1.0);
}
