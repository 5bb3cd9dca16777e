//! Calls in parts, with a rival between the parts.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use sluicegate::{Limiter, Store, consume_all};
use sluicegate_servers::{Leg, Proxy, Server, soak};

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
    let [wide, narrow] = ["1000/hour", "1/50ms"].map(|rules| Limiter::new("api", rules, &store).unwrap());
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

/// A bucket can't tell whose cost has drained, so giving all of it back would free another caller's.
#[test]
fn a_bucket_admits_nothing_extra_after_a_refused_call() {
    let (proxy, store) = through_a_proxy("on_error=raise&clock=manual");
    let bucket = Limiter::new("bucket", "2/second burst=5", &store).unwrap();
    let rival = bucket.clone();
    before_the_last_part(&proxy, move || {
        rival.store().advance(Duration::from_secs(1)).unwrap();
        assert!(["a", "b"].iter().all(|key| rival.consume(key, 5).unwrap().allowed()));
    });
    assert!(!consume_all(&[(&bucket, "a", 2), (&bucket, "b", 2)]).unwrap().allowed());
    assert_eq!(bucket.usage("a").unwrap()[0].remaining, 0);
}

/// Each round, a rival moves the clock and takes from both buckets while a call is between its parts.
#[test]
fn calls_in_parts_never_let_a_bucket_admit_more_than_an_ideal_one() {
    const BURST: u64 = 6;
    const SECOND: u64 = 1_000_000;
    for (seed, refill) in (0..soak(4, 200)).zip(["", "refill=step"].into_iter().cycle()) {
        let (proxy, store) = through_a_proxy("on_error=raise&clock=manual");
        let bucket = Limiter::new("bucket", &format!("2/second burst={BURST} {refill}"), &store).unwrap();
        let (mut rng, admitted) = (fastrand::Rng::with_seed(seed), Arc::new(Mutex::new(Vec::new())));
        let mut withdrawals = 0;
        for _ in 0..40 {
            let (rival, log, cost) = (bucket.clone(), admitted.clone(), rng.u64(1..=3));
            let (pause, costs) = (rng.u64(..2 * SECOND), [rng.u64(1..=BURST), rng.u64(3..=BURST)]);
            before_the_last_part(&proxy, move || {
                rival.store().advance(Duration::from_micros(pause)).unwrap();
                let [first, _] =
                    [("a", costs[0]), ("b", costs[1])].map(|(key, cost)| rival.consume(key, cost).unwrap());
                log.lock().unwrap().push((first.at(), first.cost()));
            });
            let rivals_before = admitted.lock().unwrap().len();
            let decision = consume_all(&[(&bucket, "b", cost), (&bucket, "a", cost)]).unwrap();
            proxy.tamper(|_, _| {});
            let (rest, mut admitted) = (bucket.usage("a").unwrap()[0].remaining, admitted.lock().unwrap());
            withdrawals += u32::from(!decision.allowed() && admitted.len() > rivals_before);
            let greedy = bucket.consume("a", rest).unwrap();
            admitted.extend([(decision.at(), decision.cost()), (greedy.at(), greedy.cost())]);
            store.advance(Duration::from_micros(rng.u64(..4 * SECOND))).unwrap();
        }
        assert!(withdrawals > 0, "seed {seed}");

        let mut admitted = admitted.lock().unwrap().clone();
        admitted.sort();
        for (first, &(start, _)) in admitted.iter().enumerate() {
            admitted[first..].iter().fold(0, |sum, &(at, cost)| {
                let refilled = if refill.is_empty() {
                    (at - start) * 2 / SECOND
                } else {
                    (at - start).div_ceil(SECOND) * 2
                };
                assert!(sum + cost <= BURST + refilled, "seed {seed}: {} in {} µs", sum + cost, at - start);
                sum + cost
            });
        }
    }
}
