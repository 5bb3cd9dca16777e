//! A panic under a shard's lock unwinds to the caller, and leaves the store as it was.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use sluicegate::{Decision, Error, Limiter, Store, consume_all};

thread_local! {
    static IS_TO_FAIL: Cell<bool> = const { Cell::new(false) };
}

/// Takes the place of the C library's, in this program. Rust panics when it fails.
#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: libc::clockid_t, time: *mut libc::timespec) -> libc::c_int {
    if clock == libc::CLOCK_REALTIME && IS_TO_FAIL.take() {
        return -1;
    }
    // SAFETY: the caller's pointer is one that this call takes.
    unsafe { libc::syscall(libc::SYS_clock_gettime, clock, time) as libc::c_int }
}

#[test]
fn a_panic_frees_the_lock_and_takes_nothing() {
    type Call = fn(&Limiter) -> Result<Decision, Error>;
    let calls: [Call; 3] = [
        |limiter| limiter.consume("a", 1),
        |limiter| limiter.charge("a", 1),
        |limiter| consume_all(&[(limiter, "a", 1), (limiter, "b", 1)]),
    ];
    let folder = tempfile::TempDir::new().unwrap();
    for place in ["memory://".to_owned(), format!("shared://{}/limits", folder.path().display())] {
        let store = Store::open(&format!("{place}?on_error=raise")).unwrap();
        let limiter = Limiter::new("api", "9/hour", &store).unwrap();
        for (call, remaining) in calls.into_iter().zip([8, 7, 6]) {
            // The library asks the system for the time once a millisecond.
            std::thread::sleep(Duration::from_millis(5));
            IS_TO_FAIL.set(true);
            assert!(catch_unwind(AssertUnwindSafe(|| call(&limiter))).is_err());
            assert_eq!(call(&limiter).unwrap().remaining(), remaining);
        }
    }
}
