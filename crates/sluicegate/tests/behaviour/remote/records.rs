//! What servers hold: keys that expire, foreign values, and the golden samples.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use futures_executor::block_on;
use futures_util::future::join_all;
use sluicegate::{Limiter, MAX_WAIT};
use sluicegate_servers::Server;

use super::limiter;
use crate::golden::{
    assert_holds_leases, assert_holds_sample, keep, rows, sample, write_leases, write_sample,
};
use crate::leases::{LASTING, NOW, granted, is_free, slots};
use crate::stores::{
    CLUSTER, EXACT, Fresh, REDIS, new_prefix, on_each_of, on_each_store, open, remote, remote_urls,
};

const REAL: &str = "timeout=30s&on_error=raise";

/// Either kind of server, as another client sees it.
struct Raw<'a>(&'a Server);

impl Raw<'_> {
    fn is_redis(&self) -> bool {
        self.0.url().starts_with("redis")
    }

    /// The reply's first line, and the rest.
    fn memcached(&self, command: &[&[u8]]) -> (String, BufReader<TcpStream>) {
        let (mut reader, mut line) =
            (BufReader::new(TcpStream::connect(self.0.address()).unwrap()), String::new());
        reader.get_mut().write_all(&[&command.concat()[..], b"\r\n"].concat()).unwrap();
        reader.read_line(&mut line).unwrap();
        (line.trim().to_owned(), reader)
    }

    fn set(&self, key: &str, value: &[u8]) {
        if self.is_redis() {
            return redis::cmd("SET").arg(key).arg(value).exec(&mut self.0.connect().unwrap()).unwrap();
        }
        assert_eq!(
            self.memcached(&[format!("set {key} 0 0 {}\r\n", value.len()).as_bytes(), value]).0,
            "STORED"
        );
    }

    fn get(&self, key: &str) -> Vec<u8> {
        if self.is_redis() {
            return self.0.query(&format!("GET {key}"));
        }
        let (line, mut rest) = self.memcached(&[b"get ", key.as_bytes()]);
        let mut value = vec![0; line.rsplit(' ').next().unwrap().parse().expect(key)];
        rest.read_exact(&mut value).unwrap();
        value
    }

    /// A key's leases as words of text: in Redis each score and member, and in Memcached the bytes.
    fn leases(&self, key: &str) -> String {
        if !self.is_redis() {
            return hex::encode(self.get(key));
        }
        let pairs: Vec<(String, i64)> = self.0.query(&format!("ZRANGE {key} 0 -1 WITHSCORES"));
        pairs.iter().map(|(member, score)| format!("{score} {member}")).collect::<Vec<_>>().join(" ")
    }

    fn set_leases(&self, key: &str, text: &str) {
        if self.is_redis() {
            self.0.query(&format!("ZADD {key} {text}"))
        } else {
            self.set(key, &hex::decode(text).unwrap())
        }
    }

    fn keys(&self) -> Vec<String> {
        if self.is_redis() {
            return self.0.query("KEYS *");
        }
        let (first, rest) = self.memcached(&[b"lru_crawler metadump hash"]);
        let lines = [first].into_iter().chain(rest.lines().map(Result::unwrap));
        let key = |line: String| {
            let encoded = line.strip_prefix("key=")?.split(' ').next()?;
            Some(percent_encoding::percent_decode_str(encoded).decode_utf8().unwrap().into_owned())
        };
        lines.map_while(key).collect()
    }

    /// -1 for never.
    fn seconds_left(&self, key: &str) -> i64 {
        if self.is_redis() {
            return self.0.query(&format!("TTL {key}"));
        }
        self.memcached(&[format!("mg {key} t").as_bytes()]).0.split_once(" t").expect(key).1.parse().unwrap()
    }
}

fn one_of_each() -> [Server; 2] {
    [Server::redis(""), Server::memcached(&[])]
}

