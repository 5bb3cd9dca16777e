//! The stored form of overrides, and of the history of blocks.

use std::time::Duration;

use sluicegate::{InFlightLimiter, Limiter, NewOverride, Store, Target};
use sluicegate_servers::Server;

use super::{api, limit_of};
use crate::golden::{keep, rows, sample};
use crate::random::START;
use crate::stores::EXACT;

const GROWING: &str = "1/s block=1m block_max=1d";

fn open(redis: &Server) -> Store {
    let store =
        sluicegate::operator::open_without_copy(&format!("{}?{EXACT}&timeout=30s", redis.url())).unwrap();
    store.set_time(START).unwrap();
    store
}

fn offend(store: &Store) -> Option<Duration> {
    let logins = Limiter::new("login", GROWING, store).unwrap();
    assert!(logins.consume("ada", 1).unwrap().allowed());
    logins.consume("ada", 1).unwrap().retry_after()
}

#[test]
fn overrides_and_block_history_of_version_1_open_whole_and_new_ones_hold_the_same() {
    let [new, old] = [(); 2].map(|()| Server::redis(""));
    let (store, hour) = (open(&new), Duration::from_secs(3600));
    let targets = [
        Target::key("acme"),
        Target::network("10.0.0.0/8"),
        Target::network("2001:db8::/32"),
        Target::prefix("trial:"),
        Target::All,
    ];
    for (count, target) in (1..).zip(targets) {
        api(&store)
            .set_override(
                NewOverride::new(target, format!("{count}/s")).lasting(count * hour).with_note("why"),
            )
            .unwrap();
    }
    InFlightLimiter::new("api", 1, &store)
        .unwrap()
        .set_override(NewOverride::new(Target::key("acme"), 6))
        .unwrap();
    offend(&store);
    keep("redis-overrides.txt", || {
        let row =
            |key: String| format!("{key} {}\n", hex::encode(new.query::<Vec<u8>>(&format!("GET {key}"))));
        new.query::<Vec<String>>("KEYS *").into_iter().map(row).collect::<String>().into()
    });
    for (key, value) in
        rows(&sample("redis-overrides-1.txt")).into_iter().filter_map(|row| row.split_once(' '))
    {
        redis::cmd("SET")
            .arg(key)
            .arg(hex::decode(value).unwrap())
            .exec(&mut old.connect().unwrap())
            .unwrap();
    }

    for store in [store, open(&old)] {
        assert_eq!(
            ["acme", "10.1.1.1", "2001:db8::/56", "trial:7", "b"].map(|key| limit_of(&api(&store), key)),
            [1, 2, 3, 4, 5]
        );
        let first = api(&store).overrides().unwrap().remove(0);
        assert_eq!(
            (&*first.note, first.set_at, first.expires_at),
            ("why", START, Some(START + 3_600_000_000))
        );
        assert_eq!(
            InFlightLimiter::new("api", 1, &store).unwrap().acquire("acme", Duration::ZERO).unwrap().limit(),
            6
        );
        store.advance(hour).unwrap();
        assert_eq!(offend(&store), Some(Duration::from_secs(120)));
    }
}
