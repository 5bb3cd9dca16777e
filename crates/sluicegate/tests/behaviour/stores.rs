//! Fresh stores for tests.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use sluicegate::Store;
use sluicegate_servers::{Cluster, SecureRedis, Sentinels, Server};
use tempfile::TempDir;

use crate::logging;

/// Servers that tests share. A test that harms one starts its own.
pub static REDIS: LazyLock<Server> = LazyLock::new(|| Server::redis(""));
pub static SECURE: LazyLock<SecureRedis> = LazyLock::new(|| SecureRedis::start(false));
pub static SENTINELS: LazyLock<Sentinels> = LazyLock::new(Sentinels::start);
pub static CLUSTER: LazyLock<Cluster> = LazyLock::new(Cluster::start);
pub static MEMCACHED: LazyLock<[Server; 2]> =
    LazyLock::new(|| [Server::memcached(&[]), Server::memcached(&[])]);

pub const EXACT: &str = "clock=manual&on_error=raise";

/// A store, with what must live as long as it does.
pub struct Fresh {
    pub store: Store,
    folder: TempDir,
}

impl Fresh {
    pub fn memory(options: &str) -> Self {
        Self { store: open(&format!("memory://?{options}")), folder: TempDir::new().unwrap() }
    }

    pub fn shared(options: &str) -> Self {
        let folder = TempDir::new().unwrap();
        Self { store: open(&format!("shared://{}/limits?{options}", folder.path().display())), folder }
    }

    /// Where a shared store's file is.
    pub fn path(&self) -> PathBuf {
        self.folder.path().join("limits")
    }
}

pub fn open(url: &str) -> Store {
    logging::start();
    Store::open(url).unwrap()
}

/// A prefix that no other store has, in this run or an earlier one: the machine's local copy outlives a run.
pub fn new_prefix() -> String {
    static RUN: LazyLock<u64> = LazyLock::new(|| fastrand::u64(..));
    static COUNT: AtomicU64 = AtomicU64::new(0);
    // A forked child counts on from where its parent was.
    format!("sluicegate:{:x}-{}-{}:", *RUN, std::process::id(), COUNT.fetch_add(1, Relaxed))
}

/// An empty store on the servers of `url`. Unless the options say otherwise, a slow machine can't time it out.
pub fn remote(url: &str, options: &str) -> Store {
    let separator = if url.contains('?') { '&' } else { '?' };
    let timeout = if options.contains("timeout=") { "" } else { "&timeout=30s" };
    open(&format!("{url}{separator}prefix={}&{options}{timeout}", new_prefix()))
}

pub fn memcached_url() -> String {
    format!("{},{}", MEMCACHED[0].url(), MEMCACHED[1].address())
}

/// One of each way to decide remotely.
pub fn remote_urls() -> [String; 3] {
    [REDIS.url(), CLUSTER.url(), memcached_url()]
}

/// Runs `test` on each kind of store that keeps its own table.
pub fn on_each_table(options: &str, test: impl Fn(&Store)) {
    for fresh in [Fresh::memory(options), Fresh::shared(options)] {
        println!("on {:?}", fresh.store);
        test(&fresh.store);
    }
}

pub fn on_each_of(urls: &[String], options: &str, test: impl Fn(&Store)) {
    for store in urls.iter().map(|url| remote(url, options)) {
        println!("on {store:?}");
        test(&store);
    }
}

/// Runs `test` on each kind of store, under a manual clock, with failures as errors.
pub fn on_each_store(test: impl Fn(&Store)) {
    on_each_table(EXACT, &test);
    on_each_of(&remote_urls(), EXACT, test);
}

/// The same, on each that can list its keys.
pub fn on_each_listable_store(test: impl Fn(&Store)) {
    on_each_table(EXACT, &test);
    on_each_of(&[REDIS.url(), CLUSTER.url()], EXACT, test);
}

/// Runs `test` on each kind of store, on real time, with failures as errors.
pub fn on_each_real_clock(test: impl Fn(&Store)) {
    on_each_table("on_error=raise", &test);
    on_each_of(&remote_urls(), "on_error=raise", test);
}

/// The same, on all of them at once, for a test that mostly waits.
pub fn on_all_real_clocks(test: impl Fn(&Store) + Sync) {
    let tables = [Fresh::memory("on_error=raise"), Fresh::shared("on_error=raise&timeout=30s")];
    let remotes = remote_urls().map(|url| remote(&url, "on_error=raise"));
    std::thread::scope(|scope| {
        for store in tables.iter().map(|fresh| &fresh.store).chain(&remotes) {
            let thread = std::thread::Builder::new().name(store.url().to_owned());
            thread.spawn_scoped(scope, || test(store)).unwrap();
        }
    });
}
