//! What happened in an outage reaches the store, once, and as of when it happened.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use fastrand::Rng;
use sluicegate::{Algorithm, Decision, Limiter, OnError, Reason};
use sluicegate_servers::{Fault, Leg, Proxy, Server, Weather, eventually, soak};

use super::{ALGORITHMS, DAY, Stores, admitted, used};
use crate::child::Child;
use crate::hosts::forbid_threads;
use crate::own_servers::{WAYS, on_each_server, on_each_server_each_way};
use crate::random::{self, START};
use crate::stores::{EXACT, Fresh, open, remote};

/// What a busy machine may add to a time that the manual promises.
const SLACK: Duration = Duration::from_secs(2);

fn refund(limiter: &Limiter, key: &str, decision: &Decision) {
    limiter.refund(key, decision.cost(), Some(decision.at())).unwrap();
}

#[test]
fn usage_and_bans_from_a_freeze_reach_the_store_with_no_further_call() {
    on_each_server_each_way(|server, consume| {
        let stores = Stores::on(&server.url());
        let limiters = ALGORITHMS.map(|rules| stores.limiters(rules, rules));
        let [login, login_witness] = stores.limiters("login", "5/minute block=1d");
        server.freeze();
        assert_eq!(limiters.each_ref().map(|[limiter, _]| admitted(limiter, "a", consume)), [100; 6]);
        assert_eq!(admitted(&login, "earned", consume), 5);
        login.block("laid", DAY).unwrap();
        server.resume();

        let start = Instant::now();
        eventually("the store has it all", || {
            limiters.iter().all(|[_, witness]| used(witness, "a") == 100)
                && ["earned", "laid"]
                    .iter()
                    .all(|key| login_witness.peek(key, 1).unwrap().retry_after() > Some(DAY / 2))
        });
        assert!(start.elapsed() < Duration::from_secs(2) + SLACK, "{:?}", start.elapsed());
    });
}

#[test]
fn a_key_that_was_spent_in_a_freeze_gets_nothing_more_at_any_moment_after_it() {
    on_each_server_each_way(|server, consume| {
        let stores = Stores::on(&server.url());
        let [limiter, witness] = stores.limiters("api", "100/day");
        // Its breaker has seen no failure.
        let neighbour =
            Limiter::new("api", "100/day", &open(&format!("{}&timeout=30s", stores.url))).unwrap();
        server.freeze();
        assert_eq!(admitted(&limiter, "a", consume), 100);
        server.resume();
        assert_eq!(admitted(&neighbour, "a", consume), 0);
        eventually("the store decides", || {
            let decision = consume(&limiter, "a").unwrap();
            assert!(!decision.allowed());
            !decision.degraded()
        });
        assert_eq!(used(&witness, "a"), 100);
    });
}

#[test]
fn a_refund_is_right_whenever_it_comes() {
    on_each_server_each_way(|server, consume| {
        for rules in ALGORITHMS.into_iter().chain(["1000/week"]) {
            let stores = Stores::on(&server.url());
            let [limiter, witness] = stores.limiters("api", rules);
            let before = [(); 2].map(|()| consume(&limiter, "old").unwrap());
            server.freeze();
            // The first was sent, and the server will run it when it wakes.
            let during = [(); 6].map(|()| consume(&limiter, "new").unwrap());
            assert!(during.iter().all(|decision| decision.degraded() && decision.allowed()));
            refund(&limiter, "old", &before[0]);
            refund(&limiter, "new", &during[1]);
            server.resume();
            refund(&limiter, "new", &during[2]);
            eventually(&format!("it has all of {rules}"), || {
                [used(&witness, "old"), used(&witness, "new")] == [1, 4]
            });
            stores.await_store();
            [0, 5].iter().for_each(|&index| refund(&limiter, "new", &during[index]));
            eventually("they are refunded", || used(&witness, "new") == 2);
        }
    });
}