#[test]
fn every_key_expires_and_none_too_early() {
    const DAY: i64 = 86_400;
    for server in &one_of_each() {
        let store = open(&format!("{}?{REAL}", server.url()));
        let left = |key: &str| Raw(server).seconds_left(&format!("sluicegate:api:{{{key}}}"));
        let assert_lives = |key, seconds: i64| {
            let spare = if seconds > 30 * DAY { DAY } else { 0 };
            assert!((seconds - 30..=seconds + spare + 5).contains(&left(key)), "{key}: {}", left(key));
        };
        let (hourly, yearly) = (limiter(&store, "5/hour"), limiter(&store, "5/year fixed_window"));
        assert!(hourly.consume("hour", 2).unwrap().allowed() && yearly.charge("year", 1).unwrap().allowed());
        hourly.refund("hour", 1, None).unwrap();
        hourly.block("blocked", Duration::from_secs(600)).unwrap();
        assert!(hourly.consume("year", 1).unwrap().allowed());
        let manual = limiter(&open(&format!("{}?{REAL}&clock=manual", server.url())), "1/ms");
        assert!(manual.consume("manual", 1).unwrap().allowed());
        for (key, seconds) in [("hour", 3600), ("year", 365 * DAY), ("blocked", 600), ("manual", 3600)] {
            assert_lives(key, seconds);
        }

        assert!(hourly.peek("none", 1).unwrap().allowed() && !hourly.consume("none", 6).unwrap().allowed());
        hourly.refund("none", 1, None).unwrap();
        hourly.block("none", Duration::ZERO).unwrap();
        assert_eq!(Raw(server).keys().len(), 4);
    }
}

#[test]
fn a_foreign_or_later_value_fails_its_own_key_and_is_left_alone() {
    for server in &one_of_each() {
        let (raw, limiter) = (Raw(server), limiter(&open(&format!("{}?{REAL}", server.url())), "5/hour"));
        assert!(limiter.consume("good", 1).unwrap().allowed());
        let good = raw.get("sluicegate:api:{good}");
        for (value, cause) in [
            (&b"17"[..], "damaged"),
            (b"", "damaged"),
            (&good[..good.len() - 16], "damaged"),
            // A short label (tag 12) where a section should begin.
            (&[&good[..], &[12], &[0; 15]].concat(), "damaged"),
            (&[&[3], &good[1..]].concat(), "format version 3"),
        ] {
            raw.set("sluicegate:api:{bad}", value);
            let batch = block_on(join_all(["good", "bad", "good"].map(|key| limiter.peek_async(key, 1))));
            assert_eq!(batch.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, false, true]);
            let calls = [
                limiter.consume("bad", 1).map(drop),
                limiter.block("bad", MAX_WAIT),
                limiter.refund("bad", 1, None),
            ];
            assert!(calls.into_iter().all(|call| call.unwrap_err().to_string().contains(cause)), "{value:?}");
            assert_eq!(raw.get("sluicegate:api:{bad}"), value);
            limiter.reset("bad").unwrap();
            assert_eq!(limiter.consume("bad", 1).unwrap().remaining(), 4);
        }
    }
}

#[test]
fn a_huge_value_stays_in_redis_and_fails_only_its_own_key() {
    const SIZE: u64 = 8 << 20;
    let redis = Server::redis("");
    let limiter = limiter(&open(&format!("{}?{REAL}", redis.url())), "50/hour");
    redis.query::<()>(&format!("SETRANGE sluicegate:api:{{huge}} {} x", SIZE - 1));
    let batch = block_on(join_all(["a", "b", "huge", "c"].map(|key| limiter.consume_async(key, 1))));
    assert_eq!(batch.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, true, false, true]);
    let error = limiter.consume("huge", 1).unwrap_err();
    assert!(error.to_string().contains("damaged"), "{error}");
    assert_eq!(limiter.keys(false).map(Result::unwrap).count(), 3);
    assert!(redis.statistic("total_net_output_bytes:") < SIZE);
}

#[test]
fn a_redis_key_of_another_type_is_left_alone() {
    let prefix = new_prefix();
    let limiter = limiter(&open(&format!("{}?{REAL}&prefix={prefix}", REDIS.url())), "5/hour");
    REDIS.query::<()>(&format!("RPUSH {prefix}api:{{a}} x"));
    assert!(limiter.consume("a", 1).unwrap_err().to_string().contains("damaged"));
    let batch = sluicegate::consume_all(&["b", "a", "c"].map(|key| (&limiter, key, 1)));
    assert!(batch.unwrap_err().to_string().contains("damaged"));
    assert_eq!((limiter.keys(false).count(), REDIS.query(&format!("LLEN {prefix}api:{{a}}"))), (0, 1));
}

#[test]
fn a_section_of_a_later_release_is_kept() {
    for server in &one_of_each() {
        let (raw, store) = (Raw(server), open(&format!("{}?{REAL}", server.url())));
        let decision = limiter(&store, "5/hour").consume("a", 1).unwrap();
        let later =
            [(decision.at() + 3_600_000_000) << 8 | 99, 1 << 48 | 5, u64::MAX].map(u64::to_le_bytes).concat();
        raw.set("sluicegate:api:{a}", &[raw.get("sluicegate:api:{a}"), later.clone()].concat());
        assert_eq!(limiter(&store, "5/hour; 9/day").consume("a", 1).unwrap().remaining(), 3);
        assert!(raw.get("sluicegate:api:{a}").windows(later.len()).any(|bytes| bytes == later));
    }
}

