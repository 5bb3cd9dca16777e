//! Tables that are at their cap.

use std::time::Duration;

use sluicegate::{ErrorKind, HeaderStyle, Limiter, OnError, Reason, Store, consume_all, operator};

use crate::child::Child;
use crate::stores::{Fresh, on_each_table};

const SMALL: &str = "size=64KB&clock=manual&on_error=raise";
const SECOND: Duration = Duration::from_secs(1);

/// Adds keys until the table is full, and says how many fitted.
pub fn fill(store: &Store, name: &str, rules: &str) -> usize {
    let limiter = Limiter::new(name, rules, store).unwrap();
    (0..).take_while(|key| limiter.consume(format!("{key:016}"), 1).is_ok()).count()
}

#[test]
fn a_flood_of_new_keys_erases_no_count_or_block() {
    on_each_table(SMALL, |store| {
        let login = Limiter::new("login", "50/hour", store).unwrap();
        assert!(login.consume("victim", 1).unwrap().allowed());
        login.block("banned", 3600 * SECOND).unwrap();
        assert!(fill(store, "flood", "1/hour") > 300);

        let error = login.consume("a newcomer with a key", 1).unwrap_err();
        assert!(error.kind() == ErrorKind::Store && error.to_string().contains("full"), "{error}");
        assert_eq!(login.consume("banned", 1).unwrap().reason(), Reason::Blocked);
        let next = || store.advance(SECOND).and_then(|()| login.consume("victim", 1)).unwrap().allowed();
        assert_eq!((0..60).filter(|_| next()).count(), 49, "a known key's log can still grow");
    });
}

/// Fills the table with keys of one hit, and then has their logs take all the room that they may.
fn fill_to_the_brim(store: &Store) {
    let (flood, count) = (Limiter::new("flood", "99/hour", store).unwrap(), fill(store, "flood", "99/hour"));
    for _ in 0..40 {
        store.advance(Duration::from_micros(1)).unwrap();
        assert!((0..count).all(|key| flood.consume(format!("{key:016}"), 1).unwrap().allowed()));
    }
}

#[test]
fn a_known_key_whose_log_cannot_grow_gets_exactly_what_it_had_left() {
    on_each_table(SMALL, |store| {
        let login = Limiter::new("login", "200/hour", store).unwrap();
        let hit = |cost| store.advance(SECOND).and_then(|()| login.consume("victim", cost)).unwrap();
        assert!(hit(1).allowed());
        fill_to_the_brim(store);
        let decisions: Vec<_> = [1, 70, 1].into_iter().chain([1; 200]).map(hit).collect();
        assert_eq!(decisions.iter().filter(|decision| decision.allowed()).count(), 3 + 127);
        assert!(decisions.iter().all(|decision| !decision.degraded()));
    });
}

#[test]
fn a_log_that_cannot_grow_never_admits_too_many_and_serves_a_steady_caller() {
    on_each_table(SMALL, |store| {
        let (api, rng) =
            (Limiter::new("api", "100/minute", store).unwrap(), &mut fastrand::Rng::with_seed(1));
        assert!(["steady", "greedy"].iter().all(|key| api.consume(key, 1).unwrap().allowed()));
        fill_to_the_brim(store);
        let mut admitted = Vec::new();
        for _ in 0..1200 {
            store.advance(SECOND).unwrap();
            assert!(api.consume("steady", 1).unwrap().allowed());
            let greedy = api.consume("greedy", rng.u64(1..9)).unwrap();
            admitted.push(greedy.cost());
        }
        assert!(admitted.windows(60).all(|minute| minute.iter().sum::<u64>() <= 100));
        assert!(admitted.iter().sum::<u64>() > 1500, "of 2,000");
    });
}

#[test]
fn a_new_key_gets_one_limit_from_all_processes_and_can_be_blocked_and_pardoned() {
    let shared = Fresh::shared("size=1MB&timeout=30s");
    let api = Limiter::new("api", "100/hour", &shared.store).unwrap();
    let flood = api.clone().with_on_error(OnError::Deny);
    (0..20_000).for_each(|key| drop(flood.consume(key.to_string(), 1)));
    let granted = || (0..100).filter(|_| api.consume("newcomer", 1).unwrap().allowed()).count() as u8;
    assert_eq!(
        [(); 4].map(|()| Child::fork(granted)).map(Child::exit_status).map(u32::from).iter().sum::<u32>(),
        100
    );
    assert!(api.peek("newcomer", 1).unwrap().degraded());

    operator::block(&shared.store, "api", b"another newcomer", 3600 * SECOND).unwrap();
    assert_eq!(api.consume("another newcomer", 1).unwrap().reason(), Reason::Blocked);
    assert!((0..2000).all(|key| api.peek(format!("bystander{key}"), 1).unwrap().reason() != Reason::Blocked));
    api.reset("newcomer").unwrap();
    assert_eq!(granted(), 100);
    operator::audit(&shared.store).unwrap();
}

