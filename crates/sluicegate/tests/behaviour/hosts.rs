//! What a host may do to the library: fork inside a request, or allow it no threads.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_executor::block_on;
use sluicegate::host::gate::{Gate, Part, RequestInfo, RequestOutcome};
use sluicegate::{Count, Limiter, MAX_WAIT, Reason};

use crate::child::Child;
use crate::leases::{BRIEF, granted, slots};
use crate::stores::{Fresh, REDIS, remote};

/// For a forked child.
pub fn forbid_threads() {
    const NOBODY: libc::uid_t = 65_534;
    // SAFETY: these take numbers and a live struct.
    unsafe {
        // Root has no such limit. Anyone else stays who they are.
        libc::setuid(NOBODY);
        libc::setrlimit(libc::RLIMIT_NPROC, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
    }
    assert!(std::thread::Builder::new().spawn(|| ()).is_err());
}

#[test]
fn a_process_that_may_start_no_thread_still_waits_holds_slots_and_has_its_policy() {
    let (memory, redis) = (Fresh::memory(""), remote(&REDIS.url(), "on_error=deny"));
    let child = Child::fork(|| {
        forbid_threads();
        let (line, start) =
            (Limiter::new("api", "1/20ms leaky_bucket", &memory.store).unwrap(), Instant::now());
        assert!((0..3).all(|_| block_on(line.wait_async("a", 1, MAX_WAIT)).unwrap().allowed()));
        assert!(start.elapsed() >= Duration::from_millis(39));

        let _unrenewed = granted(&slots(&memory.store, 1, BRIEF), "a");
        assert!(slots(&memory.store, 1, BRIEF).acquire("a", BRIEF * 20).unwrap().allowed());

        let api = Limiter::new("api", "9/hour", &redis).unwrap();
        let decisions = [api.consume("a", 1), block_on(api.consume_async("a", 1))];
        assert_eq!(decisions.map(|decision| decision.unwrap().reason()), [Reason::StoreError; 2]);
        1
    });
    assert_eq!(child.exit_status(), 1);
}

#[test]
fn a_child_forked_inside_a_request_does_not_refund_it() {
    let shared = Fresh::shared("size=64KB");
    let login = Limiter::new("login", "5/hour", &shared.store).unwrap();
    let part = Part { limiter: login.clone().into(), key: Some("a".into()), cost: 1, per_route: false };
    let gate = Gate { count: Count::Failed, ..Gate::default() };
    let permit =
        block_on(Arc::new(gate).admit_async(RequestInfo { parts: vec![part], ..RequestInfo::default() }))
            .unwrap()
            .permit
            .unwrap();
    let settle = || {
        block_on(permit.settle_async(RequestOutcome::Answered(200)));
        login.usage("a").unwrap()[0].used as u8
    };
    assert_eq!((Child::fork(settle).exit_status(), settle()), (1, 0));
}