#[test]
fn beyond_32_sections_the_first_to_expire_of_the_others_go() {
    on_each_store(|store| {
        for hours in [17..33, 33..49, 1..3] {
            let rules: Vec<_> = hours.map(|hours| format!("5/{hours}h")).collect();
            assert!(limiter(store, &rules.join(";")).consume("a", 1).unwrap().allowed());
        }
        let sections = store.inspect("api", "a").unwrap().unwrap().sections;
        let mut hours: Vec<_> = sections.iter().map(|section| section.period.as_secs() / 3600).collect();
        hours.sort();
        assert_eq!(hours, (1..3).chain(19..49).collect::<Vec<_>>());
    });
}

#[test]
fn any_bytes_make_a_key_and_a_listing_takes_many_batches() {
    on_each_of(&remote_urls(), "on_error=raise", |store| {
        let limiter = Limiter::new(r"[a-z]* {x}:\?", "1/hour", store).unwrap();
        let odd = [&b""[..], b"}{", b"a b\r\nflush_all", &[0xff; 256], &[0xfe; 256], "é".as_bytes()];
        let mut keys: Vec<_> =
            (0..2500).map(|key| key.to_string().into_bytes()).chain(odd.map(Vec::from)).collect();
        for expected in [true, false] {
            let decisions = block_on(join_all(keys.iter().map(|key| limiter.consume_async(key, 1))));
            assert!(decisions.into_iter().all(|decision| decision.unwrap().allowed() == expected));
        }
        match limiter.keys(false).collect::<Result<Vec<_>, _>>() {
            Ok(mut listed) => {
                listed.sort();
                keys.sort();
                assert_eq!(listed, keys);
            }
            Err(error) => assert!(error.to_string().contains("Memcached can't list its keys"), "{error}"),
        }
    });
}

#[test]
fn a_users_braces_choose_no_slot() {
    let prefix = new_prefix();
    let limiter = limiter(&open(&format!("{}?{REAL}&prefix={prefix}", CLUSTER.url())), "1/hour");
    assert!((0..60).all(|key| limiter.consume(format!("{{same}}{key}"), 1).unwrap().allowed()));
    assert!(
        CLUSTER.nodes.iter().all(|node| !node.query::<Vec<String>>(&format!("KEYS {prefix}*")).is_empty())
    );
}

/// The calendar that goes with a call covers a second each way, and the server is late by more.
#[test]
fn a_server_whose_clock_is_outside_the_calendar_is_sent_another() {
    let redis = Server::redis("");
    let limiter = limiter(&remote(&redis.url(), "on_error=raise"), "5/second align=UTC");
    let before = limiter.peek("a", 1).unwrap().at();
    redis.freeze();
    let decision = std::thread::scope(|scope| {
        let call = scope.spawn(|| limiter.consume("a", 1).unwrap());
        std::thread::sleep(Duration::from_millis(2500));
        redis.resume();
        call.join().unwrap()
    });
    assert!(decision.at() >= before + 2_500_000 && decision.remaining() == 4);
    assert_eq!(decision.reset_after().as_micros() as u64, 1_000_000 - decision.at() % 1_000_000);
}

#[test]
fn a_memcached_client_whose_clock_is_behind_takes_the_records_time() {
    let memcached = Server::memcached(&[]);
    let [ahead, behind] =
        [30, 31].map(|seconds| open(&format!("{}?{EXACT}&timeout={seconds}s", memcached.url())));
    ahead.advance(Duration::from_secs(600)).unwrap();
    let [first, second] = [&ahead, &behind].map(|store| limiter(store, "1/minute").consume("a", 1).unwrap());
    assert_eq!((second.at(), second.retry_after()), (first.at(), Some(Duration::from_secs(60))));
}

/// A line of a sample is a key, and its value in hex.
#[test]
fn records_of_each_version_open_whole_and_the_last_is_what_is_written() {
    for server in &one_of_each() {
        let (raw, url) = (Raw(server), server.url());
        let (kind, store) = (url.split(':').next().unwrap(), open(&format!("{url}?{EXACT}&timeout=30s")));
        write_sample(&store);
        let line = |key: String| format!("{key} {}", hex::encode(raw.get(&key)));
        let mut written: Vec<_> = raw.keys().into_iter().map(line).collect();
        written.sort();
        keep(&format!("{kind}.txt"), || format!("{}\n", written.join("\n")).into());
        assert_eq!(written, rows(&sample(&format!("{kind}-2.txt"))));

        for version in [1, 2] {
            for line in rows(&sample(&format!("{kind}-{version}.txt"))) {
                let (key, value) = line.split_once(' ').unwrap();
                raw.set(key, &hex::decode(value).unwrap());
            }
            assert_holds_sample(&store);
        }
    }
}

