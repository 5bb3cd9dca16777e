//! `usage`, `keys`, `inspect` and shadow mode.

use std::time::Duration;

use sluicegate::{Algorithm, Limiter, Reason};

use crate::random::START;
use crate::stores::{on_each_listable_store, on_each_store};

const SECOND: Duration = Duration::from_secs(1);

fn sorted_keys(limiter: &Limiter, blocked: bool) -> Vec<Vec<u8>> {
    let mut keys: Vec<_> = limiter.keys(blocked).map(Result::unwrap).collect();
    keys.sort();
    keys
}

#[test]
fn usage_lists_each_rule_and_rounds_up() {
    on_each_store(|store| {
        let limiter = Limiter::new("usage", "10/Minute;  1/s  burst=5", store).unwrap();
        assert!(limiter.consume("a", 4).unwrap().allowed());
        store.advance(SECOND * 3 / 2).unwrap();
        let usage = limiter.usage("a").unwrap();
        let rows: Vec<_> = usage
            .iter()
            .map(|row| (&*row.rule, row.limit, row.used, row.remaining, row.reset_after.as_millis()))
            .collect();
        assert_eq!(rows, [("10/Minute", 10, 4, 6, 58_500), ("1/s burst=5", 5, 3, 2, 2_500)]);
    });
}

#[test]
fn keys_lists_a_names_live_keys_or_its_blocked_ones() {
    on_each_listable_store(|store| {
        let limiter = Limiter::new("a", "1/minute", store).unwrap();
        assert!(limiter.consume("expired", 1).unwrap().allowed());
        store.advance(60 * SECOND).unwrap();
        let mut expected: Vec<Vec<u8>> = (0..2000).map(|key| key.to_string().into()).collect();
        expected.extend([vec![], vec![0xff, 0, b'\n'], b"{*}?[:\\".to_vec()]);
        expected.iter().for_each(|key| assert!(limiter.consume(key, 1).unwrap().allowed()));
        for other in ["a:", "*", "aa"] {
            assert!(Limiter::new(other, "1/minute", store).unwrap().consume("other", 1).unwrap().allowed());
        }
        limiter.block("banned", SECOND).unwrap();
        expected.push("banned".into());
        expected.sort();
        assert_eq!(sorted_keys(&limiter, false), expected);
        assert_eq!(sorted_keys(&limiter, true), [b"banned"]);
        assert_eq!(sorted_keys(&Limiter::new("*", "1/minute", store).unwrap(), false), [b"other"]);
    });
}

#[test]
fn no_name_and_key_is_mistaken_for_another() {
    on_each_store(|store| {
        let long = "k".repeat(64 * 1024 - 1);
        let (long_a, long_b) = (format!("{long}a"), format!("{long}b"));
        let pairs = [
            ("a:b", "c"),
            ("a", "b:c"),
            ("a", "b:c\0"),
            ("ab", ""),
            ("a", "b"),
            ("a", "B"),
            ("a", " "),
            ("a", "%20"),
            ("a", "{b}"),
            ("a", &long_a),
            ("a", &long_b),
        ];
        let consume = |name, key: &[u8]| {
            Limiter::new(name, "1/minute", store).unwrap().consume(key, 1).unwrap().allowed()
        };
        for expected in [true, false] {
            for (name, key) in pairs {
                assert_eq!(consume(name, key.as_bytes()), expected, "{name} {key:.20}");
            }
        }
    });
}

#[test]
fn a_long_keys_listed_form_is_another_key() {
    on_each_listable_store(|store| {
        let limiter = Limiter::new("a", "1/minute", store).unwrap();
        assert!(limiter.consume([b'k'; 257], 1).unwrap().allowed());
        assert!(limiter.consume(&sorted_keys(&limiter, false)[0], 1).unwrap().allowed());
    });
}

#[test]
fn inspect_describes_a_record_without_its_rules() {
    on_each_store(|store| {
        store.set_time(START).unwrap();
        assert_eq!(store.inspect("api", "a").unwrap(), None);
        let limiter =
            Limiter::new("api", "10/minute; 1/s queue=9; 2/hour burst=9 refill=step", store).unwrap();
        assert!(limiter.consume("a", 4).unwrap().allowed());
        limiter.block("a", 5 * SECOND).unwrap();
        store.advance(SECOND).unwrap();

        let record = store.inspect("api", "a").unwrap().unwrap();
        let rows: Vec<_> = record
            .sections
            .iter()
            .map(|row| {
                (row.algorithm.unwrap(), row.stepped, row.period.as_secs(), row.used, row.expires_at - START)
            })
            .collect();
        assert_eq!(record.blocked_until, Some(START + 5_000_000));
        assert_eq!(
            rows,
            [
                (Algorithm::SlidingLog, false, 60, 4, 60_000_000),
                (Algorithm::LeakyBucket, false, 1, 3, 4_000_000),
                (Algorithm::TokenBucket, true, 3600, 4, 7_200_000_000),
            ]
        );
        store.advance(7199 * SECOND).unwrap();
        assert_eq!(store.inspect("api", "a").unwrap(), None);
    });
}

#[test]
fn beyond_32_sections_the_first_to_expire_is_dropped() {
    on_each_store(|store| {
        for minutes in (1..=40).rev() {
            let limiter = Limiter::new("plans", &format!("5/{minutes}m"), store).unwrap();
            assert!(limiter.consume("a", 1).unwrap().allowed());
        }
        let sections = store.inspect("plans", "a").unwrap().unwrap().sections;
        let mut minutes: Vec<u64> = sections.iter().map(|section| section.period.as_secs() / 60).collect();
        minutes.sort_unstable();
        assert_eq!(minutes, [1].into_iter().chain(10..=40).collect::<Vec<_>>());
    });
}

#[test]
fn a_shadow_limiter_counts_but_allows_everything_without_delay() {
    on_each_store(|store| {
        let enforced = Limiter::new("shadow", "1/s queue=1", store).unwrap();
        let shadow = enforced.clone().with_shadow(true);
        for reason in [Reason::Ok, Reason::Ok, Reason::Limited] {
            let decision = shadow.consume("a", 1).unwrap();
            assert_eq!(
                (decision.allowed(), decision.reason(), decision.delay()),
                (true, reason, Duration::ZERO)
            );
        }
        assert!(!enforced.consume("a", 1).unwrap().allowed());
    });
}

#[test]
fn unlimited_stores_nothing_and_keeps_to_a_block() {
    on_each_store(|store| {
        let limiter = Limiter::new("free", "unlimited", store).unwrap();
        assert_eq!(limiter.consume("a", 5).unwrap().remaining(), 1_000_000_000_000);
        assert_eq!(store.inspect("free", "a").unwrap(), None);
        limiter.block("a", SECOND).unwrap();
        assert!(!limiter.consume("a", 1).unwrap().allowed());
    });
}
