//! Setting, removing and listing.

use std::thread;
use std::time::Duration;

use futures_executor::block_on;
use futures_util::future::join_all;
use sluicegate::{ErrorKind, InFlightLimiter, Limiter, MAX_OVERRIDES, NewOverride, Store, Target, operator};
use tempfile::TempDir;

use super::{api, limit_of, set};
use crate::random::START;
use crate::stores::{EXACT, Fresh, new_prefix, on_each_listable_store, on_each_store, open, remote_urls};

#[test]
fn a_listing_has_a_limiters_own_overrides_in_order_and_as_they_will_be_read() {
    on_each_store(|store| {
        store.set_time(START).unwrap();
        let (api, slots) = (api(store), InFlightLimiter::new("api", 1, store).unwrap());
        let hour = Duration::from_secs(3600);
        api.set_override(NewOverride::new(Target::All, " 5/s ,\r\n 9 per  DAY ").lasting(hour)).unwrap();
        api.set_override(NewOverride::new(Target::network(" 10.1.2.3/8 "), "Unlimited")).unwrap();
        api.set_override(NewOverride::new(Target::key([0xff]), "1/s").with_note("launch\nday")).unwrap();
        slots.set_override(NewOverride::new(Target::key("a"), " 1_00 ")).unwrap();
        set(&Limiter::new("other", "1/s", store).unwrap(), "a", "2/s");

        let rows = |listed: Vec<sluicegate::Override>| {
            Vec::from_iter(listed.into_iter().map(|it| (it.target, it.limit, it.note, it.expires_at)))
        };
        let row = |target, limit: &str, note: &str, end| (target, limit.to_owned(), note.to_owned(), end);
        let expected = [
            row(Target::key([0xff]), "1/s", "launch\nday", None),
            row(Target::network("10.0.0.0/8"), "unlimited", "", None),
            row(Target::All, "5/s; 9 per DAY", "", Some(START + 3_600_000_000)),
        ];
        assert_eq!(rows(api.overrides().unwrap()), expected);
        assert_eq!(rows(slots.overrides().unwrap()), [row(Target::key("a"), "100", "", None)]);
        store.advance(hour).unwrap();
        assert_eq!(rows(api.overrides().unwrap()), expected[..2]);
        let removed = [Target::All, Target::network("10.0.0.0/8"), Target::key("a")]
            .map(|it| api.remove_override(&it).unwrap());
        assert_eq!(removed, [false, true, false]);
    });
}

#[test]
fn bad_input_is_refused_when_it_is_set() {
    let store = open("memory://");
    let (api, slots, key) =
        (api(&store), InFlightLimiter::new("api", 1, &store).unwrap(), || Target::key("a"));
    for (result, cause) in [
        (api.set_override(NewOverride::new(key(), "5/fortnight")), "fortnight"),
        (api.set_override(NewOverride::new(key(), "")), "there is no rule"),
        (api.set_override(NewOverride::new(key(), 500)), "the period is missing"),
        (slots.set_override(NewOverride::new(key(), "5/minute")), "not an in-flight limit"),
        (slots.set_override(NewOverride::new(key(), 10_001)), "0 to 10000"),
        (api.set_override(NewOverride::new(Target::network("10.0.0.0/33"), "1/s")), "not a network"),
        (api.set_override(NewOverride::new(Target::network("2001:db8::1"), "1/s")), "write 2001:db8::/56"),
        (api.set_override(NewOverride::new(Target::prefix(""), "1/s")), "1 to 192 bytes"),
        (api.set_override(NewOverride::new(Target::key([0; 70_000]), "1/s")), "64 KiB"),
        (api.set_override(NewOverride::new(key(), "1/s").with_note("n".repeat(257))), "256 bytes"),
        (api.set_override(NewOverride::new(key(), "1/s").lasting(Duration::ZERO)), "at least 1 ms"),
    ] {
        let error = result.unwrap_err();
        assert!(error.kind() == ErrorKind::Config && error.to_string().contains(cause), "{error}");
    }
    assert_eq!(operator::overrides(&store).unwrap(), []);
}

