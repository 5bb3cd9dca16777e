//! How an override reaches other processes, and what it outlasts. Stores that differ in an option stand for processes.

use std::thread;
use std::time::{Duration, Instant};

use futures_executor::block_on;
use futures_util::future::join_all;
use sluicegate::{Limiter, NewOverride, Reason, Target, operator};
use sluicegate_servers::{Server, eventually};

use super::{api, limit_of, set};
use crate::logging;
use crate::own_servers::on_each_server;
use crate::stores::{Fresh, new_prefix, open, remote_urls};

const SECOND: Duration = Duration::from_secs(1);

/// One that shares not even the local copy.
fn on_another_machine(url: &str) -> Limiter {
    api(&operator::open_without_copy(&format!("{url}&timeout=30s")).unwrap())
}

#[test]
fn on_a_shared_file_every_process_obeys_at_once() {
    let fresh = Fresh::shared("");
    let (own, other) =
        (api(&fresh.store), api(&open(&format!("shared://{}?timeout=9s", fresh.path().display()))));
    for limit in 11..20 {
        set(&own, "a", &format!("{limit}/hour"));
        assert_eq!(other.consume("a", 1).unwrap().limit(), limit);
    }
    std::fs::remove_file(fresh.path()).unwrap();
    eventually("a named file's overrides go with it", || other.consume("a", 1).unwrap().limit() == 10);
}

#[test]
fn on_a_server_a_new_process_obeys_from_its_first_call_and_an_idle_one_within_a_second() {
    thread::scope(|scope| {
        for url in remote_urls().map(|url| format!("{url}?prefix={}", new_prefix())) {
            scope.spawn(move || {
                let (operator, idle) = (on_another_machine(&url), api(&open(&format!("{url}&timeout=31s"))));
                assert_eq!(limit_of(&idle, "a"), 10);
                set(&operator, "a", "3/hour");
                let (changed_at, new) = (Instant::now(), api(&open(&format!("{url}&timeout=32s"))));
                let first_calls = block_on(join_all((0..500).map(|_| new.consume_async("a", 1))));
                assert_eq!(first_calls.into_iter().filter(|it| it.as_ref().unwrap().allowed()).count(), 3);
                thread::sleep(SECOND.saturating_sub(changed_at.elapsed()));
                assert_eq!(limit_of(&idle, "a"), 3);
            });
        }
    });
}

#[test]
fn a_machines_busy_processes_together_read_the_index_twice_a_second() {
    let redis = Server::redis("");
    let url = format!("{}?prefix={}", redis.url(), new_prefix());
    let many = Vec::from_iter((0..2000).map(|key| NewOverride::new(Target::key(key.to_string()), "3/hour")));
    operator::set_overrides(on_another_machine(&url).store(), "api", &many).unwrap();
    let processes = Vec::from_iter((30..38).map(|seconds| api(&open(&format!("{url}&timeout={seconds}s")))));
    assert!(processes.iter().all(|api| limit_of(api, "7") == 3));

    let (before, start, mut calls) = (redis.statistic("cmdstat_time:calls="), Instant::now(), 0);
    while start.elapsed() < 2 * SECOND {
        calls += processes.iter().filter(|api| limit_of(api, "7") == 3).count() as u64;
    }
    let extra = redis.statistic("cmdstat_time:calls=") - before - calls;
    assert!((1..=2 * start.elapsed().as_secs() + 3).contains(&extra), "{extra} beside {calls} calls");
}

#[test]
fn overrides_hold_through_an_outage_even_in_a_process_that_starts_during_it() {
    on_each_server(|server| {
        let url = format!("{}?prefix={}", server.url(), new_prefix());
        let operator = on_another_machine(&url);
        set(&operator, "acme", "3/hour");
        set(&operator, "free", "unlimited");
        let running = api(&open(&url));
        eventually("the store answers", || {
            running.peek("acme", 1).is_ok_and(|it| !it.degraded() && it.limit() == 3)
        });
        server.freeze();
        thread::sleep(SECOND);
        let denying = api(&open(&format!("{url}&on_error=deny")));
        for api in [&running, &api(&open(&format!("{url}&timeout=240ms")))] {
            let decision = api.consume("acme", 1).unwrap();
            assert_eq!((decision.degraded(), decision.limit()), (true, 3));
        }
        assert_eq!(
            ["acme", "free"].map(|key| denying.consume(key, 1).unwrap().reason()),
            [Reason::StoreError, Reason::Ok]
        );
        assert!(running.set_override(NewOverride::new(Target::All, "1/s")).is_err());
        server.resume();
    });
}

