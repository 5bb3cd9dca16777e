//! The waiters of one process. One executor stands for an event loop.

use std::cell::RefCell;
use std::pin::pin;
use std::time::{Duration, Instant};

use futures_executor::block_on;
use futures_util::FutureExt;
use futures_util::future::{Either, join, join_all, select};
use futures_util::stream::{FuturesUnordered, StreamExt};
use sluicegate::host::{Step, Waiter};
use sluicegate::{InFlightLimiter, Limiter, MAX_WAIT, Reason, Store, wait_all_async};
use sluicegate_servers::Server;

use super::{LONG, MILLISECOND, SECOND, assert_paced_after_a_stall, most_within, sleep};
use crate::stores::{on_all_real_clocks, remote};

const ALGORITHMS: [&str; 6] = [
    "sliding_log",
    "fixed_window",
    "sliding_window",
    "token_bucket",
    "leaky_bucket",
    "token_bucket refill=step",
];

/// A limiter whose key `a` is blocked for `duration`.
fn blocked(name: &str, rules: &str, store: &Store, duration: Duration) -> Limiter {
    let limiter = Limiter::new(name, rules, store).unwrap();
    limiter.block("a", duration).unwrap();
    limiter
}

/// The positions of some waits, in the order in which they end. They begin 5 ms apart.
fn order_of(waits: impl IntoIterator<Item = impl Future<Output = bool>>) -> Vec<usize> {
    let order = RefCell::new(Vec::new());
    block_on(async {
        let mut running = FuturesUnordered::new();
        for (position, wait) in waits.into_iter().enumerate() {
            let order = &order;
            running
                .push(wait.map(move |is_allowed| order.borrow_mut().extend(is_allowed.then_some(position))));
            select(pin!(running.by_ref().count()), pin!(sleep(5 * MILLISECOND))).await;
        }
        running.count().await;
    });
    order.into_inner()
}

#[test]
fn waiters_go_by_priority_and_then_by_arrival() {
    const EXPECTED: [usize; 6] = [2, 5, 0, 1, 3, 4];
    on_all_real_clocks(|store| {
        for algorithm in ALGORITHMS {
            let order = |round| {
                let limiter =
                    blocked(&format!("{algorithm}-{round}"), &format!("1/70ms {algorithm}"), store, LONG);
                let waits = [0, 0, 5, 0, -1, 5].map(|priority| limiter.clone().with_priority(priority));
                let wait = async |limiter: Option<&Limiter>| match limiter {
                    Some(limiter) => limiter.wait_async("a", 1, MAX_WAIT).await.unwrap().allowed(),
                    None => waits[0].block_async("a", Duration::ZERO).await.is_err(),
                };
                order_of(waits.iter().map(Some).chain([None]).map(wait))
            };
            // When the machine stalls, a waiter can miss its turn and go after the next. So one such round is run again.
            let first = order(0);
            assert_eq!(if first == EXPECTED { first } else { order(1) }, EXPECTED, "{algorithm}");
        }
    });
}

#[test]
fn waiters_that_come_in_a_burst_go_in_order() {
    on_all_real_clocks(|store| {
        for round in 0..10 {
            let limiter = Limiter::new(&format!("api-{round}"), "1/20ms leaky_bucket", store).unwrap();
            let wait = async |position| limiter.wait_async("a", 1, MAX_WAIT).await.map(|_| position).unwrap();
            let mut waits: FuturesUnordered<_> = (0..300).map(wait).collect();
            assert_eq!(block_on(waits.next()), Some(0));
        }
    });
}

#[test]
fn a_large_cost_is_served_in_turn_among_small_ones() {
    on_all_real_clocks(|store| {
        let limiter = Limiter::new("api", "5/300ms", store).unwrap();
        let wait = async |cost| limiter.wait_async("a", cost, LONG).await.unwrap().allowed();
        assert_eq!(order_of([1, 5, 1, 1, 1, 1, 1].map(wait))[..2], [0, 1]);
    });
}

#[test]
fn waiters_for_a_slot_go_by_priority_and_then_by_arrival() {
    on_all_real_clocks(|store| {
        let slots = InFlightLimiter::new("db", 1, store).unwrap();
        let held = slots.acquire("a", Duration::ZERO).unwrap();
        let work = async |priority: Option<i32>| match priority {
            Some(priority) => {
                let lease = slots.clone().with_priority(priority).acquire_async("a", LONG).await.unwrap();
                lease.allowed()
            }
            None => sleep(200 * MILLISECOND).then(|()| held.release_async()).map(|()| false).await,
        };
        assert_eq!(order_of([Some(0), Some(0), Some(1), Some(0), None].map(work)), [2, 0, 1, 3]);
    });
}

