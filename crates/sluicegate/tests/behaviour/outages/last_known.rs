//! An outage starts from what the machine last knew, and a refusal stays a refusal.

use std::time::{Duration, Instant};

use sluicegate::{Limiter, OnError, Reason, consume_all};
use sluicegate_servers::{Cluster, Server, eventually};

use super::{ALGORITHMS, DAY, Stores, admitted, used};
use crate::child::Child;
use crate::own_servers::{WAYS, on_each_server_each_way};
use crate::processes::{hammer, stop_holding};
use crate::stores::{Fresh, open};

#[test]
fn blocks_hold_and_a_key_gets_what_it_had_left() {
    on_each_server_each_way(|server, consume| {
        let stores = Stores::on(&server.url());
        let limiters = ALGORITHMS.map(|rules| stores.limiters(rules, rules));
        for [limiter, elsewhere] in &limiters {
            elsewhere.block("blocked", DAY).unwrap();
            assert!(
                [("spent", 100), ("half", 49)]
                    .iter()
                    .all(|&(key, cost)| elsewhere.consume(key, cost).unwrap().allowed())
            );
            assert_eq!(
                ["blocked", "spent", "half"].map(|key| consume(limiter, key).unwrap().allowed()),
                [false, false, true]
            );
        }
        server.freeze();
        for [limiter, _] in &limiters {
            assert_eq!(
                ["blocked", "spent", "half", "new"].map(|key| admitted(limiter, key, consume)),
                [0, 0, 50, 100]
            );
        }
    });
}

#[test]
fn a_process_that_starts_in_an_outage_knows_what_the_others_did() {
    on_each_server_each_way(|mut server, consume| {
        let stores = Stores::on(&server.url());
        let process = |calls: &dyn Fn(&Limiter) -> usize| {
            let url = format!("{}&timeout=5s", stores.url);
            Child::fork(|| calls(&Limiter::new("api", "100/day", &open(&url)).unwrap()) as u8).exit_status()
        };
        process(&|limiter| {
            limiter.block("blocked", DAY).map(|()| limiter.consume("a", 70)).map(|_| 0).unwrap()
        });
        server.kill();
        assert_eq!(
            ["blocked", "a", "a"].map(|key| process(&|limiter| admitted(limiter, key, consume))),
            [0, 30, 0]
        );
    });
}

#[test]
fn a_pardon_is_remembered_too() {
    on_each_server_each_way(|mut server, consume| {
        let [limiter, _] = Stores::on(&server.url()).limiters("api", "100/day");
        for key in ["reset", "lifted"] {
            assert!(limiter.consume(key, 60).unwrap().allowed() && limiter.block(key, DAY).is_ok());
        }
        limiter.reset("reset").and_then(|()| limiter.block("lifted", Duration::ZERO)).unwrap();
        server.kill();
        assert_eq!(["reset", "lifted"].map(|key| admitted(&limiter, key, consume)), [100, 40]);
    });
}

#[test]
fn a_full_redis_grants_what_is_left_of_a_key_that_this_machine_has_never_seen() {
    for consume in WAYS {
        let redis = Server::redis("");
        let stores = Stores::on(&redis.url());
        let limiters = ALGORITHMS.map(|rules| stores.limiters(rules, rules));
        assert!(limiters.iter().all(|[_, elsewhere]| elsewhere.consume("a", 99).unwrap().allowed()));
        redis.query::<()>("CONFIG SET maxmemory 1");
        assert_eq!(limiters.each_ref().map(|[limiter, _]| admitted(limiter, "a", consume)), [1; 6]);
        redis.query::<()>("CONFIG SET maxmemory 0");
        eventually("it is counted", || limiters.iter().all(|[_, witness]| used(witness, "a") == 100));
    }
}

