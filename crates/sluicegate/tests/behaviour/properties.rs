//! What holds for any rules and any calls.

use std::time::Duration;

use fastrand::Rng;
use sluicegate::{Algorithm, Limiter, Reason, Rule, consume_all};

use crate::random::{self, START};
use crate::stores::{EXACT, on_each_table};

const SEEDS: u64 = 400;

/// Checks admitted (time, cost) pairs against what a rule promises, without its algorithm.
fn assert_within(rule: &Rule, admitted: &[(u64, u64)], seed: u64) {
    let (count, period) = (u128::from(rule.count), rule.period.as_micros());
    for (first, &(start, _)) in admitted.iter().enumerate() {
        let mut total = 0;
        for &(time, cost) in &admitted[first..] {
            total += u128::from(cost);
            let span = u128::from(time - start);
            let holds = match rule.algorithm {
                Algorithm::SlidingLog => total <= count * (span / period + 1),
                // A calendar's unit can be a third short (a 30-minute hour), and a span can touch two more.
                Algorithm::FixedWindow if rule.align.is_some() => total <= count * (span * 2 / period + 2),
                Algorithm::FixedWindow | Algorithm::SlidingWindow => {
                    total <= count * (span.div_ceil(period) + 1)
                }
                _ if rule.stepped => total <= u128::from(rule.limit) + count * span.div_ceil(period),
                _ => total * period <= u128::from(rule.limit) * period + count * span,
            };
            assert!(holds, "seed {seed}: {} admitted {total} in {span} µs", rule.text);
        }
    }
    if rule.algorithm == Algorithm::FixedWindow && rule.align.is_none() {
        let (mut end, mut total) = (0, 0);
        for &(time, cost) in admitted {
            (end, total) = if time < end { (end, total + cost) } else { (time + period as u64, cost) };
            assert!(total <= rule.count, "seed {seed}: {} admitted {total} in one window", rule.text);
        }
    }
}

#[test]
fn no_run_of_consume_admits_more_than_a_rule_allows() {
    on_each_table(EXACT, |store| {
        let mut refused = 0;
        for seed in 0..SEEDS {
            let rng = &mut Rng::with_seed(seed);
            let limiter = random::limiter(rng, &format!("cap-{seed}"), store, 3, false);
            let (mut now, mut admitted) = (START, Vec::new());
            for _ in 0..200 {
                let (cost, pause) = random::cost_and_pause(rng, &limiter);
                store.set_time(now).unwrap();
                let decision = limiter.consume("a", cost).unwrap();
                if decision.allowed() {
                    admitted.push((now, cost));
                }
                // A greedy client comes back at the first instant that it may.
                let retry_after = decision.retry_after().unwrap().as_micros() as u64;
                now += if rng.bool() { retry_after.min(30 * 86_400_000_000) } else { pause };
            }
            refused += 200 - admitted.len();
            limiter.rules().iter().for_each(|rule| assert_within(rule, &admitted, seed));
        }
        assert!(refused > 10_000, "only {refused} calls met a limit");
    });
}

#[test]
fn a_call_is_refused_a_microsecond_before_retry_after_and_allowed_at_it() {
    on_each_table(EXACT, |store| {
        let mut checked = 0;
        for seed in 0..SEEDS {
            let rng = &mut Rng::with_seed(seed);
            let name = format!("retry-{seed}");
            let limiter = random::limiter(rng, &name, store, 3, true);
            let mut now = START;
            for _ in 0..100 {
                let (cost, pause) = random::cost_and_pause(rng, &limiter);
                now += pause;
                store.set_time(now).unwrap();
                match rng.u8(..12) {
                    0 => drop(limiter.charge("a", cost).unwrap()),
                    1 => limiter.refund("a", cost, None).unwrap(),
                    2 => drop(limiter.reserve("a", cost, Duration::from_micros(pause)).unwrap()),
                    _ => {}
                }
                let decision = limiter.consume("a", cost).unwrap();
                let retry_at = now + decision.retry_after().unwrap().as_micros() as u64;
                if !decision.allowed() {
                    let allowed_at =
                        |time| store.set_time(time).and_then(|()| limiter.peek("a", cost)).unwrap().allowed();
                    assert!(!allowed_at(retry_at - 1), "seed {seed}: {limiter:?} allows before {decision:?}");
                    assert!(allowed_at(retry_at), "seed {seed}: {limiter:?} refuses after {decision:?}");
                    checked += 1;
                }
            }
        }
        assert!(checked > 10_000, "only {checked} calls met a limit");
    });
}

#[test]
fn a_rule_is_in_use_until_reset_after_and_no_longer() {
    on_each_table(EXACT, |store| {
        for seed in 0..SEEDS {
            let rng = &mut Rng::with_seed(seed);
            let limiter = random::limiter(rng, &format!("reset-{seed}"), store, 1, false);
            let mut now = START;
            for _ in 0..30 {
                let (cost, pause) = random::cost_and_pause(rng, &limiter);
                now += pause;
                store.set_time(now).unwrap();
                let reset_at = now + limiter.consume("a", cost).unwrap().reset_after().as_micros() as u64;
                let used_at = |time| store.set_time(time).and_then(|()| limiter.usage("a")).unwrap()[0].used;
                assert!(used_at(reset_at - 1) > 0 && used_at(reset_at) == 0, "seed {seed}: {limiter:?}");
            }
        }
    });
}

/// `consume` has a short cut for the commonest calls, which `consume_all` and `peek` don't take.
#[test]
fn consume_agrees_with_peek_and_with_consume_all_of_one_item() {
    on_each_table(EXACT, |store| {
        for seed in 0..SEEDS {
            let rng = &mut Rng::with_seed(seed);
            let limiter = random::limiter(rng, &format!("paths-{seed}"), store, 1, true);
            let mut now = START;
            for _ in 0..100 {
                let (cost, pause) = random::cost_and_pause(rng, &limiter);
                now += pause;
                store.set_time(now).unwrap();
                let peeked = limiter.peek("a", cost).unwrap();
                let (alone, grouped) =
                    (limiter.consume("a", cost).unwrap(), consume_all(&[(&limiter, "b", cost)]));
                assert_eq!(
                    format!("{alone:?}"),
                    format!("{:?}", grouped.unwrap()),
                    "seed {seed}: {limiter:?}"
                );
                assert_eq!(
                    (peeked.allowed(), peeked.delay()),
                    (alone.allowed(), alone.delay()),
                    "seed {seed}"
                );
            }
        }
    });
}

#[test]
fn racing_threads_are_granted_exactly_the_limit() {
    on_each_table(EXACT, |store| {
        for algorithm in ["sliding_log", "fixed_window", "sliding_window", "token_bucket", "queue=4999"] {
            let first = Limiter::new(algorithm, &format!("5000/hour {algorithm}"), store).unwrap();
            let second = Limiter::new("second", "1000000/hour", store).unwrap();
            let race = |flipped: bool| {
                let mut items = [(&first, algorithm, 1), (&second, algorithm, 1)];
                items.rotate_left(flipped.into());
                (0..2500).filter(|_| consume_all(&items).unwrap().reason() == Reason::Ok).count()
            };
            let granted: usize = std::thread::scope(|scope| {
                let racers: Vec<_> = (0..4).map(|racer| scope.spawn(move || race(racer % 2 == 0))).collect();
                racers.into_iter().map(|racer| racer.join().unwrap()).sum()
            });
            assert_eq!((granted, second.usage(algorithm).unwrap()[0].used), (5000, 5000), "{algorithm}");
        }
    });
}
