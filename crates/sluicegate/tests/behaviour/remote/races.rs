//! Many callers on one limit.

use futures_executor::block_on;
use futures_util::future::join_all;
use sluicegate::{Limiter, Reason, consume_all};
use sluicegate_servers::Server;

use super::limiter;
use crate::stores::{on_each_of, remote_urls};

fn in_threads(count: usize, work: impl Fn(usize) -> u64 + Sync) -> u64 {
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..count).map(|number| scope.spawn(move || work(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    })
}

#[test]
fn threads_and_batches_are_granted_exactly_the_limit() {
    on_each_of(&remote_urls(), "on_error=raise", |store| {
        let limiter = limiter(store, "500/year");
        let granted = in_threads(8, |number| {
            let decisions = match number % 2 {
                0 => (0..100).map(|_| limiter.consume("a", 1)).collect(),
                _ => block_on(join_all((0..100).map(|_| limiter.consume_async("a", 1)))),
            };
            decisions.into_iter().map(|decision| decision.unwrap().cost()).sum()
        });
        assert_eq!((granted, limiter.usage("a").unwrap()[0].used), (500, 500));
    });
}

#[test]
fn racing_calls_over_several_records_charge_all_or_none() {
    on_each_of(&remote_urls(), "on_error=raise", |store| {
        let (wide, narrow) =
            (limiter(store, "1000/year fixed_window"), Limiter::new("narrow", "3/year", store).unwrap());
        let granted = in_threads(6, |_| {
            let decide =
                |round: u32| consume_all(&[(&wide, "all", 1), (&narrow, &round.to_string(), 1)]).unwrap();
            (0..40).filter(|&round| decide(round).allowed()).count() as u64
        });
        assert_eq!((granted, wide.usage("all").unwrap()[0].used), (120, 120));
    });
}

#[test]
fn one_time_refunds_every_item_of_a_call_in_parts() {
    on_each_of(&remote_urls(), "on_error=raise", |store| {
        let (limiter, keys) = (limiter(store, "5/hour"), ["a", "b", "c"]);
        let decision = consume_all(&keys.map(|key| (&limiter, key, 2))).unwrap();
        keys.iter().for_each(|key| limiter.refund(key, 2, Some(decision.at())).unwrap());
        assert_eq!(keys.map(|key| limiter.usage(key).unwrap()[0].used), [0; 3]);
    });
}

/// A proxy lets a rival write between each of our reads and our write.
#[test]
fn losing_every_swap_refuses_whatever_the_policy_and_leaves_the_breaker_closed() {
    use std::io::{Read, Write};
    use std::net::{TcpListener, TcpStream};

    let memcached = Server::memcached(&[]);
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let open = |address| crate::stores::open(&format!("memcached://{address}&on_error=allow"));
    let ours = limiter(&open(format!("{}?timeout=500ms", proxy.local_addr().unwrap())), "1000000/hour");
    let rival = limiter(&open(format!("{}?timeout=30s", memcached.address())), "1000000/hour");
    let address = memcached.address();
    std::thread::spawn(move || {
        for mut client in proxy.incoming().map(Result::unwrap) {
            let (mut server, rival) = (TcpStream::connect(&address).unwrap(), rival.clone());
            let (mut back, mut replies) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut replies, &mut back));
            std::thread::spawn(move || {
                let mut buffer = [0; 8192];
                while let Ok(length @ 1..) = client.read(&mut buffer) {
                    if buffer.starts_with(b"cas sluicegate:api:{hot}")
                        || buffer.starts_with(b"add sluicegate:api:{hot}")
                    {
                        let _ = rival.consume("hot", 1);
                    }
                    let _ = server.write_all(&buffer[..length]);
                }
            });
        }
    });
    super::recovery(&ours, "hot");
    for decision in [ours.consume("hot", 1), block_on(ours.consume_async("hot", 1))] {
        assert_eq!(decision.unwrap().reason(), Reason::StoreError);
    }
    assert!(!ours.consume("calm", 1).unwrap().degraded());
}
