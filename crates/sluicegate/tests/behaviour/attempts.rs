//! Attempts that run at the same time. The conformance cases have those that follow one another.

use std::sync::Barrier;
use std::thread;

use futures_executor::block_on;
use futures_util::future::join_all;
use sluicegate::{Attempt, Limiter, Reason};
use sluicegate_servers::eventually;

use crate::stores::on_each_store;

const RULES: &str = "5/hour block=1h block_max=1d";

#[test]
fn parallel_guesses_get_only_the_limit_and_then_a_block() {
    on_each_store(|store| {
        let (logins, barrier) = (Limiter::new("login", RULES, store).unwrap(), Barrier::new(16));
        let guess = || {
            barrier.wait();
            logins.attempt("ada").unwrap().allowed()
        };
        let allowed =
            thread::scope(|scope| [(); 16].map(|()| scope.spawn(guess)).map(|it| it.join().unwrap()));
        assert_eq!(allowed.iter().filter(|&&it| it).count(), 5);
        assert_eq!(logins.peek("ada", 1).unwrap().reason(), Reason::Blocked);
        assert_eq!(store.inspect("login", "ada").unwrap().unwrap().last_block.as_secs(), 3600);
    });
}

#[test]
fn parallel_right_passwords_start_no_block() {
    on_each_store(|store| {
        let logins = Limiter::new("login", RULES, store).unwrap();
        let attempts =
            block_on(join_all((0..20).map(|_| logins.attempt_async("ada")))).into_iter().map(Result::unwrap);
        let (allowed, refused): (Vec<_>, Vec<_>) = attempts.partition(Attempt::allowed);
        assert_eq!(allowed.len(), 5);
        refused.into_iter().for_each(Attempt::fail);
        block_on(join_all(allowed.into_iter().map(Attempt::succeed_async)));
        assert_eq!(store.inspect("login", "ada").unwrap(), None);
    });
}

#[test]
fn an_async_attempt_that_is_dropped_fails_in_the_background() {
    on_each_store(|store| {
        let logins = Limiter::new("login", "1/hour block=2h", store).unwrap();
        drop(block_on(logins.attempt_async("ada")).unwrap());
        eventually("the block starts", || logins.peek("ada", 1).unwrap().reason() == Reason::Blocked);
    });
}
