//! Leases while a server fails.

use std::time::Duration;

use futures_executor::block_on;
use futures_util::future::join_all;
use sluicegate::{ErrorKind, InFlightLimiter, Lease, OnError, Reason};
use sluicegate_servers::{Port, Server, eventually};

use super::{QUICK, in_time};
use crate::leases::{LASTING, NOW, granted, is_free, slots};
use crate::logging::lines_about;
use crate::own_servers::on_each_server;
use crate::stores::remote;

/// A limiter whose connection is made, so that a slow machine can't time its next call out.
fn connected(server: &Server, lease: Duration) -> InFlightLimiter {
    let limiter = slots(&remote(&server.url(), &format!("{QUICK}&on_error=deny")), 1, lease);
    eventually("the store answers", || is_free(&limiter, "probe"));
    limiter
}

fn held(limiter: &InFlightLimiter, key: &str) -> Lease {
    Some(limiter.acquire(key, Duration::from_secs(30)).unwrap()).filter(Lease::allowed).unwrap()
}

#[test]
fn a_dead_server_leaves_it_to_the_policy() {
    on_each_server(|mut server| {
        let limiter = slots(&remote(&server.url(), "timeout=5s"), 4, LASTING);
        let (before, raising) =
            (granted(&limiter, "a"), granted(&limiter.clone().with_on_error(OnError::Raise), "a"));
        server.kill();
        let by = |policy| limiter.clone().with_on_error(policy).acquire("a", NOW);
        let fields =
            |lease: &Lease| (lease.reason(), lease.remaining(), lease.degraded(), lease.renew().unwrap());
        assert_eq!(by(OnError::Raise).unwrap_err().kind(), ErrorKind::Store);
        assert_eq!(fields(&by(OnError::Allow).unwrap()), (Reason::Ok, 0, true, true));
        assert_eq!(fields(&by(OnError::Deny).unwrap()), (Reason::StoreError, 0, true, false));
        let local = [(); 3].map(|()| by(OnError::Local).unwrap());
        assert_eq!(
            local.each_ref().map(fields),
            [(Reason::Ok, 1, true, true), (Reason::Ok, 0, true, true), (Reason::Limited, 0, true, false)]
        );
        local[0].release();
        assert!(by(OnError::Local).unwrap().allowed());
        assert!(before.renew().unwrap() && raising.renew().is_err());
        assert_eq!(limiter.store().stats().degraded, 6);

        server.start();
        eventually("the store is used again", || !limiter.acquire("probe", NOW).unwrap().degraded());
        assert!([&before, &raising, &local[1]].iter().all(|lease| lease.renew().unwrap()));
        let last = limiter.acquire("a", NOW).unwrap();
        assert_eq!((last.reason(), last.remaining(), last.degraded()), (Reason::Ok, 0, false));
        assert_eq!(lines_about(&format!("{} ", server.url())).len(), 2);
    });
}

#[test]
fn renewing_in_an_outage_under_deny_says_whether_the_last_renewal_holds() {
    on_each_server(|mut server| {
        let store = remote(&server.url(), "clock=manual&on_error=deny");
        let lease = granted(&slots(&store, 1, LASTING), "a");
        server.kill();
        store.advance(LASTING - Duration::from_micros(1)).unwrap();
        assert!(lease.renew().unwrap());
        store.advance(Duration::from_micros(1)).unwrap();
        assert!(!lease.renew().unwrap());
    });
}

#[test]
fn a_wait_tries_a_failed_store_each_second() {
    let nobody = Port::reserve();
    let store = remote(&format!("redis://127.0.0.1:{}", nobody.number()), "clock=manual&on_error=deny");
    let lease = slots(&store, 1, LASTING).acquire("a", Duration::from_millis(3500)).unwrap();
    assert_eq!((lease.reason(), store.stats().degraded), (Reason::StoreError, 4));
}

#[test]
fn a_release_that_fails_is_made_when_the_server_is_back() {
    on_each_server(|server| {
        let limiter = connected(&server, LASTING);
        let lease = held(&limiter, "a");
        server.freeze();
        // With the breaker open, the release itself is never sent.
        (0..3).for_each(|_| assert!(!is_free(&limiter, "probe")));
        in_time(|| lease.release());
        server.resume();
        eventually("the slot is free", || is_free(&limiter, "a"));
    });
}

#[test]
fn a_slot_that_was_granted_too_late_is_given_back() {
    let redis = Server::redis("");
    let (limiter, nobody) = (connected(&redis, LASTING), Port::reserve());
    // Requests that were never sent leave nothing to give back, however many there are.
    let absent =
        slots(&remote(&format!("redis://127.0.0.1:{}", nobody.number()), "on_error=deny"), 1, LASTING);
    assert!((0..20_000).all(|_| !is_free(&absent, "a")));
    redis.freeze();
    assert_eq!(in_time(|| limiter.acquire("a", NOW)).unwrap().reason(), Reason::StoreError);
    redis.resume();
    eventually("the slot is free", || is_free(&limiter, "a"));
}

#[test]
fn a_lease_outlives_an_outage_that_takes_a_renewal() {
    const LEASE: Duration = Duration::from_secs(6);
    on_each_server(|server| {
        let limiter = connected(&server, LEASE);
        let lease = held(&limiter, "a");
        server.freeze();
        std::thread::sleep(LEASE * 2 / 5);
        server.resume();
        assert!(!limiter.acquire("a", LEASE).unwrap().allowed());
        eventually("it is still live", || lease.renew().unwrap());
    });
}

#[test]
fn a_full_redis_grants_nothing_and_still_releases() {
    let redis = Server::redis("");
    let limiter = slots(&remote(&redis.url(), "on_error=raise"), 2, LASTING);
    let leases = [granted(&limiter, "a"), granted(&limiter, "a")];
    redis.query::<()>("CONFIG SET maxmemory 1");
    assert!(limiter.acquire("b", NOW).unwrap_err().to_string().contains("OOM"));
    assert_eq!(limiter.acquire("a", NOW).unwrap().reason(), Reason::Limited);
    drop(leases);
    assert_eq!(redis.query::<u64>("DBSIZE"), 0);
}

#[test]
fn a_crowd_of_waiters_asks_no_more_often_than_a_few() {
    let redis = Server::redis("");
    let limiter = slots(&remote(&redis.url(), ""), 1, LASTING);
    let _held = granted(&limiter, "a");
    let waits = (0..2000).map(|_| limiter.acquire_async("a", Duration::from_secs(2)));
    assert!(
        block_on(join_all(waits)).iter().all(|lease| lease.as_ref().unwrap().reason() == Reason::Limited)
    );
    // Each asks at its start and its end, and about twice between. Alone, it would ask 60 times.
    assert!(redis.statistic("cmdstat_evalsha:calls=") < 2000 * 6);
}