#[test]
fn a_refusal_whose_block_cannot_be_written_stays_a_refusal_under_every_policy() {
    let redis = Server::redis("");
    let [limiter, elsewhere] = Stores::on(&redis.url()).limiters("login", "1/day block=1d");
    assert!(elsewhere.consume("a", 1).unwrap().allowed());
    redis.query::<()>("CONFIG SET maxmemory 1");
    for policy in [OnError::Allow, OnError::Deny, OnError::Raise, OnError::Local] {
        assert_eq!(limiter.clone().with_on_error(policy).consume("a", 1).unwrap().reason(), Reason::Blocked);
    }
    redis.query::<()>("CONFIG SET maxmemory 0");
    eventually("the block is laid", || elsewhere.keys(true).count() == 1);
}

#[test]
fn a_ban_on_a_live_master_refuses_a_call_whose_other_master_is_dead_or_frozen() {
    let mut cluster = Cluster::start();
    let stores = Stores::on(&cluster.url());
    let [limiter, elsewhere] = stores.limiters("api", "100/day");
    let running = &cluster;
    let keys_on =
        |node| (0..).map(|key: u32| key.to_string()).filter(move |key| running.home_of(key).1 == node);
    let (dead, frozen) = (keys_on(0).next().unwrap(), keys_on(1).next().unwrap());
    let live: Vec<_> = keys_on(2).take(9).collect();
    live[..8].iter().for_each(|key| elsewhere.block(key, DAY).unwrap());
    cluster.nodes[0].kill();
    cluster.nodes[1].freeze();

    let mut banned = live.iter();
    for policy in [OnError::Local, OnError::Allow, OnError::Deny, OnError::Raise] {
        let limiter = limiter.clone().with_on_error(policy);
        for lost in [&frozen, &dead] {
            let mut items = [(&limiter, lost, 1), (&limiter, banned.next().unwrap(), 1)];
            for _ in 0..2 {
                assert_eq!(consume_all(&items).unwrap().reason(), Reason::Blocked, "{policy}");
                items.reverse();
            }
        }
    }
    let items = [(&limiter, &dead, 1), (&limiter, &live[8], 1)];
    assert_eq!((0..150).filter(|_| consume_all(&items).unwrap().allowed()).count(), 100);
    eventually("the live master has counted them", || used(&elsewhere, &live[8]) == 100);
}

#[test]
fn frozen_servers_delay_a_call_in_parts_by_little_more_than_one_time_out() {
    let servers = [(); 4].map(|()| Server::memcached(&[]));
    let url = format!("memcached://{}", servers.each_ref().map(Server::address).join(","));
    let store = open(&format!("{}&timeout=2s", Stores::on(&url).url));
    let limiter = Limiter::new("api", "100/day", &store).unwrap();
    servers.iter().for_each(Server::freeze);
    let (items, start) = (Vec::from_iter((0..16).map(|key| (&limiter, key.to_string(), 1))), Instant::now());
    assert!(consume_all(&items).unwrap().degraded());
    assert!(start.elapsed() < Duration::from_millis(3900), "{:?}", start.elapsed());
}

#[test]
fn a_process_that_is_stopped_with_a_lock_lifts_no_limit() {
    let shared = Fresh::shared("size=64KB&on_error=raise&timeout=20ms");
    let strict = |rules| Limiter::new("api", rules, &shared.store).unwrap();
    let (busy, limiter) = (strict("1000000000000/day"), strict("100/hour").with_on_error(OnError::Local));
    limiter.block("banned", DAY).unwrap();
    assert!(limiter.consume("half", 50).unwrap().allowed());
    let holder = Child::fork(|| hammer(&busy));
    stop_holding(&holder, &busy);

    for (key, left) in [("banned", 0), ("half", 50), ("new", 100)] {
        let others = [(); 4].map(|()| Child::fork(|| admitted(&limiter, key, WAYS[0]) as u8));
        assert_eq!(others.map(|other| u32::from(other.exit_status())).iter().sum::<u32>(), left, "{key}");
    }
    assert!(limiter.clone().with_on_error(OnError::Allow).consume("banned", 1).is_ok_and(|it| !it.allowed()));
    drop(holder);
    // This process has seen no failure on these keys, and those that did are gone.
    assert_eq!(["half", "new"].map(|key| admitted(&limiter, key, WAYS[0])), [0, 0]);
    assert_eq!(["half", "new"].map(|key| used(&limiter, key)), [100, 100]);
}
