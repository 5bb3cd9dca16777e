//! No more than the limit, however many ask, and whatever else the store holds.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures_executor::block_on;
use futures_util::future::join_all;
use sluicegate::{ErrorKind, InFlightLimiter, Lease, Limiter, MAX_WAIT, Reason};

use super::{LASTING, NOW, granted, is_free, slots};
use crate::random::START;
use crate::stores::{
    EXACT, Fresh, REDIS, memcached_url, on_each_listable_store, on_each_real_clock, on_each_store, remote,
};

#[test]
fn random_calls_agree_with_a_list_of_expiries() {
    on_each_store(|store| {
        let (mut random, mut now) = (fastrand::Rng::with_seed(4), START);
        // Each lease with its key, lease time and expiry.
        let mut leases: Vec<(Lease, u8, u64, u64)> = Vec::new();
        for step in 0..1500 {
            now += random.u64(..3) * 100;
            store.set_time(now).unwrap();
            let recent = random.usize(leases.len().saturating_sub(60)..leases.len().max(1));
            match (random.u8(..5), leases.get_mut(recent)) {
                (0, Some((lease, _, _, expiry))) => {
                    lease.release();
                    *expiry = 0;
                }
                (1, Some((lease, _, time, expiry))) => {
                    assert_eq!(lease.renew().unwrap(), *expiry > now, "step {step}");
                    *expiry = if *expiry > now { now + *time } else { 0 };
                }
                _ => {
                    let (key, limit, time) = (random.u8(..2), random.u64(1..30), random.u64(10..100) * 100);
                    let live = leases.iter().filter(|other| other.1 == key && other.3 > now).count() as u64;
                    let lease = slots(store, limit, Duration::from_micros(time)).acquire([key], NOW).unwrap();
                    let expected = (live < limit, limit.saturating_sub(live + 1));
                    assert_eq!((lease.allowed(), lease.remaining()), expected, "step {step}");
                    leases.push((lease, key, time, if live < limit { now + time } else { 0 }));
                }
            }
        }
    });
}

