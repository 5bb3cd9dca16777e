//! Busy is not failed: queues, contention, and pauses of the client itself.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::time::Duration;

use futures_executor::block_on;
use futures_util::StreamExt;
use futures_util::future::{FutureExt, join_all};
use futures_util::stream::FuturesUnordered;
use sluicegate::{Decision, InFlightLimiter, Limiter, Reason, consume_all};
use sluicegate_servers::{Leg, Proxy, Server, soak};

use super::{DAY, Stores, used};
use crate::child::Child;
use crate::leases::NOW;
use crate::own_servers::WAYS;
use crate::stores::{CLUSTER, memcached_url, open, remote};

/// Puts a round trip of 5 ms before the server.
fn far_away(server: &Server) -> Proxy {
    let proxy = Proxy::start([server.port()], 1);
    proxy.tamper(|leg, _| std::thread::sleep(Duration::from_millis(if leg == Leg::Request { 5 } else { 0 })));
    proxy
}

fn burst(limiter: &Limiter, calls: usize, keys: usize) -> Vec<Decision> {
    let calls =
        (0..calls).map(|call| limiter.consume_async((call % keys).to_string(), 1).map(Result::unwrap));
    block_on(calls.collect::<FuturesUnordered<_>>().collect())
}

#[test]
fn a_burst_that_takes_many_time_outs_gets_the_servers_own_answers() {
    for server in [Server::redis(""), Server::memcached(&[])] {
        let proxy = far_away(&server);
        let [limiter, elsewhere] = Stores::on(&proxy.reroute(&server.url())).limiters("api", "10/hour");
        let spent = (0..1000).map(|key| elsewhere.consume_async(key.to_string(), 10));
        assert!(block_on(join_all(spent)).into_iter().all(|decision| decision.unwrap().allowed()));
        let decisions = burst(&limiter, soak(30_000, 1_000_000), 1000);
        let wrong = decisions.iter().find(|it| it.reason() != Reason::Limited || it.degraded());
        assert!(wrong.is_none(), "{wrong:?}");
    }
}

#[test]
fn a_million_calls_can_be_queued_and_the_next_is_refused_at_once() {
    let redis = Server::redis("");
    let limiter = Limiter::new("api", "1/hour", &remote(&redis.url(), "timeout=5m")).unwrap();
    redis.freeze();
    // The first call holds the sending thread. The others keep their places even though they are dropped.
    let mut first = Box::pin(limiter.consume_async("a", 1));
    assert!((&mut first).now_or_never().is_none());
    let mut calls = (0..1 << 21).map(|_| limiter.consume_async("a", 1).now_or_never()).enumerate();
    let (queued, refusal) = calls.find_map(|(queued, decision)| Some((queued, decision?.unwrap()))).unwrap();
    assert!(((1 << 20) - 1..(1 << 20) + 1000).contains(&queued), "{queued}");
    assert_eq!((refusal.reason(), refusal.allowed()), (Reason::StoreError, false));
}

#[test]
fn a_release_does_not_wait_behind_a_burst() {
    let redis = Server::redis("");
    let proxy = far_away(&redis);
    let stores = Stores::on(&proxy.reroute(&redis.url()));
    let [limiter, _] = stores.limiters("api", "1/hour");
    let lease = InFlightLimiter::new("slots", 1, &stores.own).unwrap().acquire("a", NOW).unwrap();
    let mut calls: Vec<_> = (0..30_000).map(|_| Box::pin(limiter.consume_async("a", 1))).collect();
    calls.iter_mut().for_each(|call| drop(call.now_or_never()));
    block_on(lease.release_async());
    assert!(calls.pop().unwrap().now_or_never().is_none());
}

#[test]
fn a_client_that_is_stopped_in_a_call_does_not_blame_the_server() {
    for consume in WAYS {
        let redis = Server::redis("");
        let proxy = Proxy::start([redis.port()], 1);
        let stores = Stores::on(&proxy.reroute(&redis.url()));
        stores.limiters("api", "100/day")[1].block("banned", DAY).unwrap();
        // The reply is held up until the client has been stopped for four time-outs.
        let ((in_flight, is_in_flight), (mut go_on, may_go_on)) =
            (mpsc::channel(), UnixStream::pair().unwrap());
        proxy.tamper(move |leg, bytes| {
            if leg == Leg::Request
                && bytes.windows(6).any(|part| part == b"banned")
                && in_flight.send(()).is_ok()
            {
                (&may_go_on).read_exact(&mut [0]).unwrap();
            }
        });
        let client = Child::fork(|| {
            let limiter = Limiter::new("api", "100/day", &open(&stores.url)).unwrap();
            (0..100)
                .map(|_| consume(&limiter, "banned").unwrap())
                .filter(|it| it.allowed() || it.degraded())
                .count() as u8
        });
        is_in_flight.recv().unwrap();
        client.stop();
        drop(is_in_flight);
        std::thread::sleep(Duration::from_secs(1));
        client.resume();
        std::thread::sleep(Duration::from_millis(10));
        go_on.write_all(&[0]).unwrap();
        assert_eq!(client.exit_status(), 0);
    }
}

#[test]
fn a_hot_memcached_key_is_exact_for_many_processes_of_many_tasks() {
    let memcached = Server::memcached(&[]);
    let [limiter, witness] = Stores::on(&memcached.url()).limiters("api", "1000000/day");
    let task = || async {
        let mut granted = 0;
        for _ in 0..20 {
            granted += u32::from(limiter.consume_async("hot", 1).await.unwrap().allowed());
        }
        granted
    };
    let process = || u8::from(block_on(join_all((0..50).map(|_| task()))) == [20; 50]);
    assert_eq!([(); 8].map(|()| Child::fork(process)).map(Child::exit_status), [1; 8]);
    sluicegate_servers::eventually("each is counted once", || used(&witness, "hot") == 8000);
}

#[test]
fn callers_who_give_the_same_keys_in_different_orders_are_granted_the_whole_limit() {
    for url in [CLUSTER.url(), memcached_url()] {
        let limiter = Limiter::new("api", "1/day", &remote(&url, "")).unwrap();
        let start = std::sync::Barrier::new(4);
        let caller = |turn: usize| {
            let is_granted = |round: &u32| {
                let mut items = ["a", "b", "c"].map(|key| (&limiter, format!("{key}{round}"), 1));
                items.rotate_left(turn % 3);
                start.wait();
                consume_all(&items).unwrap().allowed()
            };
            (0..soak(300, 2000)).filter(is_granted).count()
        };
        let granted: usize = std::thread::scope(|scope| {
            [0, 1, 2, 3]
                .map(|turn| scope.spawn(move || caller(turn)))
                .map(|it| it.join().unwrap())
                .iter()
                .sum()
        });
        assert_eq!(granted, soak(300, 2000), "{url}");
    }
}
