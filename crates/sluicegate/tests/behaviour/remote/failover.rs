//! Masters that change, and slots that move.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use futures_executor::block_on;
use futures_util::future::join_all;
use sluicegate::{Limiter, consume_all};
use sluicegate_servers::{Cluster, Port, Proxy, Sentinels, Server, eventually};

use super::{QUICK, in_time, limiter, recovery};
use crate::stores::remote;

const LIMIT: u64 = 1_000_000;

/// Consumes on another thread for as long as `event` takes. Gives the calls that the store granted, and all calls.
fn under_load(limiter: &Limiter, key: &str, event: impl FnOnce()) -> (u64, u64) {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let load = scope.spawn(|| {
            let (mut granted, mut calls) = (0, 0);
            while !is_over.load(Relaxed) {
                let consume = || {
                    if calls % 2 == 0 {
                        limiter.consume(key, 1)
                    } else {
                        block_on(limiter.consume_async(key, 1))
                    }
                };
                granted += u64::from(!in_time(consume).unwrap().degraded());
                calls += 1;
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
            (granted, calls)
        });
        let stop = Stop(&is_over);
        event();
        drop(stop);
        load.join().unwrap()
    })
}

fn used(limiter: &Limiter, key: &str) -> u64 {
    LIMIT - recovery(limiter, key)
}

#[test]
fn sentinels_lead_to_the_new_master_when_the_old_one_dies() {
    let mut set = Sentinels::start();
    set.settle();
    let limiter = limiter(&remote(&set.url(), &format!("{QUICK}&on_error=deny")), "1000000/day fixed_window");
    eventually("a call is counted", || limiter.consume("before", 7).unwrap().allowed());
    let before = used(&limiter, "before");
    set.nodes[1].catch_up_with(&set.nodes[0]);

    let (granted, calls) = under_load(&limiter, "a", || {
        set.nodes[0].kill();
        eventually("the replica is the master", || set.agree_on(1));
        recovery(&limiter, "a");
    });
    assert!(granted < calls && used(&limiter, "a") <= calls);
    assert_eq!(used(&limiter, "before"), before);
}

#[test]
fn a_sentinel_that_names_a_dead_master_is_passed_over() {
    let (dead, master) = (Port::reserve(), Server::redis(""));
    let [stale, sound] = [dead.number(), master.port()]
        .map(|port| Server::sentinel(&format!("sentinel monitor main 127.0.0.1 {port} 2")));
    // Hosts are asked in the order of their names.
    let url = format!("redis+sentinel://{},localhost:{}/main", stale.address(), sound.port());
    assert_eq!(recovery(&limiter(&remote(&url, QUICK), "3/hour"), "a"), 3);
}

/// The old master stays up and goes on taking writes, which it will lose.
#[test]
fn a_planned_sentinel_failover_is_followed_too() {
    let set = Sentinels::start();
    set.settle();
    let limiter = limiter(&remote(&set.url(), "on_error=raise"), "1000000/day fixed_window");
    assert!(limiter.consume("a", 1).unwrap().allowed());
    eventually("it begins", || set.sentinels[0].try_query::<()>("SENTINEL FAILOVER main").is_ok());
    eventually("the replica is the master", || set.agree_on(1));
    std::thread::sleep(std::time::Duration::from_secs(2));
    let calls = || set.nodes[1].statistic("cmdstat_set:calls=");
    let before = calls();
    assert!(limiter.consume("a", 1).unwrap().allowed());
    assert_eq!(calls(), before + 1);
}

