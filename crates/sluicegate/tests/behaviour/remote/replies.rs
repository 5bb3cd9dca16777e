//! Errors that are about one call of a batch, and replies that never end.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use futures_executor::block_on;
use futures_util::future::join_all;
use sluicegate::{Limiter, MAX_WAIT, Reason, operator};
use sluicegate_servers::{Server, eventually};

use super::{QUICK, in_time, limiter};
use crate::stores::remote;

/// Far more than any real reply, with room for the system's buffers.
const TOO_MUCH: usize = 96 << 20;

/// A server for one connection. It accepts the greeting, answers the next request with `beginning`, and then
/// repeats `filler` until the client hangs up. Gives its URL, and at the end how much it sent.
fn babbler(scheme: &str, beginning: &str, filler: &str) -> (String, mpsc::Receiver<usize>) {
    let (listener, (sender, sent)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("{scheme}://{}", listener.local_addr().unwrap());
    let (beginning, filler) = (beginning.to_owned(), filler.repeat(1 << 14));
    std::thread::spawn(move || {
        let (mut client, mut request) = (listener.accept().unwrap().0, [0; 4096]);
        while let Ok(length @ 1..) = client.read(&mut request) {
            match &request[..length] {
                b"version\r\n" => client.write_all(b"VERSION 1.6\r\n").unwrap(),
                b"version\r\nstats settings\r\n" => client.write_all(b"VERSION 1.6\r\nEND\r\n").unwrap(),
                greeting if greeting.starts_with(b"*1\r\n$4\r\nPING") => {
                    client.write_all(b"+PONG\r\n:1\r\n$0\r\n\r\n").unwrap()
                }
                _ => break,
            }
        }
        let mut total = 0;
        let _ = client.write_all(beginning.as_bytes());
        while !filler.is_empty() && total < TOO_MUCH && client.write_all(filler.as_bytes()).is_ok() {
            total += filler.len();
        }
        let _ = sender.send(total);
    });
    (url, sent)
}

#[test]
fn a_reply_that_never_ends_fails_by_the_time_out() {
    for (scheme, beginning, filler) in [
        ("redis", "$999999999999\r\n", "xxxx"),
        ("redis", "*999999999999\r\n", ":1\r\n"),
        ("redis", "+", "xxxx"),
        ("memcached", "VALUE a 0 999999999999 1\r\n", "xxxx"),
    ] {
        let limiter = limiter(&remote(&babbler(scheme, beginning, filler).0, QUICK), "1/hour");
        assert!(in_time(|| limiter.usage("a")).is_err(), "{beginning}");
    }
}

#[test]
fn a_long_time_out_does_not_let_a_reply_fill_memory() {
    let (url, sent) = babbler("redis", "$999999999999\r\n", "xxxx");
    let error = limiter(&remote(&url, ""), "1/hour").overrides().unwrap_err();
    assert!(sent.recv().unwrap() < TOO_MUCH && error.to_string().contains("longer than 64 MB"), "{error}");

    let (url, sent) = babbler("memcached", "", &format!("STAT a {}\r\n", "x".repeat(100)));
    assert!(operator::servers(&remote(&url, "")).unwrap()[0].1.is_err());
    assert!(sent.recv().unwrap() < TOO_MUCH);
}

#[test]
fn each_release_of_redis_gets_the_hint_when_the_script_lacks_a_permission() {
    for words in [
        "@user_script: 9: The user executing the script can't run this command or subcommand",
        "ERR The user executing the script can't access at least one of the keys mentioned",
        "ERR ACL failure in script: User READONLY has no permissions to run the 'set' command",
    ] {
        let (url, _) = babbler("redis", &format!("-{words}\r\n"), "");
        let error = limiter(&remote(&url, ""), "1/hour").overrides().unwrap_err().to_string();
        assert!(error.contains(words) && error.contains("the user needs +eval"), "{error}");
    }
}

fn assert_only_new_keys_fail(limiter: &Limiter, cause: &str) {
    let calls = (0..80).flat_map(|_| ["new", "spent", "blocked"]).map(|key| limiter.consume_async(key, 1));
    for trio in block_on(join_all(calls)).chunks(3) {
        assert!(trio[0].as_ref().is_err_and(|error| error.to_string().contains(cause)), "{trio:?}");
        let reasons = [1, 2].map(|index| trio[index].as_ref().unwrap().reason());
        assert_eq!(reasons, [Reason::Limited, Reason::Blocked]);
    }
}

#[test]
fn a_redis_that_refuses_writes_still_refuses_the_spent_keys_of_a_batch() {
    let redis = Server::redis("");
    let limiter = limiter(&remote(&redis.url(), "on_error=raise"), "1/hour");
    assert!(limiter.consume("spent", 1).unwrap().allowed());
    limiter.block("blocked", MAX_WAIT).unwrap();

    redis.query::<()>("CONFIG SET maxmemory 1");
    assert_only_new_keys_fail(&limiter, "OOM");
    redis.query::<()>("CONFIG SET maxmemory 0");

    // Redis 6.2 lets a script write however few replicas there are.
    if redis.statistic("redis_version:") >= 7 {
        redis.query::<()>("CONFIG SET min-replicas-to-write 1");
        assert_only_new_keys_fail(&limiter, "NOREPLICAS");
        redis.query::<()>("CONFIG SET min-replicas-to-write 0");
    }

    std::fs::create_dir(redis.folder().join("dump.rdb")).unwrap();
    redis::cmd("CONFIG").arg(&["SET", "save", "3600 1"]).exec(&mut redis.connect().unwrap()).unwrap();
    redis.query::<()>("BGSAVE");
    eventually("saving has failed", || redis.try_query::<()>("PING").is_err());
    redis.query::<()>("CLIENT KILL TYPE normal");
    assert_only_new_keys_fail(&limiter, "MISCONF");
}

#[test]
fn a_batch_that_was_forbidden_halfway_charges_nothing_twice() {
    let redis = Server::redis("user default on nopass ~* +@all -del");
    let limiter = limiter(&remote(&redis.url(), ""), "1000/hour");
    // In each batch the count is written, and then the deletion is refused.
    let limiter = &limiter;
    let calls = (0..200).map(|number| async move {
        if number % 2 == 0 {
            drop(limiter.consume_async("a", 1).await)
        } else {
            drop(limiter.reset_async("b").await)
        }
    });
    block_on(join_all(calls));
    assert_eq!(limiter.usage("a").unwrap()[0].used, 100);
}
