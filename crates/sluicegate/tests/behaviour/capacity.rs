//! Tables that fill up, and that empty by themselves.

use std::time::Duration;

use sluicegate::{ErrorKind, HeaderStyle, Limiter, OnError, Reason, Store, consume_all};

use crate::stores::{Fresh, on_each_table};

const SMALL: &str = "size=64KB&clock=manual&on_error=raise";
const SECOND: Duration = Duration::from_secs(1);

/// Adds keys until the table is full, and says how many fitted.
fn fill(store: &Store, name: &str, rules: &str) -> usize {
    let limiter = Limiter::new(name, rules, store).unwrap();
    (0..).take_while(|key| limiter.consume(format!("{key:016}"), 1).is_ok()).count()
}

#[test]
fn a_flood_of_new_keys_erases_no_count_or_block() {
    on_each_table(SMALL, |store| {
        let login = Limiter::new("login", "50/hour", store).unwrap();
        assert!(login.consume("victim", 1).unwrap().allowed());
        login.block("banned", 3600 * SECOND).unwrap();
        assert!(fill(store, "flood", "1/hour") > 400);

        let error = login.consume("a newcomer with a key", 1).unwrap_err();
        assert!(error.kind() == ErrorKind::Store && error.to_string().contains("full"), "{error}");
        assert_eq!(login.consume("banned", 1).unwrap().reason(), Reason::Blocked);
        let next = || store.advance(SECOND).and_then(|()| login.consume("victim", 1)).unwrap().allowed();
        assert_eq!((0..60).filter(|_| next()).count(), 49, "a known key's log can still grow");
    });
}

#[test]
fn a_known_key_whose_log_cannot_grow_gets_what_it_had_left_and_no_more() {
    let shared = Fresh::shared(SMALL);
    let login = Limiter::new("login", "100/hour", &shared.store).unwrap().with_on_error(OnError::Local);
    let hit = |limiter: &Limiter, key: &str| {
        shared.store.advance(Duration::from_micros(1)).and_then(|()| limiter.consume(key, 1))
    };
    (0..64).for_each(|_| assert!(hit(&login, "victim").unwrap().allowed()));
    let (flood, count) =
        (Limiter::new("flood", "9/hour", &shared.store).unwrap(), fill(&shared.store, "flood", "9/hour"));
    assert!((0..count * 2).filter(|key| hit(&flood, &format!("{:016}", key / 2)).is_err()).count() > 0);
    let decisions: Vec<_> = (0..50).map(|_| hit(&login, "victim").unwrap()).collect();
    assert!(decisions.iter().all(|decision| decision.degraded()));
    assert_eq!(decisions.iter().filter(|decision| decision.allowed()).count(), 36);
}

#[test]
fn expired_records_make_room_for_records_of_any_size() {
    on_each_table(SMALL, |store| {
        let small = fill(store, "first", "1/s token_bucket");
        store.advance(SECOND).unwrap();
        let large = fill(store, "second", "1/s; 1/2s; 1/3s; 1/4s; 1/5s; 1/6s");
        store.advance(6 * SECOND).unwrap();
        assert!(large >= small / 5, "{large} large records took the place of {small} small ones");
        assert!(fill(store, "third", "1/s token_bucket") >= small * 95 / 100);
    });
}

#[test]
fn passing_keys_do_not_pile_up() {
    on_each_table("clock=manual&on_error=raise", |store| {
        let limiter = Limiter::new("passing", "1/10s", store).unwrap();
        for key in 0..300_000 {
            store.advance(Duration::from_millis(1)).unwrap();
            assert!(limiter.consume(key.to_string(), 1).unwrap().allowed());
        }
        let records = store.stats().records.unwrap();
        assert!((10_000..15_000).contains(&records), "{records} records, of which 10,000 are live");
    });
}

#[test]
fn a_million_bucket_keys_take_at_most_100_bytes_each() {
    on_each_table("size=128MB&clock=manual&on_error=raise", |store| {
        let limiter = Limiter::new("many", "1/hour token_bucket", store).unwrap();
        (0..1_000_000).for_each(|key| assert!(limiter.consume(format!("{key:016}"), 1).unwrap().allowed()));
        let stats = store.stats();
        assert_eq!(stats.records, Some(1_000_000));
        assert!((16_000_000..=100_000_000).contains(&stats.bytes_used.unwrap()), "{stats:?}");
    });
}