#[test]
fn a_cluster_serves_the_other_slots_while_a_frozen_master_is_replaced() {
    let mut cluster = Cluster::start();
    cluster.add_replica();
    let key_on = |node| (0..).map(|key| key.to_string()).find(|key| cluster.home_of(key).1 == node).unwrap();
    let (key, elsewhere) = (key_on(0), key_on(1));
    let limiter =
        limiter(&remote(&cluster.url(), &format!("{QUICK}&on_error=deny")), "1000000/day fixed_window");
    eventually("a call is counted", || limiter.consume(&key, 7).unwrap().allowed());
    let before = used(&limiter, &key);
    cluster.nodes[3].catch_up_with(&cluster.nodes[0]);

    let (granted, calls) = under_load(&limiter, &key, || {
        cluster.nodes[0].freeze();
        recovery(&limiter, &elsewhere);
        let successor = format!("{}@", cluster.nodes[3].address());
        let has_heard = |node: &Server| {
            node.query::<String>("CLUSTER NODES")
                .lines()
                .any(|line| line.contains(&successor) && line.contains("0-5460"))
        };
        eventually("the replica is the master", || cluster.nodes[1..].iter().all(has_heard));
        recovery(&limiter, &key);
    });
    assert!(granted < calls && (before..=before + calls).contains(&used(&limiter, &key)));
}

#[test]
fn a_slot_moves_under_load_and_every_call_is_counted_once() {
    let cluster = Cluster::start();
    let store = remote(&cluster.url(), "on_error=raise");
    let named = |name| Limiter::new(name, "1000000/day", &store).unwrap();
    let (limiter, stays, new) = (named("api"), named("stays"), named("new"));
    let (slot, home) = cluster.home_of("a");
    assert!(consume_all(&[(&limiter, "a", 1), (&stays, "a", 1)]).unwrap().allowed());

    let (granted, calls) = under_load(&limiter, "a", || {
        cluster.move_slot(slot, [home, (home + 1) % 3], "api:", || {
            // One batch, of a key that has moved, one that hasn't, and one that is on neither side.
            for _ in 0..10 {
                let batch = [&limiter, &stays, &new].map(|limiter| limiter.consume_async("a", 1));
                assert!(block_on(join_all(batch)).into_iter().all(|decision| decision.unwrap().allowed()));
            }
        });
        assert!(consume_all(&[(&limiter, "a", 1), (&stays, "a", 1)]).unwrap().allowed());
    });
    assert_eq!(granted, calls);
    assert_eq!([&limiter, &stays, &new].map(|limiter| used(limiter, "a")), [calls + 12, 12, 10]);
    assert!(cluster.nodes[home].statistic("errorstat_ASK:count=") > 0);
}

/// Redis 6.2 says `ASK` if any of a command's keys is missing. The proxy makes a later one do the same.
#[test]
fn a_key_that_has_not_moved_yet_does_not_follow_its_batch() {
    const TRY_AGAIN: &[u8] = b"-TRYAGAIN Multiple keys request during rehashing of slot\r\n";
    let cluster = Cluster::start();
    let proxy = Proxy::start(cluster.nodes.iter().map(Server::port), 1);
    let store = remote(&proxy.reroute(&cluster.url()), "on_error=raise");
    let [spent, new] = ["spent", "new"].map(|name| Limiter::new(name, "1/day", &store).unwrap());
    assert!(spent.consume("a", 1).unwrap().allowed());
    let (slot, home) = cluster.home_of("a");
    let target = (home + 1) % 3;
    let ask = format!("-ASK {slot} {}\r\n", cluster.nodes[target].address());
    proxy.tamper(move |_, bytes| {
        while let Some(at) = bytes.windows(TRY_AGAIN.len()).position(|part| part == TRY_AGAIN) {
            bytes.splice(at..at + TRY_AGAIN.len(), ask.bytes());
        }
    });
    cluster.move_slot(slot, [home, target], "new:", || {
        let calls = (0..100).flat_map(|_| [&spent, &new]).map(|limiter| limiter.consume_async("a", 1));
        let allowed: Vec<_> = block_on(join_all(calls)).into_iter().map(|it| it.unwrap().allowed()).collect();
        assert!(allowed.iter().step_by(2).all(|&allowed| !allowed), "the spent key was admitted");
        assert_eq!(allowed.iter().filter(|&&allowed| allowed).count(), 1);
    });
}
