//! Held slots stay held.

use std::time::Duration;

use sluicegate::{InFlightLimiter, Lease, OnError};
use sluicegate_servers::{Server, eventually};

use super::Stores;
use crate::child::Child;
use crate::leases::{BRIEF, LASTING, NOW, granted, is_free, slots};
use crate::own_servers::on_each_server;
use crate::processes::{hammer, stop_holding};
use crate::stores::Fresh;

/// All that ten tries get.
fn take_all(limiter: &InFlightLimiter) -> Vec<Lease> {
    (0..10).map(|_| limiter.acquire("a", NOW).unwrap()).filter(Lease::allowed).collect()
}

fn held(stores: &Stores) -> u64 {
    let entry = sluicegate::operator::entry(&stores.witness, "downloads", b"a", true).unwrap();
    entry.counts.iter().map(|count| count.used).sum()
}

#[test]
fn a_freeze_frees_no_slot_here_or_elsewhere_however_long_it_lasts() {
    on_each_server(|server| {
        let stores = Stores::on(&server.url());
        let (limiter, elsewhere) = (slots(&stores.own, 5, BRIEF), slots(&stores.witness, 5, LASTING));
        let _others = [(); 2].map(|()| granted(&elsewhere, "a"));
        let mut own = take_all(&limiter);
        assert_eq!(own.len(), 3);
        server.freeze();
        assert!(!limiter.acquire("a", BRIEF * 2).unwrap().allowed());
        assert_eq!(Child::fork(|| take_all(&limiter).len() as u8).exit_status(), 0);

        own.truncate(1);
        own.extend(take_all(&limiter));
        assert_eq!(own.len(), 3, "slots that are released in the freeze can be taken again");
        own.pop();
        server.resume();
        eventually("the store has the leases that are held, and no other", || held(&stores) == 4);
        drop(own);
        eventually("they are released", || held(&stores) == 2);
    });
}

#[test]
fn a_server_that_restarts_empty_grants_no_slot_that_this_machine_holds() {
    on_each_server(|mut server| {
        let stores = Stores::on(&server.url());
        for policy in [OnError::Local, OnError::Deny] {
            let limiter = slots(&stores.own, 5, LASTING).with_on_error(policy);
            let own = take_all(&limiter);
            assert_eq!(own.len(), 5);
            server.kill();
            server.start();
            assert_eq!(take_all(&limiter).len(), 0);
            eventually("the store has five", || held(&stores) == 5);
            drop(own);
            eventually("they are released", || held(&stores) == 0);
        }
    });
}

#[test]
fn an_idle_holder_gives_a_restarted_server_its_leases_long_before_their_renewal() {
    on_each_server(|mut server| {
        let stores = Stores::on(&server.url());
        let _own = take_all(&slots(&stores.own, 5, LASTING));
        server.kill();
        server.start();
        eventually("the store has five", || held(&stores) == 5);
    });
}

#[test]
fn a_full_redis_grants_only_the_slots_that_are_free() {
    let redis = Server::redis("");
    let stores = Stores::on(&redis.url());
    let _others = [(); 3].map(|()| granted(&slots(&stores.witness, 5, LASTING), "a"));
    redis.query::<()>("CONFIG SET maxmemory 1");
    let own = take_all(&slots(&stores.own, 5, LASTING));
    assert_eq!(own.len(), 2);
    redis.query::<()>("CONFIG SET maxmemory 0");
    eventually("the store has five", || held(&stores) == 5);
}

#[test]
fn a_process_that_is_stopped_with_a_lock_frees_no_slot() {
    let shared = Fresh::shared("size=64KB&on_error=raise&timeout=20ms");
    let busy = sluicegate::Limiter::new("api", "1000000000000/day", &shared.store).unwrap();
    let limiter = slots(&shared.store, 5, Duration::from_secs(60)).with_on_error(OnError::Local);
    let mut own = Vec::from([(); 3].map(|()| granted(&limiter, "a")));
    let holder = Child::fork(|| hammer(&busy));
    stop_holding(&holder, &busy);
    own.pop();
    own.extend(take_all(&limiter));
    assert_eq!(own.len(), 5);
    drop(holder);
    assert!(!is_free(&limiter, "a"));
    own.pop();
    assert_eq!(take_all(&limiter).len(), 1);
}