#[test]
fn callers_that_give_up_waste_no_turn_and_share_none() {
    on_all_real_clocks(|store| {
        let limiter = Limiter::new("api", "10/s leaky_bucket", store).unwrap();
        let call = async |number: u32| {
            sleep(number * 20 * MILLISECOND).await;
            match select(pin!(limiter.wait_async("a", 1, MAX_WAIT)), pin!(sleep(500 * MILLISECOND))).await {
                Either::Left((decision, _)) => decision.unwrap().allowed().then(Instant::now),
                Either::Right(_) => None,
            }
        };
        let starts: Vec<_> = block_on(join_all((0..100).map(call))).into_iter().flatten().collect();
        assert!(starts.len() >= 15, "{} of about 25", starts.len());
        assert!(most_within(900 * MILLISECOND, starts) <= 11);
    });
}

#[test]
fn the_turns_of_a_stall_do_not_go_at_once() {
    on_all_real_clocks(|store| {
        for rules in ["10/s leaky_bucket", "10/s"] {
            let limiter = Limiter::new(rules, rules, store).unwrap();
            assert_paced_after_a_stall(rules, |key| {
                let call = async |_| {
                    limiter.wait_async(key, 1, LONG).await.unwrap().allowed().then(Instant::now).unwrap()
                };
                let stall = async { std::thread::sleep(1500 * MILLISECOND) };
                block_on(join(join_all((0..22).map(call)), stall)).0
            });
        }
    });
}

#[test]
fn a_caller_that_is_always_slow_misses_a_turn_and_then_gets_through() {
    let limiter = Limiter::new("api", "50/s leaky_bucket", &Store::open("memory://").unwrap()).unwrap();
    let missed_turns = |key: &str| {
        let mut waiter = Waiter::new(&[(&limiter, key, 1)], LONG).unwrap();
        for missed in 0..5 {
            // This puts the waiter's turn 20 ms off. If the machine stalls for that long, the round shows nothing.
            drop(limiter.consume(key, 1).unwrap());
            matches!(waiter.step().unwrap(), Step::Sleep(_)).then_some(())?;
            std::thread::sleep(200 * MILLISECOND);
            if let Step::Done(decision) = waiter.step().unwrap() {
                return decision.allowed().then_some(missed);
            }
        }
        panic!("it never got through")
    };
    let missed = ["a", "b", "c"].into_iter().find_map(missed_turns);
    assert!(missed >= Some(1), "it went after missing {missed:?} turns");
}

#[test]
fn a_block_stops_every_waiter_and_refuses_those_that_it_outlasts() {
    on_all_real_clocks(|store| {
        let limiter = Limiter::new("api", "1/s leaky_bucket", store).unwrap();
        assert!(limiter.consume("a", 1).unwrap().allowed());
        let waits = join_all((0..30).map(|_| limiter.wait_async("a", 1, LONG)));
        let block = sleep(100 * MILLISECOND).then(|()| limiter.block_async("a", 60 * LONG));
        let start = Instant::now();
        for decision in block_on(join(waits, block)).0 {
            assert_eq!(decision.unwrap().reason(), Reason::Blocked);
        }
        assert!(start.elapsed() < 10 * SECOND);
    });
}

#[test]
fn a_refund_a_reset_and_a_pardon_end_a_long_wait() {
    on_all_real_clocks(|store| {
        let limiter = Limiter::new("tokens", "10000/day", store).unwrap();
        let changes: [&dyn Fn(); 3] =
            [&|| limiter.refund("a", 7000, None).unwrap(), &|| limiter.reset("a").unwrap(), &|| {
                limiter.block("a", Duration::ZERO).unwrap()
            }];
        for (number, change) in changes.into_iter().enumerate() {
            limiter.reset("a").unwrap();
            match number {
                2 => limiter.block("a", 60 * LONG).unwrap(),
                _ => assert!(limiter.consume("a", 8000).unwrap().allowed()),
            }
            let wait =
                join(limiter.wait_async("a", 8000, MAX_WAIT), sleep(50 * MILLISECOND).map(|()| change()));
            let Either::Left(((decision, ()), _)) = block_on(select(Box::pin(wait), Box::pin(sleep(LONG))))
            else {
                panic!("change {number} went unnoticed")
            };
            assert!(decision.unwrap().allowed());
        }
    });
}

