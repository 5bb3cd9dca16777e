//! All that differs between systems: memory, files, threads, clocks and sockets, in one process.
//!
//! Under an emulator, `SERVER_URL` names an empty Redis. Otherwise the test starts one.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use futures_executor::block_on;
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

/// Killed when it is dropped.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn start_redis() -> (String, Option<Server>) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = Command::new("redis-server");
    command.args(["--bind", "127.0.0.1", "--save", "", "--port", &address.port().to_string()]);
    let mut server = Server(command.stdout(Stdio::null()).spawn().expect("redis-server is installed"));
    while TcpStream::connect(address).is_err() {
        assert!(server.0.try_wait().unwrap().is_none(), "redis-server ended");
        thread::sleep(Duration::from_millis(10));
    }
    (format!("redis://{address}"), Some(server))
}

#[test]
fn memory_counts_exactly() {
    assert_counts_exactly(&Store::open("memory://").unwrap());
}

#[test]
fn redis_counts_exactly() {
    let (url, _server) = std::env::var("SERVER_URL").map_or_else(|_| start_redis(), |url| (url, None));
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
fn a_shared_file_from_another_machine_opens_and_counts_exactly() {
    let folder = tempfile::TempDir::new().unwrap();
    let path = folder.path().to_str().unwrap().trim_start_matches('/');
    let open = |file: &str, clock: &str| {
        Store::open(&format!("shared:///{path}/{file}?timeout=30s&on_error=raise{clock}")).unwrap()
    };
    std::fs::write(folder.path().join("sample"), include_bytes!("../golden/shared-journal-1.bin")).unwrap();
    let sample = open("sample", "&clock=manual");
    sample.set_time(1_800_000_120_000_000).unwrap();
    assert_eq!(sample.inspect("golden", "user_1").unwrap().unwrap().sections[0].used, 6);
    assert_counts_exactly(&open("new", ""));
}
