//! A damaged shared file gives answers or errors. Each three bytes of the input are a place in a sample, and its byte.
//! Both a file of version 1, which is upgraded, and one of version 2 get that damage.

use std::time::Duration;

use sluicegate::host::log;
use sluicegate::{Error, InFlightLimiter, Limiter, Store, consume_all, operator};
use tempfile::TempDir;

use crate::{NOW, RULES, assert_one_line};

const VERSION_1: &[u8; 1 << 16] = include_bytes!("../../golden/shared-journal-1.bin");
/// The pages that aren't zeros, each after its offset.
const VERSION_2: &[u8] = include_bytes!("../../golden/shared-2.bin");
const PAGE: usize = 4096;

pub fn check(input: &[u8]) {
    log::hold();
    let (mut first, mut second) = (VERSION_1.to_vec(), Vec::new());
    let pages = Vec::from_iter(VERSION_2.chunks(8 + PAGE).filter_map(<[u8]>::split_first_chunk));
    let offset = |page: usize| u64::from_le_bytes(*pages[page].0) as usize;
    for (number, (_, page)) in pages.iter().enumerate() {
        second.resize(offset(number), 0);
        second.extend(*page);
    }
    for &[low, high, byte] in input.as_chunks().0 {
        let place = usize::from(u16::from_le_bytes([low, high]));
        (first[place], second[offset(place / PAGE) + place % PAGE]) = (byte, byte);
    }
    [first, second].iter().for_each(|bytes| check_file(bytes));
}

fn check_file(bytes: &[u8]) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("limits");
    std::fs::write(&path, bytes).unwrap();
    let store =
        match Store::open(&format!("shared://{}?size=1MB&clock=manual&on_error=raise", path.display())) {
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