#[test]
fn a_long_key_has_its_own_override_and_matches_a_prefix() {
    let api = api(&open("memory://"));
    let [one, other] = ["1", "2"].map(|end| "k".repeat(300) + end);
    set(&api, &one, "3/s");
    api.set_override(NewOverride::new(Target::prefix("k".repeat(192)), "4/s")).unwrap();
    assert_eq!([&one, &other].map(|key| api.consume(key, 1).unwrap().limit()), [3, 4]);
    assert!(api.remove_override(&api.overrides().unwrap()[0].target).unwrap());
    assert_eq!(limit_of(&api, &one), 4);
}

#[test]
fn overrides_are_no_keys_and_outlast_a_clear() {
    on_each_listable_store(|store| {
        let api = api(store);
        set(&api, "a", "3/s");
        operator::each_entry::<sluicegate::Error>(store, None, |entry| panic!("{entry:?}")).unwrap();
        assert!(api.consume("a", 1).unwrap().allowed());
        assert_eq!(operator::clear(store, None).unwrap(), 1);
        assert_eq!((api.overrides().unwrap().len(), limit_of(&api, "a")), (1, 3));
    });
}

/// Stores that differ in an option share nothing in the process, as if each were another operator's.
#[test]
fn changes_that_operators_make_at_once_all_land() {
    let folder = TempDir::new().unwrap();
    let local = [
        format!("memory://{}?", new_prefix().replace(':', "")),
        format!("shared://{}/limits?", folder.path().display()),
    ];
    for url in local.into_iter().chain(remote_urls().map(|url| format!("{url}?prefix={}&", new_prefix()))) {
        let operators =
            Vec::from_iter((30..34).map(|seconds| api(&open(&format!("{url}timeout={seconds}s")))));
        thread::scope(|scope| {
            for (number, api) in operators.iter().enumerate() {
                scope.spawn(move || {
                    let key = |key| format!("{number}-{key}");
                    (0..50).for_each(|it| set(api, &key(it), "3/s"));
                    let together = (50..400)
                        .map(|it| api.set_override_async(NewOverride::new(Target::key(key(it)), "3/s")));
                    block_on(join_all(together)).into_iter().for_each(Result::unwrap);
                    assert!((0..400).all(|it| limit_of(api, &key(it)) == 3), "{api:?}");
                    (0..25).for_each(|it| assert!(api.remove_override(&Target::key(key(it))).unwrap()));
                });
            }
        });
        assert!(operators.iter().all(|api| api.overrides().unwrap().len() == 4 * 375), "{url}");
    }
}

#[test]
fn past_the_most_overrides_a_new_one_is_refused_until_another_ends() {
    let store = &Fresh::memory(EXACT).store;
    let (api, new) = (api(store), |key: usize| NewOverride::new(Target::key(key.to_string()), "3/s"));
    operator::set_overrides(store, "api", &Vec::from_iter((1..MAX_OVERRIDES).map(new))).unwrap();
    api.set_override(new(0).lasting(Duration::from_secs(1))).unwrap();
    let error = api.set_override(new(MAX_OVERRIDES)).unwrap_err();
    assert!(error.to_string().contains("200000 overrides, which is the most"), "{error}");
    set(&api, "7", "4/s");
    store.advance(Duration::from_secs(1)).unwrap();
    api.set_override(new(MAX_OVERRIDES)).unwrap();
    assert_eq!(["0", "7", "8", "200000"].map(|key| limit_of(&api, key)), [10, 4, 3, 3]);
}

#[test]
fn a_full_table_takes_an_override() {
    let store = Store::open("memory://?size=64KB&clock=manual").unwrap();
    let api = api(&store);
    assert!((0..100_000).any(|key| api.consume(key.to_string(), 1).unwrap().degraded()));
    set(&api, "a", "unlimited");
    assert!(api.consume("a", 1000).unwrap().allowed());
}
