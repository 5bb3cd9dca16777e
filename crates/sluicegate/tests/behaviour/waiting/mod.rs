//! `wait`, `wait_all`, delays and waits for a slot. The modules run on real time, since a manual clock has no queues.

mod delays;
mod in_turn;
mod other_processes;

use std::time::{Duration, Instant};

use sluicegate::{InFlightLimiter, Limiter, MAX_WAIT, Reason, Store, wait_all};

use crate::stores::{on_each_real_clock, on_each_store};

const SECOND: Duration = Duration::from_secs(1);

const MILLISECOND: Duration = Duration::from_millis(1);
/// Far longer than anything here takes, even on a busy machine.
const LONG: Duration = Duration::from_secs(60);

/// Ready after `duration`, on the library's timer.
async fn sleep(duration: Duration) {
    let slots = InFlightLimiter::new("sleep", 1, &Store::open("memory://").unwrap()).unwrap();
    let _held = slots.acquire("", Duration::ZERO).unwrap();
    assert!(!slots.acquire_async("", duration).await.unwrap().allowed());
}

/// The most of these times that lie within one `span`.
fn most_within(span: Duration, mut times: Vec<Instant>) -> usize {
    times.sort();
    (0..times.len())
        .map(|first| times[first..].partition_point(|&time| time <= times[first] + span))
        .max()
        .unwrap()
}

/// `starts` takes a round's name, and gives the times at which its calls went under a limit of 10 a second.
/// A waiter that has just missed a turn may be late for the next, so a round in which the machine stalls as well is run again.
fn assert_paced_after_a_stall(rules: &str, starts: impl Fn(&str) -> Vec<Instant>) {
    assert!(
        ["a", "b"].into_iter().any(|round| most_within(800 * MILLISECOND, starts(round)) <= 10),
        "{rules}"
    );
}

/// The reason, and how far the clock moved.
fn timed(store: &Store, wait: impl FnOnce() -> Reason) -> (Reason, Duration) {
    let now = || Limiter::new("clock", "1/s", store).unwrap().peek("", 0).unwrap().at();
    let before = now();
    (wait(), Duration::from_micros(now() - before))
}

#[test]
fn a_wait_takes_the_least_time_or_is_refused_at_once() {
    on_each_store(|store| {
        for (rules, cost, timeout, expected) in [
            ("1/10s", 1, 10 * SECOND, (Reason::Ok, 10 * SECOND)),
            ("1/10s", 1, 9 * SECOND, (Reason::Limited, Duration::ZERO)),
            ("1/10s", 2, MAX_WAIT, (Reason::TooLarge, Duration::ZERO)),
            ("1/10s block=1h", 1, MAX_WAIT, (Reason::Ok, 10 * SECOND)),
            ("1/10s token_bucket", 1, 10 * SECOND, (Reason::Ok, 10 * SECOND)),
            ("1/10s token_bucket", 1, 9 * SECOND, (Reason::Limited, Duration::ZERO)),
            ("1/3s leaky_bucket; 1/5s fixed_window", 1, 5 * SECOND, (Reason::Ok, 5 * SECOND)),
        ] {
            let limiter = Limiter::new("wait", rules, store).unwrap();
            limiter.reset("a").unwrap();
            assert!(limiter.consume("a", 1).unwrap().allowed());
            assert_eq!(
                timed(store, || limiter.wait("a", cost, timeout).unwrap().reason()),
                expected,
                "{rules}"
            );
        }
    });
}

#[test]
fn a_wait_outlasts_a_block_that_fits_its_time_out() {
    on_each_store(|store| {
        let limiter = Limiter::new("blocked", "1/s burst=1", store).unwrap();
        limiter.block("a", 30 * SECOND).unwrap();
        let wait = |timeout| timed(store, || limiter.wait("a", 1, timeout).unwrap().reason());
        assert_eq!(wait(29 * SECOND), (Reason::Blocked, Duration::ZERO));
        assert_eq!(wait(30 * SECOND), (Reason::Ok, 30 * SECOND));
    });
}

#[test]
fn wait_all_waits_for_the_slowest_and_counts_each_item_once() {
    on_each_store(|store| {
        let shadow = Limiter::new("trial", "9/hour", store).unwrap().with_shadow(true);
        let (window, bucket) = (
            Limiter::new("window", "1/7s", store).unwrap(),
            Limiter::new("bucket", "1/9s burst=1", store).unwrap(),
        );
        let items = [(&shadow, "a", 1), (&window, "a", 1), (&bucket, "a", 1)];
        let wait = || timed(store, || wait_all(&items, MAX_WAIT).unwrap().reason());
        assert_eq!([wait(), wait()], [(Reason::Ok, Duration::ZERO), (Reason::Ok, 9 * SECOND)]);
        assert_eq!(items.map(|(limiter, ..)| limiter.usage("a").unwrap()[0].used), [2, 1, 1]);
    });
}

#[test]
fn on_real_time_a_wait_sleeps_its_delay() {
    on_each_real_clock(|store| {
        let limiter = Limiter::new("paced", "1/20ms leaky_bucket", store).unwrap();
        let start = Instant::now();
        (0..3).for_each(|_| assert!(limiter.wait("a", 1, MAX_WAIT).unwrap().allowed()));
        assert!(start.elapsed() >= Duration::from_millis(39));
    });
}
