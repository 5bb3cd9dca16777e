//! When a lease ends: renewal, dropping, cancelling, forks and deaths. These run on real time.

use std::time::{Duration, Instant};

use futures_executor::block_on;
use futures_util::FutureExt;
use sluicegate::Reason;
use sluicegate_servers::eventually;

use super::{BRIEF, LASTING, NOW, granted, is_free, slots};
use crate::child::Child;
use crate::stores::{Fresh, on_all_real_clocks};

#[test]
fn a_lease_that_is_held_outlasts_its_lease_time() {
    on_all_real_clocks(|store| {
        let limiter = slots(store, 1, BRIEF);
        let leases = [granted(&limiter, "sync"), block_on(limiter.acquire_async("async", NOW)).unwrap()];
        let start = Instant::now();
        assert_eq!(limiter.acquire("sync", BRIEF * 5 / 2).unwrap().reason(), Reason::Limited);
        assert!(start.elapsed() >= BRIEF * 5 / 2, "the wait takes its whole time-out");
        assert!(!is_free(&limiter, "async") && leases.iter().all(|lease| lease.renew().unwrap()));
    });
}

#[test]
fn renewing_ends_at_max_hold() {
    on_all_real_clocks(|store| {
        let (limiter, start) = (slots(store, 1, BRIEF).with_max_hold(BRIEF).unwrap(), Instant::now());
        let hung = granted(&limiter, "a");
        assert!(limiter.acquire("a", Duration::from_secs(30)).unwrap().allowed());
        assert!(start.elapsed() > BRIEF * 5 / 4, "it was renewed until then");
        assert!(!hung.renew().unwrap());
    });
}

#[test]
fn nothing_renews_under_a_manual_clock() {
    let fresh = Fresh::memory("clock=manual");
    let limiter = slots(&fresh.store, 1, Duration::from_millis(3));
    let _held = granted(&limiter, "a");
    fresh.store.advance(Duration::from_millis(2)).unwrap();
    std::thread::sleep(Duration::from_millis(50));
    fresh.store.advance(Duration::from_millis(1)).unwrap();
    assert!(is_free(&limiter, "a"));
}

#[test]
fn a_dropped_lease_or_future_leaves_no_slot_taken() {
    on_all_real_clocks(|store| {
        let limiter = slots(store, 1, LASTING);
        drop(granted(&limiter, "a"));
        drop(block_on(limiter.acquire_async("a", NOW)).unwrap());
        eventually("the async lease is released", || is_free(&limiter, "a"));

        let lease = granted(&limiter, "b");
        assert!(limiter.acquire_async("b", LASTING).now_or_never().is_none());
        lease.release_async().now_or_never();
        eventually("a release goes on without its future", || is_free(&limiter, "b"));

        drop(limiter.acquire_async("c", NOW).now_or_never());
        // This is queued behind it, so by its end the first has been granted.
        block_on(limiter.acquire_async("c", Duration::from_secs(30))).unwrap().release();
        eventually("the slot that was on its way is given back", || is_free(&limiter, "c"));
    });
}

#[test]
fn a_forked_child_neither_renews_nor_releases_its_parents_lease() {
    on_all_real_clocks(|store| {
        let limiter = slots(store, 2, LASTING);
        let mut lease = Some(granted(&limiter, "a"));
        let child = Child::fork(|| {
            let inherited = lease.take().unwrap();
            assert!(!inherited.renew().unwrap());
            inherited.release();
            drop(inherited);
            granted(&limiter, "a").remaining() as u8
        });
        assert_eq!(child.exit_status(), 0);
        assert!(lease.as_ref().unwrap().renew().unwrap());
        assert_eq!(granted(&limiter, "a").remaining(), 0);
    });
}

#[test]
fn a_killed_process_keeps_its_slot_for_no_more_than_the_lease_time() {
    on_all_real_clocks(|store| {
        if store.url().starts_with("memory") {
            return;
        }
        let limiter = slots(store, 1, BRIEF);
        // The parent's own threads are running by now, and the child must start its own.
        let _other = granted(&limiter, "other");
        let child = Child::fork(|| {
            let _held = limiter.acquire("a", LASTING).unwrap();
            std::thread::sleep(LASTING);
            0
        });
        eventually("the child has the slot", || !is_free(&limiter, "a"));
        assert!(!limiter.acquire("a", BRIEF * 3 / 2).unwrap().allowed());
        drop(child);
        std::thread::sleep(BRIEF);
        assert!(is_free(&limiter, "a"));
    });
}
