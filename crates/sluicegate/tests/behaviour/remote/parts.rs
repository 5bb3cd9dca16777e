//! Calls in parts, with a rival between the parts.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::Duration;

use sluicegate::{Limiter, Store, consume_all};
use sluicegate_servers::{Leg, Proxy, Server};

use crate::stores::{CLUSTER, remote};

fn through_a_proxy(options: &str) -> (Proxy, Store) {
    let proxy = Proxy::start(CLUSTER.nodes.iter().map(Server::port), 1);
    let store = remote(&proxy.reroute(&CLUSTER.url()), options);
    // So that no request goes twice for want of the script.
    assert!(Limiter::new("warm", "1/hour", &store).unwrap().peek("b", 1).unwrap().allowed());
    (proxy, store)
}

/// Runs `rival` when the key `b` has been found to fit, and the request that takes from it is on its way.
fn before_the_last_part(proxy: &Proxy, rival: impl Fn() + Send + Sync + 'static) {
    let requests = AtomicU32::new(0);
    proxy.tamper(move |leg, bytes| {
        let is_for_b = leg == Leg::Request && bytes.windows(3).any(|part| part == b"{b}");
        if is_for_b && requests.fetch_add(1, Relaxed) == 1 {
            rival();
        }
    });
}

/// A part is decided as of the first part's time, so what was counted then must still be there.
#[test]
fn a_late_part_still_meets_a_record_that_has_just_expired() {
    const PERIOD: u64 = 50_000;
    let (proxy, store) = through_a_proxy("on_error=raise");
    let [wide, narrow] = ["9/hour", "1/50ms"].map(|rules| Limiter::new(rules, rules, &store).unwrap());
    let (rival, (sender, rivals_time)) = (narrow.clone(), mpsc::channel());
    before_the_last_part(&proxy, move || {
        sender.send(rival.consume("b", 1).unwrap().at()).unwrap();
        std::thread::sleep(Duration::from_micros(2 * PERIOD));
    });
    let decision = consume_all(&[(&wide, "a", 1), (&narrow, "b", 1)]).unwrap();
    let rivals_time = rivals_time.try_recv().unwrap();
    assert!(
        !decision.allowed() || decision.at() >= rivals_time + PERIOD,
        "{decision:?} beside {rivals_time}"
    );
}

/// A bucket can't tell whose cost has drained, so giving back may free as much of another caller's.
#[test]
fn a_bucket_admits_no_more_extra_than_a_refused_call_gave_back() {
    let (proxy, store) = through_a_proxy("on_error=raise&clock=manual");
    let bucket = Limiter::new("bucket", "2/second burst=5", &store).unwrap();
    let rival = bucket.clone();
    before_the_last_part(&proxy, move || {
        rival.store().advance(Duration::from_secs(1)).unwrap();
        assert!(["a", "b"].iter().all(|key| rival.consume(key, 5).unwrap().allowed()));
    });
    assert!(!consume_all(&[(&bucket, "a", 2), (&bucket, "b", 2)]).unwrap().allowed());
    assert_eq!(bucket.usage("a").unwrap()[0].remaining, 2);
}