#[test]
fn keys_that_share_records_are_never_admitted_too_often_as_room_comes_and_goes() {
    const KEYS: usize = 1500;
    on_each_table("size=64KB&clock=manual", |store| {
        let rng = &mut fastrand::Rng::with_seed(1);
        let limiters =
            ["a", "b"].map(|name| Limiter::new(name, "4/minute; 90/hour fixed_window", store).unwrap());
        let (mut hits, mut shared) = (vec![[Vec::new(), Vec::new()]; KEYS], 0);
        for step in 0..60_000_u64 {
            store.advance(Duration::from_millis(if step % 9000 == 0 { 3_590_000 } else { 9 })).unwrap();
            let mut items =
                vec![(rng.usize(..2), rng.usize(..KEYS).min(rng.usize(..KEYS))), (0, rng.usize(..KEYS))];
            items.truncate(if items[0] == items[1] { 1 } else { rng.usize(1..3) });
            let call: Vec<_> =
                items.iter().map(|&(name, key)| (&limiters[name], key.to_string(), 1)).collect();
            let decision = consume_all(&call).unwrap();
            assert_ne!(decision.reason(), Reason::StoreError, "step {step}");
            shared += u32::from(decision.degraded() && decision.allowed());
            for &(name, key) in items.iter().filter(|_| decision.allowed()) {
                let times = &mut hits[key][name];
                times.push(decision.at());
                assert!(
                    times.len() <= 4 || decision.at() - times[times.len() - 5] >= 60_000_000,
                    "step {step}"
                );
            }
        }
        assert!(shared > 500, "{shared}");
    });
}

#[test]
fn shared_records_leave_room_for_blocks_pardons_and_leases() {
    on_each_table("size=1MB&clock=manual", |store| {
        let limiters = ["api", "login"].map(|name| Limiter::new(name, "99/hour", store).unwrap());
        for key in 0..60_000 {
            store.advance(Duration::from_micros(1)).unwrap();
            assert_ne!(limiters[key % 2].consume(key.to_string(), 1).unwrap().reason(), Reason::StoreError);
        }
        let [_, login] = limiters;
        login.block("banned", 3600 * SECOND).unwrap();
        assert_eq!(login.keys(true).map(Result::unwrap).collect::<Vec<_>>(), [b"banned"]);
        login.reset("59999").unwrap();
        assert_eq!(login.consume("59999", 1).unwrap().remaining(), 98);
        let lease = crate::leases::granted(&crate::leases::slots(store, 1, 3600 * SECOND), "a");
        assert!(!lease.degraded());
    });
}

#[test]
fn blocks_hold_when_there_is_no_room_even_for_those() {
    on_each_table(SMALL, |store| {
        let api = Limiter::new("api", "5/hour", store).unwrap();
        fill_to_the_brim(store);
        let block = |key: u32| api.block(key.to_string(), SECOND * (7200 - key)).unwrap();
        (0..3000).for_each(block);
        assert!((0..3000).all(|key| api.peek(key.to_string(), 1).unwrap().retry_after() >= Some(SECOND * (7200 - key))));
    });
}

#[test]
fn clearing_a_name_also_clears_what_its_keys_shared() {
    let shared = Fresh::shared("size=64KB");
    let api = Limiter::new("api", "1/hour", &shared.store).unwrap();
    let admitted = || (0..3000).filter(|key| api.consume(key.to_string(), 1).unwrap().allowed()).count();
    let first = admitted();
    assert!(first > 350 && admitted() == 0, "{first}");
    operator::clear(&shared.store, Some("api")).unwrap();
    assert_eq!((shared.store.stats().records, admitted()), (Some(0), first));
}

#[test]
fn expired_records_make_room_for_records_of_any_size() {
    on_each_table(SMALL, |store| {
        let small = fill(store, "first", "1/s token_bucket");
        store.advance(SECOND).unwrap();
        let large = fill(store, "second", "1/s; 1/2s; 1/3s; 1/4s; 1/5s; 1/6s");
        store.advance(6 * SECOND).unwrap();
        assert!(large >= small / 5, "{large} large records took the place of {small} small ones");
        // The hole that a large record leaves is not a whole number of small ones, which wastes 3 to 7 per cent.
        assert!(fill(store, "third", "1/s token_bucket") >= small * 90 / 100);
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
    let refused = local.consume(key, 1).unwrap();
    assert!(!refused.allowed(), "the newest usage of a shared record may be another key's");
    local.refund(key, 1, Some(refused.at())).unwrap();
    assert!(local.consume(key, 1).unwrap().allowed());
    assert_eq!(local.usage(key).unwrap()[0].used, 1);
    deny.block(key, SECOND).unwrap();
    assert_eq!(deny.consume(key, 1).unwrap().reason(), Reason::Blocked);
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
fn a_backlog_does_not_bring_back_a_file_that_has_been_deleted() {
    let shared = Fresh::shared(SMALL);
    fill(&shared.store, "flood", "1/hour");
    // With this many names, some find no room even for a record to share, and are counted in the local copy.
    for name in 0..200 {
        let limiter =
            Limiter::new(&name.to_string(), "1/hour", &shared.store).unwrap().with_on_error(OnError::Local);
        let decisions = [(); 2].map(|()| limiter.consume("a newcomer with a key", 1).unwrap());
        assert!(decisions[0].degraded());
        assert_eq!(decisions.map(|it| it.reason()), [Reason::Ok, Reason::Limited]);
    }
    std::fs::remove_file(shared.path()).unwrap();
    std::thread::sleep(SECOND);
    assert!(!shared.path().exists());
}
