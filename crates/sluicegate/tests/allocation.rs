//! A decision for a known key allocates nothing, and no call keeps what it allocates.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_executor::block_on;
use sluicegate::{HeaderStyle, InFlightLimiter, Limiter, Store, consume_all};
use sluicegate_servers::Server;

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        LIVE_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_decision_allocates_nothing() {
    let folder = tempfile::TempDir::new().unwrap();
    for place in ["memory://".to_owned(), format!("shared://{}/limits", folder.path().display())] {
        let store = Store::open(&format!("{place}?clock=manual")).unwrap();
        for rules in [
            "9/s",
            "900/s",
            "9/s sliding_window",
            "9/s burst=5; 99/minute block=1s",
            "9/second align=Asia/Tokyo",
        ] {
            let before_set_up = ALLOCATIONS.get();
            let limiter = Limiter::new(rules, rules, &store).unwrap();
            let decide = || {
                store.advance(Duration::from_millis(30)).unwrap();
                let _ = [limiter.consume("a", 1), limiter.peek("a", 1), limiter.charge([7; 300], 1)]
                    .map(Result::unwrap);
                let _ = consume_all(&[(&limiter, "a", 1), (&limiter, "b", 1)]).unwrap();
            };
            // A new key may be the first in its shard, which then gets its memory.
            decide();
            let before = ALLOCATIONS.get();
            assert!(before > before_set_up, "allocations are counted");
            (0..1000).for_each(|_| decide());
            assert_eq!(ALLOCATIONS.get(), before, "{rules} on {place}");
        }
    }
}

const CALLS_IN_A_ROUND: u32 = 8;

fn round(store: &Store, number: u32) {
    let rules =
        format!("3/s; 9/month align=Europe/Berlin from=2030-01-{:02}T{:02}:00", 1 + number % 31, number % 24);
    let (key, limiter) = ((number % 500).to_string(), Limiter::new("api", &rules, store).unwrap());
    assert!(!limiter.consume(&key, 1).unwrap().headers(HeaderStyle::Both).is_empty());
    assert!(limiter.consume(&key, u64::MAX).is_err());
    drop(block_on(limiter.consume_async(&key, 1)).unwrap());
    drop(consume_all(&[(&limiter, &key[..], 1), (&limiter, "all", 1)]).unwrap());
    drop((limiter.wait(&key, 1, Duration::ZERO).unwrap(), limiter.usage(&key).unwrap()));
    InFlightLimiter::new("api", 2, store).unwrap().acquire(&key, Duration::ZERO).unwrap().release();
    if number.is_multiple_of(100) {
        Store::open("memory://?size=64KB").unwrap();
    }
}

#[test]
fn the_heap_stays_flat() {
    let (folder, redis) = (tempfile::TempDir::new().unwrap(), Server::redis(""));
    let calls = sluicegate_servers::soak(200_000, 10_000_000);
    let shared = format!("shared://{}/limits", folder.path().display());
    for (place, calls) in [("memory://".to_owned(), calls), (shared, calls), (redis.url(), calls / 25)] {
        let store = Store::open(&format!("{place}?timeout=30s&on_error=raise")).unwrap();
        (0..200).for_each(|number| round(&store, number));
        let before = LIVE_BYTES.load(Relaxed);
        (0..calls / CALLS_IN_A_ROUND).for_each(|number| round(&store, number));
        let growth = LIVE_BYTES.load(Relaxed).saturating_sub(before);
        assert!(growth < 16 << 10, "{calls} calls on {place} kept {growth} bytes");
    }
}
