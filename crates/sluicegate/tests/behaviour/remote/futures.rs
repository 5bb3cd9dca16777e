//! Async calls: batches, cancelling, and forks.

use std::pin::pin;
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use futures_executor::block_on;
use futures_util::FutureExt;
use futures_util::future::join_all;
use sluicegate::{MAX_WAIT, consume_all_async, wait_all_async};
use sluicegate_servers::{Server, eventually};

use super::limiter;
use crate::child::Child;
use crate::stores::{Fresh, on_each_of, on_each_real_clock, remote, remote_urls};

fn is_pending(future: impl Future) -> bool {
    pin!(future).poll(&mut Context::from_waker(Waker::noop())).is_pending()
}

#[test]
fn every_future_can_move_between_threads_and_is_ready_at_once_on_a_local_store() {
    fn ready<T>(future: impl Future<Output = Result<T, sluicegate::Error>> + Send) -> T {
        future.now_or_never().unwrap().unwrap()
    }
    let store = Fresh::memory("").store;
    let limiter = limiter(&store, "9/hour");
    assert_eq!(ready(limiter.consume_async("a", 1)).remaining(), 8);
    assert_eq!(ready(limiter.peek_async("a", 1)).remaining(), 8);
    assert_eq!(ready(limiter.reserve_async("a", 1, MAX_WAIT)).remaining(), 7);
    assert_eq!(ready(limiter.wait_async("a", 1, MAX_WAIT)).remaining(), 6);
    assert_eq!(ready(limiter.charge_async("a", 1)).remaining(), 5);
    assert_eq!(ready(consume_all_async(&[(&limiter, "a", 1)])).remaining(), 4);
    assert_eq!(ready(wait_all_async(&[(&limiter, "a", 1)], MAX_WAIT)).remaining(), 3);
    ready(limiter.refund_async("a", 1, None));
    assert_eq!(ready(limiter.usage_async("a"))[0].used, 5);
    ready(limiter.block_async("a", MAX_WAIT));
    assert_eq!(ready(limiter.keys(true).next_async().map(Option::unwrap)), b"a");
    ready(limiter.reset_async("a"));
    assert_eq!(ready(store.inspect_async("api", "a")), None);
    ready(store.ping_async());
}

#[test]
fn calls_that_wait_go_as_one_batch_and_dropped_ones_are_not_sent() {
    let redis = Server::redis("");
    let limiter = limiter(&remote(&redis.url(), "on_error=raise"), "150/hour");
    // This reads the overrides, which the calls would otherwise wait for outside the queue.
    assert!(limiter.peek("a", 1).unwrap().allowed());
    redis.query::<()>("CONFIG RESETSTAT");
    redis.freeze();
    // The first call holds the sending thread, which gets no answer.
    let mut first = pin!(limiter.peek_async("first", 1));
    assert!(is_pending(&mut first));
    std::thread::sleep(Duration::from_millis(100));
    let mut calls: Vec<_> = (0..200).map(|_| Box::pin(limiter.consume_async("a", 1))).collect();
    assert!(calls.iter_mut().all(is_pending) && is_pending(limiter.consume_async("dropped", 1)));
    redis.resume();

    let allowed: Vec<_> =
        block_on(join_all(calls)).into_iter().map(|decision| decision.unwrap().allowed()).collect();
    assert_eq!(allowed, (0..200).map(|call| call < 150).collect::<Vec<_>>());
    // One may read the overrides again, and the first call may have gone before the others were queued.
    assert!(redis.statistic("cmdstat_time:calls=") <= 4);
    assert_eq!((redis.statistic("cmdstat_set:calls="), redis.query("DBSIZE")), (1, 1));
}

#[test]
fn a_batchs_answers_do_not_wait_for_the_next_batch() {
    let redis = Server::redis("");
    let limiter = limiter(&remote(&redis.url(), "on_error=raise"), "9/hour");
    assert!(limiter.consume("a", 1).unwrap().allowed());
    redis.freeze();
    let (mut first, mut second) = (pin!(limiter.consume_async("a", 1)), pin!(limiter.consume_async("a", 1)));
    assert!(is_pending(&mut first));
    // Redis serves the first call, and then holds back every script.
    std::thread::sleep(Duration::from_millis(500));
    let mut pause = std::net::TcpStream::connect(redis.address()).unwrap();
    std::io::Write::write_all(&mut pause, b"CLIENT PAUSE 600000 WRITE\r\n").unwrap();
    assert!(is_pending(&mut second));
    redis.resume();
    assert_eq!(block_on(first).unwrap().remaining(), 7);
    redis.query::<()>("CLIENT UNPAUSE");
    assert_eq!(block_on(second).unwrap().remaining(), 6);
}

#[test]
fn a_call_that_fails_in_the_queue_is_never_sent() {
    let redis = Server::redis("");
    let limiter = limiter(&remote(&redis.url(), "timeout=250ms&on_error=deny"), "1000/hour");
    redis.freeze();
    let calls = (0..600).map(|_| limiter.consume_async("a", 1));
    assert!(block_on(join_all(calls)).into_iter().all(|decision| decision.unwrap().degraded()));
    redis.resume();
    assert_eq!(super::recovery(&limiter, "a"), 1000);
}

#[test]
fn an_async_wait_sleeps_its_delay() {
    on_each_real_clock(|store| {
        let (limiter, start) = (limiter(store, "1/20ms leaky_bucket"), Instant::now());
        let waits = block_on(join_all((0..3).map(|_| limiter.wait_async("a", 1, MAX_WAIT))));
        assert!(waits.into_iter().all(|decision| decision.unwrap().allowed()));
        assert!(start.elapsed() >= Duration::from_millis(39));
    });
}

#[test]
fn a_dropped_wait_is_refunded_even_if_its_reservation_was_on_its_way() {
    on_each_real_clock(|store| {
        let limiter = limiter(store, "1/hour queue=1");
        let used = || block_on(limiter.usage_async("a")).unwrap()[0].used;

        // A cost above the burst is counted before its wait.
        let mut sleeping = Box::pin(limiter.wait_async("a", 2, MAX_WAIT));
        eventually("it has reserved", || is_pending(&mut sleeping) && used() == 2);
        drop(sleeping);
        eventually("it is refunded", || used() == 0);

        assert!(is_pending(limiter.wait_async("a", 2, MAX_WAIT)));
        // This goes through the same queue, so the reservation has been made by the time it is answered.
        used();
        eventually("it is refunded", || used() == 0);
    });
}

#[test]
fn a_forked_child_has_connections_and_threads_of_its_own() {
    on_each_of(&remote_urls(), "on_error=raise", |store| {
        let limiter = limiter(store, "1000/hour");
        // A reply that reached the wrong process would have another key's count.
        let count = |key: &str, cost| {
            (1..=40).all(|call| {
                let decision = if call % 2 == 0 {
                    limiter.consume(key, cost)
                } else {
                    block_on(limiter.consume_async(key, cost))
                };
                decision.unwrap().remaining() == 1000 - call * cost
            })
        };
        assert!(count("before", 1));
        let children = [2, 3].map(|cost| Child::fork(|| count(&cost.to_string(), cost).into()));
        assert!(count("parent", 4));
        assert_eq!(children.map(Child::exit_status), [1, 1]);
        assert!(count("after", 5));
    });
}