/// The key has 16 bytes. Redis's own figure has the key, the allocator's rounding and the hash table's entry too.
#[test]
fn a_full_log_of_the_default_rule_takes_at_most_560_bytes() {
    const KEY: &str = "user_00000000001";
    let (redis, table) = (Server::redis(""), Fresh::memory(EXACT));
    let size_of_table = || table.store.stats().bytes_used.unwrap();
    assert!(limiter(&table.store, "1/hour").consume("stores the name", 1).unwrap().allowed());
    let before = size_of_table();
    for store in [&table.store, &open(&format!("{}?{EXACT}&timeout=30s", redis.url()))] {
        let hit =
            || store.advance(Duration::from_millis(601)).and(limiter(store, "100/minute").consume(KEY, 1));
        assert!((0..250).all(|_| hit().unwrap().allowed()));
        assert_eq!(hit().unwrap().remaining(), 0);
    }
    assert!((400..=560).contains(&(size_of_table() - before)));
    assert!((400..=560).contains(&redis.query::<u64>(&format!("MEMORY USAGE sluicegate:api:{{{KEY}}}"))));
}

#[test]
fn leases_of_version_1_open_whole() {
    let samples = [
        include_str!("../../../../../tests/golden/redis-leases-1.txt"),
        include_str!("../../../../../tests/golden/memcached-leases-1.txt"),
    ];
    for (server, sample) in one_of_each().iter().zip(samples) {
        let (raw, store) = (Raw(server), open(&format!("{}?{EXACT}&timeout=30s", server.url())));
        if let Some(folder) = std::env::var_os("WRITE_GOLDEN") {
            write_leases(&store);
            let lines: String = raw.keys().iter().map(|key| format!("{key} {}\n", raw.leases(key))).collect();
            let name = format!("{}-leases.txt", server.url().split(':').next().unwrap());
            std::fs::write(std::path::Path::new(&folder).join(name), lines).unwrap();
        }
        sample
            .lines()
            .map(|line| line.split_once(' ').unwrap())
            .for_each(|(key, text)| raw.set_leases(key, text));
        assert_holds_leases(&store);
    }
}

/// The sample's waiter arrived in 2026, and its ticket lasts until 2128.
#[test]
fn a_wait_gives_way_to_a_ticket_of_version_1() {
    let server = Server::redis("");
    let (key, ticket) =
        include_str!("../../../../../tests/golden/redis-tickets-1.txt").trim_end().split_once(' ').unwrap();
    Raw(&server).set_leases(key, ticket);
    let limiter = limiter(&open(&format!("{}?{REAL}", server.url())), "5/hour");
    let wait = |key| limiter.wait(key, 1, Duration::from_millis(50)).unwrap().allowed();
    assert_eq!((wait("a"), wait("b")), (false, true));
}

#[test]
fn a_keys_leases_expire_with_the_last_of_them() {
    for server in &one_of_each() {
        let store = open(&format!("{}?{REAL}", server.url()));
        let _held = [granted(&slots(&store, 2, LASTING), "a"), granted(&slots(&store, 2, LASTING / 2), "a")];
        assert!((3570..=3605).contains(&Raw(server).seconds_left("sluicegate:downloads:{a}:leases")));
    }
}

#[test]
fn foreign_or_later_leases_fail_their_own_key_and_are_left_alone() {
    let key = |key: &str| format!("sluicegate:downloads:{{{key}}}:leases");
    for server in &one_of_each() {
        let (raw, limiter) = (Raw(server), slots(&open(&format!("{}?{REAL}", server.url())), 1, LASTING));
        let texts = if raw.is_redis() { ["-2 version", "5 member"] } else { ["0200000000000000", "00"] };
        for ((name, cause), text) in
            [("later", "format version 2"), ("foreign", "ends in :leases")].iter().zip(texts)
        {
            raw.set_leases(&key(name), text);
            let error = limiter.acquire(name, NOW).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
            assert_eq!(raw.leases(&key(name)), text);
        }
        raw.set(&key("text"), b"17");
        assert!(limiter.acquire("text", NOW).unwrap_err().to_string().contains("damaged"));
        assert!(is_free(&limiter, "good"));
    }
}
