//! No caller can keep a slot that it isn't using.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sluicegate_servers::eventually;

use crate::clients::{JSON, Reply, connect, write};
use crate::served::{Served, Setup};

pub const JOBS: &str = "[in_flight.jobs]\nlimit = 1\nlease = \"1h\"\n";

pub fn acquire(served: &Served) -> Value {
    served.call("acquire", json!({ "limiter": "jobs", "key": "a" }))["lease"].clone()
}

/// A connection whose caller is waiting for the slot.
pub fn waiter(served: &Served) -> std::net::TcpStream {
    let stream = connect(&served.http);
    write(&stream, "POST /v1/acquire", &[JSON], r#"{"limiter": "jobs", "key": "a", "timeout": "1h"}"#);
    eventually("the caller waits", || served.metric("sluicegate_waiters{") == 1.0);
    stream
}

#[test]
fn a_released_slot_goes_to_a_waiter_but_not_to_one_that_has_hung_up() {
    let served = Setup::new(JOBS).serve("");
    let lease = acquire(&served);
    drop(waiter(&served));
    eventually("the wait is cancelled", || served.metric("sluicegate_waiters{") == 0.0);
    let patient = waiter(&served);
    served.call("release", json!({ "lease": lease }));
    let lease = Reply::read(&patient).json()["lease"].clone();
    assert_eq!(served.call("release", json!({ "lease": lease }))["released"], true);
    assert_eq!(served.metric("sluicegate_slots_in_use{"), 0.0);
}

#[test]
fn a_lease_lasts_while_it_is_renewed_and_then_runs_out() {
    const LEASE: Duration = Duration::from_millis(500);
    let served = Setup::new(&JOBS.replace("1h", "500ms")).serve("");
    // A stall on a busy machine loses the lease, and then this starts over.
    eventually("a lease has been renewed for twice its time", || {
        let (lease, start) = (acquire(&served), Instant::now());
        while lease.is_string() && served.call("renew", json!({ "lease": lease }))["renewed"] == true {
            if start.elapsed() > 2 * LEASE {
                return acquire(&served).is_null();
            }
            std::thread::sleep(LEASE / 10);
        }
        false
    });
    eventually("the slot is free again", || acquire(&served).is_string());
}
