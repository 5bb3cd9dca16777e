//! The last release and this one, at work on one store at once. `make soak-upgrade` builds both, and runs this.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use sluicegate::{Limiter, Store, operator};
use sluicegate_servers::Server;
use tempfile::TempDir;

const LOG: &str = "1000000000/day";
const WINDOW: &str = "1000000000/day fixed_window";
const OLD_WORKERS: u64 = 3;

struct Worker(Child, Lines<BufReader<ChildStdout>>);

impl Worker {
    /// Returns once it has called for every key.
    fn start(program: &str, url: &str, name: &str, rules: &str) -> Self {
        let mut command = Command::new(std::env::var(program).expect(program));
        let mut child = command
            .args([url, name, rules])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        lines.next().unwrap().unwrap();
        Self(child, lines)
    }

    /// What each key was granted, and the errors.
    fn finish(mut self) -> (Vec<u64>, Vec<String>) {
        drop(self.0.stdin.take());
        let mut lines = self.1.map(Result::unwrap);
        let granted = lines.next().unwrap().split(' ').map(|count| count.parse().unwrap()).collect();
        let errors = lines.collect();
        assert!(self.0.wait().unwrap().success());
        (granted, errors)
    }
}

/// Gives the old workers' errors, and by how many calls the store is ahead of what all were granted.
fn upgrade(url: &str, name: &str, rules: &str) -> (Vec<String>, u64) {
    let start = |program| Worker::start(program, url, name, rules);
    let mut old: Vec<_> = (0..OLD_WORKERS).map(|_| start("RELEASED_WORKER")).collect();
    let new = [(); 2].map(|()| start("NEW_WORKER"));
    old.push(start("RELEASED_WORKER"));
    std::thread::sleep(Duration::from_millis(500));
    let old: Vec<_> = old.into_iter().map(Worker::finish).collect();
    let new = new.map(Worker::finish);
    assert!(new.iter().all(|(_, errors)| errors.is_empty()), "{new:?}");

    let limiter = Limiter::new(name, rules, &Store::open(url).unwrap()).unwrap();
    let ahead = |key: usize| {
        assert!(old[0].0[key] > 0 && new[0].0[key] > 0);
        let granted: u64 = old.iter().chain(&new).map(|(granted, _)| granted[key]).sum();
        limiter.usage(key.to_string()).unwrap()[0].used.checked_sub(granted).expect("no count is lost")
    };
    let ahead = (0..new[0].0.len()).map(ahead).sum();
    (old.into_iter().flat_map(|(_, errors)| errors).collect(), ahead)
}

fn assert_all_name_the_version(errors: &[String]) {
    assert!(errors.len() as u64 > OLD_WORKERS, "{errors:?}");
    assert!(errors.iter().all(|error| error.contains("has format version 2")), "{errors:?}");
}

#[test]
fn a_shared_file_is_upgraded_under_old_processes_which_then_say_why_they_fail() {
    for rules in [LOG, WINDOW].repeat(10) {
        let folder = TempDir::new().unwrap();
        let url = format!("shared://{}/limits?on_error=raise&timeout=30s", folder.path().display());
        let (errors, ahead) = upgrade(&url, "api", rules);
        assert_all_name_the_version(&errors);
        // A call that was under way at that instant is counted, though the old process takes it to have failed.
        assert!(ahead <= OLD_WORKERS, "{ahead}");
        operator::audit(&Store::open(&url).unwrap()).unwrap();
    }
}

#[test]
fn the_command_does_not_take_a_file_from_old_processes() {
    let folder = TempDir::new().unwrap();
    let url = format!("shared://{}/limits?on_error=raise&timeout=30s", folder.path().display());
    let old = Worker::start("RELEASED_WORKER", &url, "api", LOG);
    let error = operator::open_existing(&url).unwrap_err();
    assert!(error.to_string().contains("upgrade the application first"), "{error}");
    assert_eq!(old.finish().1, [""; 0]);
    assert_eq!(operator::open_existing(&url).unwrap().stats().records, Some(50));
}

#[test]
fn in_servers_old_processes_share_windows_and_refuse_packed_logs_by_name() {
    for server in [Server::redis(""), Server::memcached(&[])] {
        let url = format!("{}?on_error=raise&timeout=30s", server.url());
        for round in 0..5 {
            assert_eq!(upgrade(&url, &format!("window{round}"), WINDOW), (Vec::new(), 0));
            let (errors, ahead) = upgrade(&url, &format!("log{round}"), LOG);
            assert_all_name_the_version(&errors);
            assert_eq!(ahead, 0);
        }
    }
}
