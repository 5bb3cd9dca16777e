//! Waiters in several processes.

use std::time::{Duration, Instant};

use futures_executor::block_on;
use futures_util::future::join_all;
use sluicegate::{InFlightLimiter, Limiter, MAX_WAIT, Store};
use sluicegate_servers::eventually;

use super::{LONG, MILLISECOND, SECOND};
use crate::child::Child;
use crate::stores::{Fresh, on_all_real_clocks};

fn on_each_shared_store(test: impl Fn(&Store) + Sync) {
    on_all_real_clocks(|store| {
        if !store.url().starts_with("memory") {
            test(store);
        }
    });
}

#[test]
fn a_large_cost_is_not_starved_by_the_later_waiters_of_other_processes() {
    on_each_shared_store(|store| {
        let limiter = Limiter::new("api", "20/s token_bucket", store).unwrap();
        let keep_calling = || {
            while limiter.wait("a", 1, MAX_WAIT).is_ok() {}
            0
        };
        let _children = [(); 2].map(|()| Child::fork(keep_calling));
        eventually("the bucket is used up", || limiter.usage("a").unwrap()[0].used >= 20);
        assert!(limiter.wait("a", 15, 20 * SECOND).unwrap().allowed());
    });
}

#[test]
fn a_process_that_keeps_taking_its_slot_again_starves_no_other() {
    on_each_shared_store(|store| {
        let slots = InFlightLimiter::new("db", 1, store).unwrap();
        let _child = Child::fork(|| {
            while let Ok(_lease) = slots.acquire("a", MAX_WAIT) {
                std::thread::sleep(300 * MILLISECOND);
            }
            0
        });
        for _ in 0..2 {
            eventually("the child has the slot", || !slots.acquire("a", Duration::ZERO).unwrap().allowed());
            assert!(slots.acquire("a", 20 * SECOND).unwrap().allowed());
        }
    });
}

#[test]
fn the_waiters_of_a_killed_process_cost_its_successor_no_turns() {
    on_each_shared_store(|store| {
        let (limiter, served) = (
            Limiter::new("crawl", "10/s leaky_bucket", store).unwrap(),
            Limiter::new("served", "999/day", store).unwrap(),
        );
        let child = Child::fork(|| {
            let call =
                async |_| limiter.wait_async("a", 1, MAX_WAIT).await.and_then(|_| served.consume("a", 1));
            block_on(join_all((0..3600).map(call))).len() as u8
        });
        eventually("the child is under way", || served.usage("a").unwrap()[0].used >= 5);
        drop(child);
        assert!(limiter.wait("a", 1, 5 * SECOND).unwrap().allowed());
    });
}

#[test]
fn the_slot_of_a_killed_process_on_a_shared_file_is_free_before_its_lease_ends() {
    let fresh = Fresh::shared("");
    let slots = InFlightLimiter::new("db", 2, &fresh.store).unwrap().with_lease(60 * LONG).unwrap();
    let hold = || {
        let _held = slots.acquire("a", LONG).unwrap();
        std::thread::sleep(LONG);
        0
    };
    let [killed, stopped] = [(); 2].map(|()| Child::fork(hold));
    eventually("the children have the slots", || !slots.acquire("a", Duration::ZERO).unwrap().allowed());
    stopped.stop();
    assert!(!slots.acquire("a", 300 * MILLISECOND).unwrap().allowed());
    drop(killed);
    let (start, own) = (Instant::now(), slots.acquire("a", LONG).unwrap());
    assert!(own.allowed() && start.elapsed() < 5 * SECOND);
    assert!(!slots.acquire("a", 300 * MILLISECOND).unwrap().allowed(), "a stopped process is alive");
}