#[test]
fn a_call_that_was_refused_while_its_request_was_on_its_way_is_not_charged() {
    let redis = Server::redis("");
    let proxy = Proxy::start([redis.port()], 1);
    let stores = Stores::on(&proxy.reroute(&redis.url()));
    let [limiter, witness] = stores.limiters("api", "100/day");
    // The call runs in time, and its reply is held up until the caller has been answered.
    static IS_ANSWERED: AtomicBool = AtomicBool::new(false);
    proxy.tamper(|leg, _| {
        eventually("the caller is answered", || leg == Leg::Request || IS_ANSWERED.load(Relaxed));
    });
    assert_eq!(limiter.with_on_error(OnError::Deny).consume("a", 7).unwrap().reason(), Reason::StoreError);
    IS_ANSWERED.store(true, Relaxed);
    eventually("it was charged and withdrawn", || {
        redis.statistic("cmdstat_set:calls=") >= 2 && used(&witness, "a") == 0
    });
}

/// A process's first call spends its time-out on reading the overrides, and gives its own request only a moment.
#[test]
fn a_first_call_that_is_admitted_in_a_freeze_reaches_the_store() {
    on_each_server_each_way(|server, consume| {
        let [limiter, witness] = Stores::unused_on(&server.url()).limiters("api", "100/day");
        server.freeze();
        let decision = consume(&limiter, "a").unwrap();
        assert!(decision.allowed() && decision.degraded());
        server.resume();
        eventually("the store has the call", || used(&witness, "a") == 1);
    });
}

#[test]
fn a_request_that_a_frozen_server_finds_on_waking_changes_nothing() {
    type Step = fn(&Limiter, &Limiter, &Server);
    // Each first call in a freeze is sent and times out. Then come the block that must be left, and the usage.
    let cases: [(Step, Option<Duration>, u64); 4] = [
        (
            |own, _, server| {
                own.block("a", DAY).unwrap();
                server.freeze();
                own.block("a", Duration::from_millis(1)).unwrap();
            },
            Some(DAY / 2),
            0,
        ),
        (
            |own, other, server| {
                assert!(other.consume("a", 10).unwrap().allowed());
                server.freeze();
                assert!(own.consume("a", 1).unwrap().allowed());
            },
            None,
            11,
        ),
        (
            |own, _, server| {
                assert!(own.consume("a", 4).unwrap().allowed());
                server.freeze();
                assert!(own.consume("a", 3).unwrap().allowed());
                own.refund("a", 5, None).unwrap();
            },
            None,
            2,
        ),
        (
            |own, _, server| {
                server.freeze();
                own.block("a", Duration::from_millis(300)).unwrap();
            },
            None,
            0,
        ),
    ];
    std::thread::scope(|scope| {
        for (step, least_block, usage) in cases {
            scope.spawn(move || {
                on_each_server(|server| {
                    let stores = Stores::on(&server.url());
                    let [own, other] = stores.limiters("api", "10/hour block=1d");
                    step(&own, &other, &server);
                    // The deadline is by the server's own clock.
                    std::thread::sleep(Duration::from_millis(400));
                    server.resume();
                    let is_blocked = || other.peek("a", 1).unwrap().reason() == Reason::Blocked;
                    assert_eq!(is_blocked(), least_block.is_some());
                    eventually("the store has the usage", || used(&other, "a") == usage);
                    assert_eq!(is_blocked(), least_block.is_some());
                    assert!(other.peek("a", 1).unwrap().retry_after() >= least_block);
                });
            });
        }
    });
}

#[test]
fn a_backlog_outlives_the_process_that_made_it() {
    let mut redis = Server::redis("");
    let stores = Stores::on(&redis.url());
    let [limiter, witness] = stores.limiters("api", "100/day");
    redis.kill();
    assert_eq!(Child::fork(|| limiter.consume("a", 60).unwrap().allowed().into()).exit_status(), 1);
    redis.start();
    eventually("a call on another key has it sent", || {
        limiter.peek("b", 1).is_ok() && used(&witness, "a") == 60
    });
}

