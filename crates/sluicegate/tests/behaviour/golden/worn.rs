//! Records that have been in use for a while: a log that has gone round its ring, an expired section, and
//! in a shared file several shards and free blocks. Each key had a hit at 0, 20, 40, 61, 81 and 101 seconds.
//! They have a token bucket, and a name that servers encode.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use sluicegate::{Algorithm, Limiter, Store};
use sluicegate_servers::Server;
use tempfile::TempDir;

use super::{assert_empties, open_copy, rows, sample, word};
use crate::random::START;
use crate::stores::{EXACT, MEMCACHED, REDIS, new_prefix, open};

const NAME: &str = "a b:{c}%";
const KEYS_IN_FILE: usize = 45;
const LINE: usize = 64;

fn limiter_at(seconds: u64, store: &Store) -> Limiter {
    store.set_time(START + seconds * 1_000_000).unwrap();
    Limiter::new(NAME, "4/minute; 1/minute burst=9; 9/second fixed_window", store).unwrap()
}

fn keys(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|number| format!("user_{number}"))
}

fn assert_holds(store: &Store, count: usize) {
    let limiter = limiter_at(110, store);
    for key in keys(count) {
        let usage = limiter.usage(&key).unwrap();
        let usage: Vec<_> = usage.iter().map(|row| (row.used, row.reset_after.as_secs())).collect();
        assert_eq!(usage, [(3, 51), (5, 250), (0, 0)]);
        let sections = store.inspect(NAME, &key).unwrap().unwrap().sections;
        assert!(sections.iter().any(|section| section.algorithm == Some(Algorithm::TokenBucket)));
        // Each of these waits for a later entry of the log.
        for (cost, seconds) in [(2, 11), (3, 31), (4, 51)] {
            assert_eq!(limiter.peek(&key, cost).unwrap().retry_after(), Some(Duration::from_secs(seconds)));
        }
        assert_eq!(limiter.consume(&key, 1).unwrap().remaining(), 0);
    }
}

/// A row of the sample is an offset, and the bytes there in hex. The rest of the file is zeros.
#[test]
fn a_shared_file_with_three_shards_of_version_1_opens_whole() {
    let mut bytes = vec![0; 1536 << 10];
    for row in rows(&sample("shared-shards-1.txt")) {
        let (offset, line) = row.split_once(' ').unwrap();
        hex::decode_to_slice(line, &mut bytes[offset.parse().unwrap()..][..LINE]).unwrap();
    }
    assert_eq!(bytes.chunks(8).filter(|each| word(each) == word(b"sg-shard")).count(), 3);

    let folder = TempDir::new().unwrap();
    let store = open_copy(&folder, &bytes);
    assert_holds(&store, KEYS_IN_FILE);
    assert_empties(&limiter_at(110, &store), KEYS_IN_FILE);
}

fn ask_memcached(server: &Server, request: &[&[u8]]) -> Vec<u8> {
    let (mut stream, mut reply) = (TcpStream::connect(server.address()).unwrap(), Vec::new());
    stream.write_all(&[&request.concat()[..], b"\r\nquit\r\n"].concat()).unwrap();
    stream.read_to_end(&mut reply).unwrap();
    reply
}

/// A row of a sample is a key without its prefix, and its value in hex.
#[test]
fn worn_records_of_version_1_open_whole_in_servers() {
    for (kind, server) in [("redis", &*REDIS), ("memcached", &MEMCACHED[0])] {
        let store = |prefix| open(&format!("{}?{EXACT}&timeout=30s&prefix={prefix}", server.url()));
        let prefix = new_prefix();
        for row in rows(&sample(&format!("{kind}-worn-1.txt"))) {
            let (key, value) = row.split_once(' ').unwrap();
            let (key, value) = (format!("{prefix}{key}"), hex::decode(value).unwrap());
            if kind == "redis" {
                redis::cmd("SET").arg(key).arg(value).exec(&mut server.connect().unwrap()).unwrap();
            } else {
                ask_memcached(server, &[format!("set {key} 0 0 {}\r\n", value.len()).as_bytes(), &value]);
            }
        }
        assert_holds(&store(prefix), 1);
    }
}