#[test]
fn waiting_threads_all_get_a_turn_and_never_exceed_the_limit() {
    on_each_real_clock(|store| {
        let (limiter, inside, most) = (slots(store, 3, LASTING), AtomicU64::new(0), AtomicU64::new(0));
        let work = |turn: usize| {
            let lease = if turn.is_multiple_of(2) {
                limiter.acquire("a", LASTING)
            } else {
                block_on(limiter.acquire_async("a", LASTING))
            };
            assert!(lease.as_ref().unwrap().allowed());
            most.fetch_max(inside.fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::sleep(Duration::from_millis(2));
            inside.fetch_sub(1, SeqCst);
        };
        std::thread::scope(|scope| (0..16).for_each(|_| drop(scope.spawn(|| (0..8).for_each(work)))));
        assert!((2..=3).contains(&most.into_inner()));
    });
}

#[test]
fn a_batch_of_requests_gets_exactly_the_limit() {
    on_each_store(|store| {
        let (limiter, rate) =
            (slots(store, 70, LASTING), Limiter::new("downloads", "90/hour", store).unwrap());
        let both = |_| async {
            (limiter.acquire_async("a", NOW).await.unwrap(), rate.consume_async("a", 1).await.unwrap())
        };
        let answers = block_on(join_all((0..200).map(both)));
        assert_eq!(answers.iter().filter(|(lease, _)| lease.allowed()).count(), 70);
        assert_eq!(answers.iter().filter(|(_, decision)| decision.allowed()).count(), 90);
    });
}

#[test]
fn a_limiter_of_the_same_name_is_apart() {
    on_each_listable_store(|store| {
        let (limiter, rate) = (slots(store, 1, LASTING), Limiter::new("downloads", "5/hour", store).unwrap());
        let _held = granted(&limiter, "a");
        assert_eq!((rate.keys(false).count(), store.inspect("downloads", "a").unwrap()), (0, None));
        rate.reset("a").unwrap();
        rate.block("b", LASTING).unwrap();
        assert!(!is_free(&limiter, "a") && is_free(&limiter, "b"));
    });
}

#[test]
fn keys_of_any_bytes_and_length_are_told_apart() {
    on_each_store(|store| {
        let long = |last: u8, len: usize| [vec![b'k'; len], vec![last]].concat();
        let keys = [
            b"a".to_vec(),
            b"a}:leases".to_vec(),
            vec![0, 0xff],
            long(1, 240),
            long(2, 240),
            long(1, 65_535),
            long(2, 65_535),
        ];
        let limiter = slots(store, 1, LASTING);
        for (key, lease) in keys.iter().map(|key| (key, granted(&limiter, key))).collect::<Vec<_>>() {
            assert!(!is_free(&limiter, key) && lease.renew().unwrap());
            drop(lease);
            assert!(is_free(&limiter, key));
        }
    });
}

#[test]
fn the_largest_limit_can_be_filled() {
    let tables = [Fresh::shared(&format!("size=1MB&{EXACT}"))];
    let remotes = [(remote(&REDIS.url(), EXACT), 10_000), (remote(&memcached_url(), EXACT), 256)];
    for (store, limit) in remotes.into_iter().chain([(tables[0].store.clone(), 10_000)]) {
        let limiter = slots(&store, limit, LASTING);
        let leases = block_on(join_all((0..=limit).map(|_| limiter.acquire_async("a", NOW))));
        assert_eq!(leases.iter().filter(|lease| lease.as_ref().unwrap().allowed()).count() as u64, limit);
        let error = InFlightLimiter::new("downloads", limit + 1, &store).unwrap_err();
        assert!(error.to_string().contains(&format!("{limit}, not {}", limit + 1)), "{error}");
    }
}

#[test]
fn released_and_expired_leases_give_their_room_back() {
    let fresh = Fresh::memory(&format!("size=64KB&{EXACT}"));
    let limiter = slots(&fresh.store, 5, Duration::from_secs(1));
    let mut forgotten = Vec::new();
    for key in 0..20_000 {
        forgotten.extend(Some(granted(&limiter, key.to_string())).filter(|_| key % 2 == 0));
        fresh.store.advance(Duration::from_millis(10)).unwrap();
    }
    assert!(fresh.store.stats().records.unwrap() < 200);
}

#[test]
fn a_full_table_keeps_its_leases_and_the_fallback_takes_new_keys() {
    let fresh = Fresh::shared("size=64KB&clock=manual");
    let limiter = slots(&fresh.store, 1, LASTING);
    let leases: Vec<_> = (0..2000).map(|key| limiter.acquire(key.to_string(), NOW).unwrap()).collect();
    assert!(leases.iter().all(Lease::allowed) && !leases[0].degraded() && leases[1999].degraded());
    for key in [0, 1999] {
        assert_eq!(limiter.acquire(key.to_string(), NOW).unwrap().reason(), Reason::Limited);
        assert!(leases[key].renew().unwrap());
        leases[key].release();
    }
    assert!(["0", "1999"].iter().all(|key| limiter.acquire(key, NOW).unwrap().allowed()));
}

#[test]
fn bad_settings_are_refused_with_their_cause() {
    let fresh = Fresh::memory("");
    let limiter = || slots(&fresh.store, 1, LASTING);
    for (result, cause) in [
        (InFlightLimiter::new("", 1, &fresh.store).map(drop), "name"),
        (InFlightLimiter::new("\x02a", 1, &fresh.store).map(drop), "printable"),
        (limiter().with_lease(NOW).map(drop), "the lease time must be at least 1 ms"),
        (limiter().with_lease(MAX_WAIT * 2).map(drop), "the lease time must be at most 366 days"),
        (limiter().with_max_hold(Duration::from_micros(999)).map(drop), "max_hold must be at least 1 ms"),
        (limiter().acquire("a", Duration::MAX).map(drop), "the timeout must be at most 366 days"),
        (limiter().acquire(vec![0; 65_537], NOW).map(drop), "65537 bytes"),
    ] {
        let error = result.unwrap_err();
        assert!(error.kind() == ErrorKind::Config && error.to_string().contains(cause), "{error}");
    }
}