#[test]
fn a_backlog_whose_reply_is_lost_is_sent_again_and_counted_once() {
    static IS_ARMED: AtomicBool = AtomicBool::new(false);
    for server in [Server::redis(""), Server::memcached(&[])] {
        let proxy = Proxy::start([server.port()], 1);
        let stores = Stores::on(&proxy.reroute(&server.url()));
        let limiters = ALGORITHMS.map(|rules| stores.limiters(rules, rules));
        proxy.disconnect();
        assert!(limiters.iter().all(|[limiter, _]| limiter.consume("a", 30).unwrap().degraded()));
        // The first few replies to a write arrive as rubbish.
        let spoilt = std::sync::atomic::AtomicU32::new(0);
        proxy.tamper(move |leg, bytes| {
            let is_write = bytes.windows(3).any(|part| part == b"{a}") && !bytes.starts_with(b"gets");
            match leg {
                Leg::Request => IS_ARMED.store(is_write, Relaxed),
                Leg::Reply if IS_ARMED.load(Relaxed) && spoilt.fetch_add(1, Relaxed) < 4 => {
                    *bytes = b"?\r\n".into()
                }
                Leg::Reply => {}
            }
        });
        proxy.reconnect();
        eventually("the store decides", || {
            limiters.iter().all(|[it, _]| !it.peek("a", 1).unwrap().degraded())
        });
        proxy.tamper(|_, _| {});
        assert_eq!(limiters.each_ref().map(|[_, witness]| used(witness, "a")), [30; 6]);
        assert!(stores.witness.inspect(ALGORITHMS[0], "a").unwrap().unwrap().sections.len() == 1);
    }
}

#[test]
fn a_server_whose_packets_were_dropped_is_noticed_soon_after_it_is_back() {
    let redis = Server::redis("");
    let proxy = Proxy::start([redis.port()], 1);
    // A probe that waited for this long would be too late.
    let store = open(&format!("{}&timeout=10s", Stores::on(&proxy.reroute(&redis.url())).url));
    let limiter = Limiter::new("api", "100/day", &store).unwrap();
    proxy.disconnect();
    assert!((0..3).all(|_| limiter.peek("a", 1).unwrap().degraded()));
    proxy.set_weather(Weather { rate: 1.0, faults: &[Fault::Drop], ..Weather::CALM });
    proxy.reconnect();
    eventually("a probe is left waiting", || !proxy.tally().is_empty());
    proxy.set_weather(Weather::CALM);
    let start = Instant::now();
    eventually("the store decides", || !limiter.peek("a", 1).unwrap().degraded());
    assert!(start.elapsed() < Duration::from_millis(250) + SLACK, "{:?}", start.elapsed());
}

#[test]
fn usage_adds_up_when_a_key_that_began_elsewhere_is_first_seen_during_the_outage() {
    let redis = Server::redis("");
    let proxy = Proxy::start([redis.port()], 1);
    let stores = Stores::on(&proxy.reroute(&redis.url()));
    let limiters = ALGORITHMS.map(|rules| stores.limiters(rules, rules));
    assert!(limiters.iter().all(|[_, witness]| witness.consume("a", 2).unwrap().allowed()));
    redis.query::<()>("CONFIG SET maxmemory 1");
    proxy.disconnect();
    eventually("the store is cut off", || limiters[0][0].peek("b", 1).unwrap().degraded());
    // The first is sealed for sending, and later usage joins the second.
    for cost in [1, 2] {
        assert!(limiters.iter().all(|[limiter, _]| limiter.consume("a", cost).unwrap().degraded()));
    }
    proxy.reconnect();
    // A full server shows its records.
    eventually("the copy has the store's usage", || {
        limiters.iter().all(|[limiter, _]| limiter.peek("a", 1).unwrap().remaining() == 95)
    });
    assert_eq!(limiters.each_ref().map(|[it, _]| admitted(it, "a", WAYS[0])), [95; 6]);
    redis.query::<()>("CONFIG SET maxmemory 0");
    assert_eq!(limiters.each_ref().map(|[limiter, _]| used(limiter, "a")), [100; 6]);
}

#[test]
fn a_long_outage_does_not_lock_out_a_short_rule() {
    for algorithm in ["", "fixed_window", "sliding_window", "token_bucket", "refill=step"] {
        let redis = Server::redis("");
        let store = remote(&redis.url(), "clock=manual");
        let limiter = Limiter::new("api", &format!("10/second {algorithm}; 50000/day"), &store).unwrap();
        redis.query::<()>("CONFIG SET maxmemory 1");
        for _ in 0..360 {
            assert!(limiter.consume("a", 10).unwrap().allowed());
            store.advance(Duration::from_secs(10)).unwrap();
        }
        redis.query::<()>("CONFIG SET maxmemory 0");
        let usage = limiter.usage("a").unwrap();
        assert_eq!([usage[0].used, usage[1].used], [0, 3600], "{algorithm}");
        assert!(limiter.consume("a", 10).is_ok_and(|decision| decision.allowed() && !decision.degraded()));
    }
}