#[test]
fn a_call_that_needs_room_for_one_item_takes_from_none() {
    on_each_table(SMALL, |store| {
        let limiter = Limiter::new("group", "5/hour", store).unwrap();
        assert!(limiter.consume("known", 1).unwrap().allowed());
        fill(store, "flood", "1/hour");
        assert!(consume_all(&[(&limiter, "known", 1), (&limiter, "a newcomer with a key", 1)]).is_err());
        assert_eq!(limiter.usage("known").unwrap()[0].used, 1);
    });
}

#[test]
fn a_key_with_no_room_is_decided_by_the_failure_policy() {
    let shared = Fresh::shared(SMALL);
    fill(&shared.store, "flood", "1/hour");
    let key = "a newcomer with a key";
    let limiter = |policy: OnError| {
        Limiter::new(policy.as_str(), "1/hour", &shared.store).unwrap().with_on_error(policy)
    };
    let (local, allow, deny) = (limiter(OnError::Local), limiter(OnError::Allow), limiter(OnError::Deny));
    for (limiter, expected) in [
        (&local, [Reason::Ok, Reason::Limited]),
        (&allow, [Reason::Ok, Reason::Ok]),
        (&deny, [Reason::StoreError, Reason::StoreError]),
    ] {
        let decisions = [(); 2].map(|()| limiter.consume(key, 1).unwrap());
        assert_eq!(
            decisions.map(|decision| (decision.reason(), decision.degraded())),
            expected.map(|reason| (reason, true))
        );
    }
    assert_eq!(shared.store.stats().degraded, 6);

    let strictest = consume_all(&[(&allow, key, 1), (&deny, key, 1)]).unwrap();
    assert_eq!((strictest.reason(), strictest.retry_after()), (Reason::StoreError, Some(SECOND)));
    let names: Vec<_> = strictest.headers(HeaderStyle::Ietf).into_iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["RateLimit-Policy", "Retry-After"]);

    local.refund(key, 1, None).unwrap();
    assert!(local.consume(key, 1).unwrap().allowed(), "a refund follows the key to the local copy");
    assert_eq!(deny.block(key, SECOND).unwrap_err().kind(), ErrorKind::Store);
    local.block(key, SECOND).unwrap();
    assert_eq!(local.consume(key, 1).unwrap().reason(), Reason::Blocked);
    assert_eq!(local.usage(key).unwrap()[0].used, 1);
    local.reset(key).unwrap();
    assert!(local.consume(key, 1).unwrap().allowed());
}

#[test]
fn what_a_full_table_could_not_count_is_counted_when_it_has_room() {
    let shared = Fresh::shared(SMALL);
    fill(&shared.store, "flood", "1/s");
    let (limiter, key) = (Limiter::new("api", "3/hour", &shared.store).unwrap(), "a newcomer with a key");
    assert!(limiter.clone().with_on_error(OnError::Local).consume(key, 2).unwrap().degraded());
    shared.store.advance(SECOND).unwrap();
    assert_eq!([(); 2].map(|()| limiter.consume(key, 1).unwrap().allowed()), [true, false]);
}

#[test]
fn process_memory_has_no_store_below_it() {
    let memory = Fresh::memory(SMALL);
    fill(&memory.store, "flood", "1/hour");
    let limiter = Limiter::new("api", "1/hour", &memory.store).unwrap().with_on_error(OnError::Local);
    assert_eq!(limiter.consume("a newcomer with a key", 1).unwrap().reason(), Reason::StoreError);
}

#[test]
fn a_backlog_does_not_bring_back_a_file_that_has_been_deleted() {
    let shared = Fresh::shared(SMALL);
    fill(&shared.store, "flood", "1/hour");
    let limiter = Limiter::new("api", "1/hour", &shared.store).unwrap().with_on_error(OnError::Local);
    assert!(limiter.consume("a newcomer with a key", 1).unwrap().degraded());
    std::fs::remove_file(shared.path()).unwrap();
    std::thread::sleep(SECOND);
    assert!(!shared.path().exists());
}