#[test]
fn a_waiter_whose_turn_is_past_its_time_out_is_refused_at_once_and_takes_nothing() {
    on_all_real_clocks(|store| {
        for rules in ["1/hour leaky_bucket", "1/hour"] {
            let limiter = Limiter::new(rules, rules, store).unwrap();
            assert!(limiter.consume("a", 1).unwrap().allowed());
            let waiter = || Waiter::new(&[(&limiter, "a", 1)], 3 * 3600 * SECOND + LONG).unwrap();
            let mut ahead = [(); 3].map(|()| waiter());
            assert!(ahead.iter_mut().all(|waiter| matches!(waiter.step().unwrap(), Step::Sleep(_))));
            let Step::Done(refusal) = waiter().step().unwrap() else { panic!("{rules}: the fourth waits") };
            assert_eq!(
                (refusal.reason(), refusal.retry_after().unwrap().as_secs().div_ceil(3600)),
                (Reason::Limited, 4)
            );
            assert_eq!(limiter.usage("a").unwrap()[0].used, 1);
        }
    });
}

#[test]
fn waiters_that_are_never_stepped_again_are_passed_over() {
    on_all_real_clocks(|store| {
        let limiter = blocked("api", "100/s", store, 10 * LONG);
        let mut stalled: Vec<_> =
            (0..500).map(|_| Waiter::new(&[(&limiter, "a", 1)], MAX_WAIT).unwrap()).collect();
        assert!(stalled.iter_mut().all(|waiter| matches!(waiter.step().unwrap(), Step::Sleep(_))));
        let lift = sleep(10 * MILLISECOND).then(|()| limiter.block_async("a", Duration::ZERO));
        assert!(block_on(join(limiter.wait_async("a", 1, 20 * LONG), lift)).0.unwrap().allowed());
        assert!(stalled.remove(0).wait().unwrap().allowed());
    });
}

#[test]
fn one_users_spent_limit_holds_up_nobody_else_at_a_limit_that_they_share() {
    on_all_real_clocks(|store| {
        let (all, each) = (
            blocked("all", "1/50ms", store, 300 * MILLISECOND),
            Limiter::new("each", "1/day", store).unwrap(),
        );
        assert!(each.consume("spent", 1).unwrap().allowed());
        let call = async |user| {
            wait_all_async(&[(&all, "a", 1), (&each, user, 1)], MAX_WAIT).await.unwrap().allowed()
        };
        let others = join_all(["x", "y", "z"].map(call));
        let Either::Right((allowed, _)) = block_on(select(Box::pin(call("spent")), others)) else {
            panic!("it is spent")
        };
        assert_eq!(allowed, [true; 3]);
    });
}

#[test]
fn ten_thousand_waiters_make_as_many_calls_as_one() {
    let server = Server::redis("");
    let limiter = blocked("api", "1/s", &remote(&server.url(), ""), 60 * LONG);
    let mut waits = Box::pin(join_all((0..10_000).map(|_| limiter.wait_async("a", 1, MAX_WAIT))));
    let mut calls_in = |duration| {
        let (start, before) = (Instant::now(), server.statistic("total_commands_processed:"));
        assert!(matches!(block_on(select(&mut waits, Box::pin(sleep(duration)))), Either::Right(_)));
        (server.statistic("total_commands_processed:") - before) as f64 / start.elapsed().as_secs_f64()
    };
    // Redis counts the dozen commands that the scripts of each look run.
    assert!((0..20).any(|_| calls_in(SECOND) < 100.0));
}

#[test]
fn a_crowd_goes_in_batches_when_room_comes() {
    on_all_real_clocks(|store| {
        let limiter = blocked("api", "3000/day", store, 300 * MILLISECOND);
        let decisions = block_on(join_all((0..3000).map(|_| limiter.wait_async("a", 1, LONG))));
        assert!(decisions.into_iter().all(|decision| decision.unwrap().allowed()));
        assert_eq!(limiter.usage("a").unwrap()[0].used, 3000);
    });
}
