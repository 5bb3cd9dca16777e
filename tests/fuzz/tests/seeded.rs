//! Every target on its first inputs and on seeded changes to them, and damaged records in real servers.
//! `SOAK=1` makes 50 times as many.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::panic::catch_unwind;

use fastrand::Rng;
use futures_executor::block_on;
use futures_util::future::join_all;
use sluicegate::{Limiter, Store};
use sluicegate_fuzz::{NOW, RULES, TARGETS, inputs, mutated};
use sluicegate_servers::{Server, soak};

#[test]
fn every_target_holds() {
    for (name, target) in TARGETS {
        let (first, mut rng) = (inputs(name), Rng::with_seed(1));
        let count = if ["file", "logs", "memcached", "redis"].contains(&name) { 300 } else { 3000 };
        let changed = (0..soak(count, count * 50)).map(|_| mutated(&first, &mut rng));
        for input in first.iter().cloned().chain(changed) {
            assert!(catch_unwind(|| target(&input)).is_ok(), "{name}: {}", input.escape_ascii());
        }
    }
}

fn assert_damage_stays_with_its_key(server: &Server, mut put: impl FnMut(&[u8])) {
    sluicegate::host::log::hold();
    let store = Store::open(&format!("{}?clock=manual&on_error=raise&timeout=30s", server.url())).unwrap();
    store.set_time(NOW).unwrap();
    let healthy = Limiter::new("api", "1000000/day fixed_window", &store).unwrap();
    let rule_sets: Vec<_> = RULES.split(';').chain([RULES]).collect();
    let (records, mut rng, rounds, mut errors) =
        (inputs("records"), Rng::with_seed(2), soak(1500, 75_000), 0);
    for round in 0..rounds {
        let value = mutated(&records, &mut rng);
        put(&value);
        let damaged = Limiter::new("api", rng.choice(&rule_sets).unwrap(), &store).unwrap();
        let (damaged, healthy, operation) = (&damaged, &healthy, rng.u8(..4));
        let batch = (0..3).map(|place| async move {
            match (place, operation) {
                (1, 0) => damaged.refund_async("bad", 2, None).await,
                (1, 1) => damaged.charge_async("bad", 2).await.map(drop),
                (1, _) => damaged.consume_async("bad", 1).await.map(drop),
                _ => healthy.consume_async("good", 1).await.map(drop),
            }
        });
        let results = block_on(join_all(batch));
        let is_contained = match &results[..] {
            [Ok(()), Err(error), Ok(())] => error.to_string().contains("the key's record"),
            results => results.iter().all(Result::is_ok),
        };
        assert!(
            is_contained,
            "{results:?} in round {round}, under {damaged:?}, for {}",
            value.escape_ascii()
        );
        errors += u64::from(results[1].is_err());
    }
    assert!((rounds / 10..rounds * 9 / 10).contains(&errors), "{errors} of {rounds} met their damage");
    assert_eq!(healthy.usage("good").unwrap()[0].used, 2 * rounds);
}

#[test]
fn a_damaged_value_in_redis_fails_only_its_own_key() {
    let redis = Server::redis("");
    let mut connection = redis.connect().unwrap();
    assert_damage_stays_with_its_key(&redis, |value| {
        redis::cmd("SET").arg("sluicegate:api:{bad}").arg(value).exec(&mut connection).unwrap();
    });
}

#[test]
fn a_damaged_value_in_memcached_fails_only_its_own_key() {
    let memcached = Server::memcached(&[]);
    let mut connection = TcpStream::connect(memcached.address()).unwrap();
    assert_damage_stays_with_its_key(&memcached, |record| {
        let command = format!("set sluicegate:api:{{bad}} 0 0 {}\r\n", record.len() + 8);
        connection.write_all(&[command.as_bytes(), &1_u64.to_le_bytes(), record, b"\r\n"].concat()).unwrap();
        connection.read_exact(&mut [0; b"STORED\r\n".len()]).unwrap();
    });
}
