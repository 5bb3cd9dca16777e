//! A damaged shared file gives answers or errors. Each three bytes of the input are a place in a sample, and its byte.

use std::time::Duration;

use sluicegate::bridge::{logbook, operator};
use sluicegate::{Error, InFlightLimiter, Limiter, Store, consume_all};
use tempfile::NamedTempFile;

use crate::{NOW, RULES, assert_one_line};

const SAMPLE: &[u8; 1 << 16] = include_bytes!("../../golden/shared-journal-1.bin");

pub fn check(input: &[u8]) {
    logbook::hold();
    let (mut bytes, file) = (SAMPLE.to_vec(), NamedTempFile::new().unwrap());
    for &[low, high, byte] in input.as_chunks().0 {
        bytes[usize::from(u16::from_le_bytes([low, high]))] = byte;
    }
    std::fs::write(&file, bytes).unwrap();
    let store = match Store::open(&format!("shared://{}?clock=manual&on_error=raise", file.path().display()))
    {
        Ok(store) => store,
        Err(error) => return assert_one_line(&error),
    };
    let was_sound = operator::audit(&store).is_ok();
    // The second time, everything has expired and is swept.
    for time in [NOW, NOW + 200_000_000_000] {
        store.set_time(time).unwrap();
        calls(&store).into_iter().filter_map(Result::err).for_each(|error| assert_one_line(&error));
    }
    if was_sound {
        operator::audit(&store).unwrap();
    }
}

fn calls(store: &Store) -> Vec<Result<(), Error>> {
    let limiter = Limiter::new("golden", RULES, store).unwrap();
    let mut results = vec![
        consume_all(&[(&limiter, "user_1", 1), (&limiter, "new", 1)]).map(drop),
        limiter.refund("user_2", 2, None),
        limiter.reset("user_3"),
        limiter.block("user_4", Duration::from_secs(9)),
        store.inspect("golden", "user_5").map(drop),
        limiter.keys(false).try_for_each(|key| key.map(drop)),
        InFlightLimiter::new("golden", 2, store).unwrap().acquire("a", Duration::ZERO).map(drop),
    ];
    results.extend((10..30).map(|user| limiter.consume(format!("user_{user}"), 1).map(drop)));
    results
}
