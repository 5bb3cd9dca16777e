//! A decision for a known key allocates nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::time::Duration;

use sluicegate::{Limiter, Store, consume_all};

struct Counting;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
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
            let before = ALLOCATIONS.get();
            assert!(before > before_set_up, "allocations are counted");
            for _ in 0..1000 {
                store.advance(Duration::from_millis(30)).unwrap();
                let _ = [limiter.consume("a", 1), limiter.peek("a", 1), limiter.charge([7; 300], 1)]
                    .map(Result::unwrap);
                let _ = consume_all(&[(&limiter, "a", 1), (&limiter, "b", 1)]).unwrap();
            }
            assert_eq!(ALLOCATIONS.get(), before, "{rules} on {place}");
        }
    }
}
