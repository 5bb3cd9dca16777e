//! All that differs between systems: the default store, memory, threads, clocks and sockets.
//!
//! `SERVER_URL` names an empty Redis. On a machine that can't start one, pass `--skip redis`.

use std::net::TcpListener;
use std::thread;
use std::time::{Duration, Instant};

use futures_executor::block_on;
use sluicegate::host::{log, open_default};
use sluicegate::{InFlightLimiter, Limiter, MAX_WAIT, Reason, Store};

fn assert_counts_exactly(store: &Store) {
    let api =
        Limiter::new("api", "500/day; 500/day token_bucket; 900/month align=Asia/Tokyo", store).unwrap();
    let race = |number: u32| {
        let call =
            |_: &u32| if number < 2 { api.consume("a", 1) } else { block_on(api.consume_async("a", 1)) };
        (0..200).filter(|turn| call(turn).unwrap().allowed()).count()
    };
    let granted = thread::scope(|scope| {
        [0, 1, 2, 3].map(|number| scope.spawn(move || race(number))).map(|racer| racer.join().unwrap())
    });
    assert_eq!(granted.iter().sum::<usize>(), 500);

    let slots = InFlightLimiter::new("slots", 1, store).unwrap().with_lease(Duration::from_secs(1)).unwrap();
    let lease = slots.acquire("a", Duration::ZERO).unwrap();
    assert!(
        !block_on(slots.acquire_async("a", Duration::from_millis(1500))).unwrap().allowed(),
        "it is renewed"
    );
    lease.release();
    assert!(slots.acquire("a", MAX_WAIT).unwrap().allowed());
}

#[test]
fn memory_counts_exactly() {
    assert_counts_exactly(&Store::open("memory://").unwrap());
}

#[test]
fn redis_counts_exactly() {
    let url = std::env::var("SERVER_URL").expect("SERVER_URL names a Redis");
    assert_counts_exactly(&Store::open(&format!("{url}?timeout=30s&on_error=raise")).unwrap());
}

#[test]
fn a_silent_server_times_out() {
    let (silent, start) = (TcpListener::bind("127.0.0.1:0").unwrap(), Instant::now());
    let url = format!("redis://{}?timeout=100ms&on_error=deny", silent.local_addr().unwrap());
    let api = Limiter::new("api", "1/s", &Store::open(&url).unwrap()).unwrap();
    let decisions = [api.consume("a", 1), block_on(api.consume_async("a", 1))];
    assert_eq!(decisions.map(|decision| decision.unwrap().reason()), [Reason::StoreError; 2]);
    assert!(start.elapsed() < Duration::from_secs(10));
}

#[test]
fn the_default_store_is_shared_on_linux_and_else_memory_with_a_warning() {
    log::hold();
    let urls = [(); 2].map(|()| open_default("").unwrap().url().to_owned());
    let warnings = std::iter::from_fn(log::next).filter(|line| line.contains("needs Linux")).count();
    if cfg!(target_os = "linux") {
        assert!(urls[0].starts_with("shared:///dev/shm/") && warnings == 0, "{urls:?}");
    } else {
        assert_eq!((urls, warnings), (["memory://default"; 2].map(String::from), 1));
        assert!(Store::open("shared://").unwrap_err().to_string().contains("needs Linux"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_shared_file_from_another_machine_opens_and_counts_exactly() {
    let path = std::env::temp_dir().join(format!("sluicegate-portable-{}", std::process::id()));
    std::fs::write(&path, include_bytes!("../golden/shared-journal-1.bin")).unwrap();
    let url = format!("shared://{}?timeout=30s&on_error=raise", path.display());
    let sample = Store::open(&format!("{url}&clock=manual")).unwrap();
    sample.set_time(1_800_000_120_000_000).unwrap();
    assert_eq!(sample.inspect("golden", "user_1").unwrap().unwrap().sections[0].used, 6);

    std::fs::remove_file(&path).unwrap();
    assert_counts_exactly(&Store::open(&url).unwrap());
    std::fs::remove_file(&path).unwrap();
}