/// A sliding window is forgotten once it weighs less than one call. The store's own usage and each of the two backlogs
/// are rounded so by themselves, where with no outage only their sum would be.
fn have_rounded_apart(expected: &Limiter, found: &Limiter) -> bool {
    let rows = expected.usage("a").unwrap().into_iter().zip(found.usage("a").unwrap()).zip(expected.rules());
    let mut differences = rows
        .filter(|((expected, found), rule)| rule.algorithm == Algorithm::SlidingWindow && expected != found);
    differences.any(|((expected, found), _)| {
        assert!((found.used..=found.used + 2).contains(&expected.used), "{expected:?} {found:?}");
        true
    })
}

/// A full Redis fails every write at once, so outages can come and go between any two calls.
#[test]
fn one_machine_gets_the_answers_that_it_would_with_no_outage() {
    let (redis, reference) = (Server::redis(""), Fresh::memory(EXACT));
    let (mut admin, store) = (redis.connect().unwrap(), remote(&redis.url(), "clock=manual"));
    let mut run = |seed: u64| {
        let mut rng = Rng::with_seed(seed);
        let expected = random::limiter(&mut rng, &seed.to_string(), &reference.store, 2, true);
        let rules = expected.rules().iter().map(|rule| rule.text.clone()).collect::<Vec<_>>().join("; ");
        let found = Limiter::new(expected.name(), &rules, &store).unwrap();
        // A large log's entry keeps the time of a call that has joined it, even after that is refunded. A call that is
        // refunded before it is sent leaves no such trace.
        let has_refunds =
            expected.rules().iter().all(|it| it.algorithm != Algorithm::SlidingLog || it.count <= 128);
        let (mut now, mut decisions) = (START, Vec::<Decision>::new());
        for call in 0..60 {
            if rng.u8(..5) == 0 {
                redis::cmd("CONFIG")
                    .arg(&["SET", "maxmemory"])
                    .arg(rng.u8(..3).min(1))
                    .exec(&mut admin)
                    .unwrap();
            }
            let (cost, pause) = random::cost_and_pause(&mut rng, &expected);
            now += pause / rng.choice([1, 10, 100]).unwrap();
            [&store, &reference.store].iter().for_each(|store| store.set_time(now).unwrap());
            if have_rounded_apart(&expected, &found) {
                break;
            }
            if rng.u8(..6) == 0 && !decisions.is_empty() {
                let decision = decisions.swap_remove(rng.usize(..decisions.len()));
                [&expected, &found].iter().for_each(|limiter| refund(limiter, "a", &decision));
                continue;
            }
            let is_charge = rng.u8(..8) == 0;
            let decide = |limiter: &Limiter| {
                if is_charge { limiter.charge("a", cost) } else { limiter.consume("a", cost) }
            };
            let [expected, found] = [&expected, &found].map(|limiter| decide(limiter).unwrap());
            let fields = |it: &Decision| (it.reason(), it.remaining(), it.retry_after(), it.delay());
            assert_eq!(fields(&found), fields(&expected), "seed {seed}, call {call}: {rules}");
            decisions.extend((has_refunds && found.allowed()).then_some(found));
        }
    };
    let child = Child::fork(|| {
        // The thread that sends backlogs could read the manual clock just before it jumps, and so act in the past.
        store.ping().unwrap();
        forbid_threads();
        (0..soak(150, 5000)).for_each(&mut run);
        1
    });
    assert_eq!(child.exit_status(), 1);
}

#[test]
fn a_block_that_grew_during_an_outage_goes_on_growing_in_the_store() {
    on_each_server(|mut server| {
        let stores = Stores::on(&server.url());
        let [own, witness] = stores.limiters("login", "1/day block=1h block_max=1d");
        server.kill();
        assert_eq!([(); 2].map(|()| own.consume("ada", 1).unwrap().allowed()), [true, false]);
        server.start();
        stores.await_store();
        let last_block =
            || witness.store().inspect("login", "ada").ok().flatten().map(|it| it.last_block.as_secs());
        eventually("the store has the history", || last_block() == Some(3600));
        witness.block("ada", Duration::ZERO).unwrap();
        assert!(!witness.consume("ada", 1).unwrap().allowed());
        assert_eq!(last_block(), Some(7200));
    });
}
