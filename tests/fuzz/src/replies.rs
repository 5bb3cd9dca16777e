//! Whatever a server says fails at most that call. The server is a mock on loopback, which says the input once.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;

use sluicegate::host::log;
use sluicegate::{ErrorKind, Limiter, Store};

use crate::{NOW, RULES, assert_one_line};

pub fn check_memcached(input: &[u8]) {
    static MOCK: LazyLock<Mock> =
        LazyLock::new(|| Mock::start("memcached", [b"version\r\n", b"VERSION 1.6\r\n", b"END\r\n"]));
    MOCK.check(input);
}

pub fn check_redis(input: &[u8]) {
    static MOCK: LazyLock<Mock> = LazyLock::new(|| {
        Mock::start(
            "redis",
            [
                b"*1\r\n$4\r\nPING\r\n*3\r\n$4\r\nEVAL\r\n$8\r\nreturn 1\r\n$1\r\n0\r\n",
                b"+PONG\r\n:1\r\n",
                b"*2\r\n:1800000000000000\r\n$-1\r\n",
            ],
        )
    });
    MOCK.check(input);
}

/// A greeting, its answer, and the answer to a peek at a key that has no record.
type Protocol = [&'static [u8]; 3];

struct Mock {
    limiter: Limiter,
    next_reply: Arc<Mutex<Option<Vec<u8>>>>,
}

impl Mock {
    fn start(scheme: &str, protocol: Protocol) -> Self {
        log::hold();
        let (listener, next_reply) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::default());
        let url =
            format!("{scheme}://{}?clock=manual&on_error=raise&timeout=10s", listener.local_addr().unwrap());
        let shared = Arc::clone(&next_reply);
        thread::spawn(move || {
            for client in listener.incoming() {
                let next_reply = Arc::clone(&shared);
                thread::spawn(move || serve(client?, protocol, &next_reply));
            }
        });
        let store = Store::open(&url).unwrap();
        store.set_time(NOW).unwrap();
        Self { limiter: Limiter::new("api", RULES, &store).unwrap(), next_reply }
    }

    fn check(&self, input: &[u8]) {
        *self.next_reply.lock().unwrap() = Some(input.to_vec());
        if let Err(error) = self.limiter.consume("a", 1) {
            assert_eq!(error.kind(), ErrorKind::Store);
            assert_one_line(&error);
        }
        assert!(self.next_reply.lock().unwrap().is_none(), "the mock was asked");
        assert_eq!(self.limiter.peek("a", 0).unwrap().remaining(), 9);
    }
}

fn serve(mut client: TcpStream, protocol: Protocol, next_reply: &Mutex<Option<Vec<u8>>>) -> io::Result<()> {
    let ([greeting, welcome, no_record], mut request) = (protocol, vec![0; 1 << 16]);
    while let length @ 1.. = client.read(&mut request)? {
        // Held until the connection has ended, so that the next call finds it so.
        let mut next_reply = next_reply.lock().unwrap();
        if let Some(rest) = request[..length].strip_prefix(greeting) {
            // The first connection asks for the server's settings too.
            client.write_all(&[welcome, if rest.is_empty() { b"" } else { b"-ERR no\r\n" }].concat())?;
        } else if let Some(reply) = next_reply.take() {
            client.write_all(&reply)?;
            client.shutdown(Shutdown::Write)?;
            drop(next_reply);
            return io::copy(&mut client, &mut io::sink()).map(drop);
        } else {
            client.write_all(no_record)?;
        }
    }
    Ok(())
}
