//! Servers that a test has to itself, so that it may harm them.

use futures_executor::block_on;
use sluicegate::{Decision, Error, Limiter};
use sluicegate_servers::Server;

pub type Consume = fn(&Limiter, &str) -> Result<Decision, Error>;

/// The blocking call and the async one.
pub const WAYS: [Consume; 2] =
    [|limiter, key| limiter.consume(key, 1), |limiter, key| block_on(limiter.consume_async(key, 1))];

/// Runs `test` on a new server of each kind, all at once, because they mostly wait.
pub fn on_each_server(test: impl Fn(Server) + Sync) {
    std::thread::scope(|scope| {
        scope.spawn(|| test(Server::redis("")));
        scope.spawn(|| test(Server::memcached(&[])));
    });
}

/// The same, for each way to call.
pub fn on_each_server_each_way(test: impl Fn(Server, Consume) + Sync) {
    std::thread::scope(|scope| {
        for consume in WAYS {
            let test = &test;
            scope.spawn(move || on_each_server(|server| test(server, consume)));
        }
    });
}
