//! Tables that grow by themselves, and give the room back.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use sluicegate::operator::{self, audit};
use sluicegate::{InFlightLimiter, Limiter, Reason, Store};
use sluicegate_servers::{eventually, soak};

use crate::child::Child;
use crate::full_table::fill;
use crate::namespaces::with_own_defaults;
use crate::stores::{EXACT, Fresh, on_each_table, open};

const HOUR: Duration = Duration::from_secs(3600);
const MEGABYTE: u64 = 1 << 20;

pub fn room_of(path: &Path) -> u64 {
    path.metadata().unwrap().blocks() * 512
}

/// This process's memory that is in use, by the name of a line of its status.
pub fn memory(line: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.split_once(line).unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap() << 10
}

fn add_keys(limiter: &Limiter, keys: std::ops::Range<u64>) {
    for key in keys {
        let decision = limiter.consume(format!("{key:016}"), 1).unwrap();
        assert!(decision.allowed() && !decision.degraded(), "key {key}: {decision:?}");
    }
}

#[test]
fn ordinary_traffic_is_all_served_by_the_default_store_in_a_container() {
    for (rules, users, calls, span) in
        [("100/minute", 25_000, 80, HOUR / 61), ("1000/day", 15_000, 95, HOUR * 23)]
    {
        with_own_defaults(c"size=64m", |_| {
            let limiter = Limiter::new("api", rules, &open("shared://?clock=manual")).unwrap();
            for _ in 0..calls {
                limiter.store().advance(span / calls).unwrap();
                add_keys(&limiter, 0..users);
            }
            assert_eq!(limiter.usage(format!("{:016}", users - 1)).unwrap()[0].used, u64::from(calls));
        });
    }
}

#[test]
fn a_million_bucket_keys_need_no_size_and_take_at_most_100_bytes_each() {
    on_each_table(EXACT, |store| {
        add_keys(&Limiter::new("many", "1/hour token_bucket", store).unwrap(), 0..1_000_000);
        let stats = store.stats();
        assert_eq!(stats.records, Some(1_000_000));
        assert!((16_000_000..=100_000_000).contains(&stats.bytes_used.unwrap()), "{stats:?}");
    });
}

#[test]
fn with_no_size_the_cap_is_a_quarter_of_the_memory_and_three_quarters_of_the_file_system() {
    with_own_defaults(c"size=64m", |_| assert_eq!(open("shared://").stats().size, Some(48 * MEGABYTE)));
    let of_machine = std::fs::read_to_string("/proc/meminfo").unwrap();
    let of_machine = of_machine.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() << 10;
    assert!((64 * MEGABYTE..=of_machine / 4).contains(&open("memory://").stats().size.unwrap()));
}