#[test]
fn a_failed_store_never_refuses_unlimited_but_a_known_block_holds() {
    on_each_server(|mut server| {
        let url = format!("{}?prefix={}&timeout=5s", server.url(), new_prefix());
        let free =
            |policy| Limiter::new("api", "unlimited", &open(&format!("{url}&on_error={policy}"))).unwrap();
        free("local").block("banned", 3600 * SECOND).unwrap();
        server.kill();
        for policy in ["local", "allow", "deny", "raise"] {
            let decision = free(policy).consume("a", 5).unwrap();
            assert_eq!(
                (decision.allowed(), decision.degraded(), decision.cost()),
                (true, true, 5),
                "{policy}"
            );
        }
        assert_eq!(free("local").consume("banned", 1).unwrap().reason(), Reason::Blocked);
    });
}

#[test]
fn a_writer_that_died_between_its_two_steps_loses_nobody_elses_change() {
    let (redis, prefix) = (Server::redis(""), new_prefix());
    let url = format!("{}?prefix={prefix}", redis.url());
    let operator = on_another_machine(&url);
    set(&operator, "a", "3/hour");
    let page = redis.query::<Vec<String>>(&format!("KEYS {prefix}overrides:{{[0-9]*")).remove(0);
    redis.query::<()>(&format!("COPY {page} before"));
    set(&operator, "a", "4/hour");
    redis.query::<()>(&format!("RENAME before {page}"));

    let other = api(&open(&format!("{url}&timeout=31s")));
    let listed = || {
        Vec::from_iter(
            on_another_machine(&format!("{url}&on_error=raise"))
                .overrides()
                .unwrap()
                .into_iter()
                .map(|it| it.limit),
        )
    };
    assert_eq!((listed(), limit_of(&other, "a")), (vec!["3/hour".to_owned()], 3));
    set(&other, "a", "5/hour");
    assert_eq!(listed(), ["5/hour"]);
    assert_eq!(redis.query::<i64>(&format!("TTL {page}")), -1);
}

#[test]
fn a_damaged_page_is_logged_and_stops_no_decision() {
    let (redis, prefix) = (Server::redis(""), new_prefix());
    let url = format!("{}?prefix={prefix}", redis.url());
    let operator = on_another_machine(&url);
    ["a", "b"].into_iter().for_each(|key| set(&operator, key, "3/hour"));
    let page = redis.query::<Vec<String>>(&format!("KEYS {prefix}overrides:{{[0-9]*")).remove(0);
    redis.query::<()>(&format!("SET {page} rubbish"));

    let other = api(&open(&format!("{url}&timeout=31s")));
    assert_eq!(limit_of(&other, "a") + limit_of(&other, "b"), 13);
    assert_eq!(
        logging::lines_about(&format!("some overrides in {} can't be read", other.store().url())).len(),
        1
    );
    assert!(other.overrides().unwrap_err().to_string().contains("delete the keys that end in :document"));
}

#[test]
fn a_server_that_has_gone_back_to_a_snapshot_is_logged() {
    let redis = Server::redis("");
    let api = on_another_machine(&format!("{}?prefix={}", redis.url(), new_prefix()));
    set(&api, "a", "3/hour");
    let keys = redis.query::<Vec<String>>("KEYS *:document");
    keys.iter().for_each(|key| redis.query::<()>(&format!("COPY {key} {key} DB 1")));
    set(&api, "a", "4/hour");
    redis.query::<()>("SWAPDB 0 1");
    eventually("the earlier override is back", || limit_of(&api, "a") == 3);
    assert_eq!(logging::lines_about(&format!("{} has lost its data", api.store().url())).len(), 1);
}

#[test]
fn a_server_that_has_lost_its_overrides_is_logged() {
    let redis = Server::redis("");
    let api = on_another_machine(&format!("{}?prefix={}", redis.url(), new_prefix()));
    set(&api, "a", "3/hour");
    redis.query::<()>("FLUSHALL");
    eventually("the override has gone", || limit_of(&api, "a") == 10);
    assert_eq!(logging::lines_about(&format!("{} has lost its data", api.store().url())).len(), 1);
}
