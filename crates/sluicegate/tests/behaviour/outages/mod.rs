//! A failing or busy store never lifts a limit. Unless a test says otherwise, it has the default settings.

mod busy;
mod catching_up;
mod copy_file;
mod last_known;
mod leases;
mod log;
mod simulation;

use std::time::Duration;

use sluicegate::{Limiter, Store};
use sluicegate_servers::eventually;

use crate::own_servers::Consume;
use crate::stores::{new_prefix, open};

const DAY: Duration = Duration::from_secs(86_400);
/// Each algorithm, with a limit of 100 that a test is too short to see refill.
const ALGORITHMS: [&str; 6] = [
    "100/week",
    "100/week fixed_window",
    "100/year align=UTC",
    "100/week sliding_window",
    "100/week token_bucket",
    "100/week refill=step",
];

/// An empty store on some servers, as a program with default settings has it and as another machine sees it.
struct Stores {
    own: Store,
    /// It keeps no local copy, and so shows what the servers hold.
    witness: Store,
    url: String,
}

impl Stores {
    fn on(servers: &str) -> Self {
        let stores = Self::unused_on(servers);
        stores.await_store();
        stores
    }

    fn unused_on(servers: &str) -> Self {
        let url = format!("{servers}?prefix={}", new_prefix());
        let witness = sluicegate::operator::open_without_copy(&format!("{url}&timeout=30s&on_error=raise"));
        Self { own: open(&url), witness: witness.unwrap(), url }
    }

    fn limiters(&self, name: &str, rules: &str) -> [Limiter; 2] {
        [&self.own, &self.witness].map(|store| Limiter::new(name, rules, store).unwrap())
    }

    /// Returns when the store decides again, and has an idle connection.
    fn await_store(&self) {
        let [probe, _] = self.limiters("probe", "1/s");
        eventually("the store answers", || !probe.peek("", 1).unwrap().degraded());
    }
}

/// How many of 150 calls are allowed.
fn admitted(limiter: &Limiter, key: &str, consume: Consume) -> usize {
    (0..150).filter(|_| consume(limiter, key).unwrap().allowed()).count()
}

fn used(limiter: &Limiter, key: &str) -> u64 {
    limiter.usage(key).unwrap()[0].used
}