#[test]
fn passing_keys_do_not_pile_up() {
    on_each_table(EXACT, |store| {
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
fn a_size_is_a_cap_that_can_be_raised_with_every_count_kept() {
    let shared = Fresh::shared(&format!("size=4MB&{EXACT}"));
    for place in ["memory://raised", shared.store.url()] {
        let capped = open(&format!("{place}?size=4MB&{EXACT}"));
        let first = fill(&capped, "flood", "1/hour") as u64;
        assert!((30_000..50_000).contains(&first) && room_of(&shared.path()) <= 4 * MEGABYTE, "{first}");
        assert_eq!(open(&format!("{place}?{EXACT}")).stats().size, Some(4 * MEGABYTE));

        assert_eq!(open(&format!("{place}?size=16MB&{EXACT}")).stats().size, Some(16 * MEGABYTE));
        let limiter = Limiter::new("flood", "1/hour", &capped).unwrap();
        add_keys(&limiter, first..first * 3);
        assert!((0..first * 3).all(|key| !limiter.consume(format!("{key:016}"), 1).unwrap().allowed()));
    }
}

#[test]
fn a_cap_ends_when_the_application_starts_again_without_it() {
    let folder = tempfile::TempDir::new().unwrap();
    let url = format!("shared://{}/limits", folder.path().display());
    let is_capped = |open: fn(&str) -> Result<Store, sluicegate::Error>, options: &str| {
        Child::fork(|| (open(&format!("{url}{options}")).unwrap().stats().size == Some(MEGABYTE)).into())
            .exit_status()
            == 1
    };
    assert!(is_capped(Store::open, "?size=1MB"));
    assert!(is_capped(operator::open_existing, "") && is_capped(operator::open_for_one_call, ""));
    assert!(!is_capped(Store::open, ""));
}

#[test]
fn processes_that_grow_one_table_and_are_killed_lose_no_count() {
    const KEYS_IN_ROUND: u64 = 50;
    let shared = Fresh::shared("on_error=raise&timeout=30s");
    let limiter = |name: &str| Limiter::new(name, "1000000000/day fixed_window", &shared.store).unwrap();
    let (rounds, mut rng) = (limiter("rounds"), fastrand::Rng::with_seed(1));
    let work = |name: &str| {
        let limiter = limiter(name);
        for round in 0.. {
            add_keys(&limiter, round * KEYS_IN_ROUND..(round + 1) * KEYS_IN_ROUND);
            assert!(rounds.consume(name, 1).unwrap().allowed());
        }
        0
    };
    let names: Vec<_> = (0..soak(60, 1500)).map(|number| format!("worker{number}")).collect();
    let done = |name: &String| rounds.usage(name).unwrap()[0].used * KEYS_IN_ROUND;
    for names in names.chunks(3) {
        let _workers: Vec<_> = names.iter().map(|name| Child::fork(|| work(name))).collect();
        eventually("each has added keys", || names.iter().all(|name| done(name) > 2000));
        std::thread::sleep(Duration::from_micros(rng.u64(..2000)));
    }
    assert!(audit(&shared.store).unwrap() > 8 * MEGABYTE);
    for name in &names {
        let limiter = limiter(name);
        assert!(
            (0..done(name)).all(|key| limiter.usage(format!("{key:016}")).unwrap()[0].used == 1),
            "{name}"
        );
    }
}

/// One key in a hundred outlives the flood, among them a large record and one of a name that came last.
fn flood_and_expire(store: &Store, room: impl Fn() -> u64) {
    const KEYS: u64 = 600_000;
    let limiter = |name, rules| Limiter::new(name, rules, store).unwrap();
    let (flood, lasting, late) =
        (limiter("flood", "1/minute"), limiter("lasting", "5/day"), limiter("late", "5/day"));
    let before = room();
    for hundred in 0..KEYS / 100 {
        add_keys(&flood, hundred * 100..(hundred + 1) * 100);
        add_keys(&lasting, hundred..hundred + 1);
    }
    add_keys(&late, 0..500);
    let slots = InFlightLimiter::new("slots", 3000, store).unwrap().with_lease(HOUR * 9).unwrap();
    let _leases: Vec<_> = (0..3000).map(|_| slots.acquire("a", Duration::ZERO).unwrap()).collect();
    assert!(room() > before + 45 * MEGABYTE);

    store.advance(HOUR).unwrap();
    eventually("the room is given back with no call", || room() < before + 10 * MEGABYTE);
    let has_one = |limiter: &Limiter, key: u64| limiter.usage(format!("{key:016}")).unwrap()[0].used == 1;
    assert!((0..KEYS / 100).all(|key| has_one(&lasting, key)) && (0..500).all(|key| has_one(&late, key)));
    assert_eq!(slots.acquire("a", Duration::ZERO).unwrap().reason(), Reason::Limited);
    add_keys(&flood, 0..KEYS / 2);
}

#[test]
fn a_file_gives_its_room_and_its_length_back_after_a_flood() {
    let shared = Fresh::shared(&format!("{EXACT}&timeout=30s"));
    assert!(room_of(&shared.path()) < 4 * MEGABYTE);
    flood_and_expire(&shared.store, || {
        room_of(&shared.path()).max(shared.path().metadata().unwrap().len() / 2)
    });
    audit(&shared.store).unwrap();
}

#[test]
fn process_memory_is_given_back_after_a_flood() {
    let child = Child::fork(|| {
        flood_and_expire(&open(&format!("memory://?{EXACT}")), || memory("RssAnon:"));
        1
    });
    assert_eq!(child.exit_status(), 1);
}

#[test]
fn a_table_that_runs_out_of_addresses_is_full_and_nothing_worse() {
    let child = Child::fork(|| {
        let limiter = Limiter::new("api", "1/hour", &open(&format!("memory://?size=1GB&{EXACT}"))).unwrap();
        // The first decision maps the metrics file.
        assert!(limiter.consume("first", 1).unwrap().allowed());
        let most = memory("VmSize:") + 12 * MEGABYTE;
        // SAFETY: takes a number and a live struct.
        let status =
            unsafe { libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: most, rlim_max: most }) };
        assert_eq!(status, 0);
        let (keys, error) =
            (0_u64..).find_map(|key| Some((key, limiter.consume(key.to_le_bytes(), 1).err()?))).unwrap();
        assert!(keys > 50_000 && error.to_string().contains("full"), "{keys}: {error}");
        (0..keys).all(|key| !limiter.consume(key.to_le_bytes(), 1).unwrap().allowed()).into()
    });
    assert_eq!(child.exit_status(), 1);
}
