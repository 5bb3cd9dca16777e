//! Where counts are kept.

mod backend;
mod fallback;
mod leases;
mod listing;
mod memcached;
mod memory;
pub mod operator;
mod outage;
mod policy;
mod redis;
mod registry;
mod remote;
mod shared;
mod table;
mod url;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use sluicegate_core::record::{self, Unreadable};
use sluicegate_core::{Mode, Outcome};

use self::backend::{Backend, Decided};
pub(crate) use self::backend::{Call, Cursor, Edit, Failure, Hit, Item, Listed, Quick, Reply};
use self::fallback::Fallback;
pub(crate) use self::leases::Home;
pub(crate) use self::listing::Listing;
use self::memory::Memory;
use self::outage::Outage;
pub use self::policy::OnError;
use self::remote::Remote;
use self::shared::Shared;
use self::url::Settings;
use crate::clock::Clock;
use crate::identity::{Id, Name};
use crate::task::{Via, finish};
use crate::{Error, Record, Stats, argument, logbook, os};

/// The default on a system that has no shared files.
const PROCESS_STORE: &str = "memory://default";

/// Where limiters keep their counts. Clones are cheap, and are the same store.
///
/// | URL | shared by |
/// |---|---|
/// | `memory://` | this store and its clones |
/// | `memory://NAME` | the process |
/// | `shared://`, `shared:///PATH` | the machine's processes, in any language |
/// | `redis://HOST`, `rediss://`, `redis+unix://`, `redis+sentinel://H1,H2/MASTER`, `redis+cluster://H1,H2` | a fleet |
/// | `memcached://H1,H2` | a fleet |
///
/// Options follow as in `redis://localhost?timeout=50ms&on_error=deny`. The manual lists them.
#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    engine: Engine,
    /// Where `on_error=local` decides.
    fallback: Option<Fallback>,
    clock: Clock,
    outage: Outage,
    on_error: OnError,
    url: String,
}

/// The backends by name, so that a decision in a local one is compiled into its caller.
pub(crate) enum Engine {
    Memory(Memory),
    Shared(Arc<Shared>),
    Remote(Remote),
}

impl Store {
    /// Opens the store that `url` names. The same URL gives the same store again, except a
    /// `memory://` with no name. Nothing connects to a server before the first call.
    pub fn open(url: &str) -> Result<Self, Error> {
        registry::open(Settings::parse(url)?)
    }

    /// Opens the store that the `SLUICEGATE_STORE` environment variable names, or else `shared://`. On a
    /// system other than Linux that is `memory://default`, with a warning.
    pub fn open_default() -> Result<Self, Error> {
        let url = std::env::var_os("SLUICEGATE_STORE").unwrap_or_default();
        let not_text = || Error::config("SLUICEGATE_STORE is not UTF-8: percent-encode the other bytes");
        Self::open_variable(url.to_str().ok_or_else(not_text)?)
    }

    pub(crate) fn open_variable(value: &str) -> Result<Self, Error> {
        match value.trim() {
            "" if os::HAS_SHARED_FILES => Self::open("shared://"),
            "" => Self::open_in_place_of_shared(),
            url => Settings::parse(url)
                .map_err(|error| Error::config(format!("in SLUICEGATE_STORE: {error}")))
                .and_then(registry::open),
        }
    }

    fn open_in_place_of_shared() -> Result<Self, Error> {
        static HAS_WARNED: AtomicBool = AtomicBool::new(false);
        if !HAS_WARNED.swap(true, Relaxed) {
            logbook::warn(format_args!(
                "shared:// needs Linux, so this process counts alone: set SLUICEGATE_STORE to a redis:// URL to share \
                 limits, or to {PROCESS_STORE} to silence this"
            ));
        }
        Self::open(PROCESS_STORE)
    }

    /// The URL, with a shared file's path and without the options, user or password.
    pub fn url(&self) -> &str {
        &self.0.url
    }

    /// Checks that the store answers: each of its servers, if it has several.
    pub fn ping(&self) -> Result<(), Error> {
        finish(self.run(&Call::Ping, Via::Thread)).map(drop)
    }

    /// [`ping`](Self::ping), without blocking on the network.
    pub async fn ping_async(&self) -> Result<(), Error> {
        self.run(&Call::Ping, Via::Waker).await.map(drop)
    }

    /// How the store is doing. This never waits for the network.
    pub fn stats(&self) -> Stats {
        let degraded = self.0.outage.degraded();
        match (!self.is_remote()).then(|| finish(self.try_run(&Call::Measure, Via::Thread))) {
            Some(Ok(Reply::Measured { records, bytes_used, size })) => {
                Stats { degraded, records: Some(records), bytes_used: Some(bytes_used), size: Some(size) }
            }
            _ => Stats { degraded, records: None, bytes_used: None, size: None },
        }
    }

    /// What the store holds for a limiter's name and a key, if anything. Needs no rules.
    pub fn inspect(&self, name: &str, key: impl AsRef<[u8]>) -> Result<Option<Record>, Error> {
        finish(self.inspect_via(name, key.as_ref(), Via::Thread))
    }

    /// [`inspect`](Self::inspect), without blocking on the network.
    pub async fn inspect_async(&self, name: &str, key: impl AsRef<[u8]>) -> Result<Option<Record>, Error> {
        self.inspect_via(name, key.as_ref(), Via::Waker).await
    }

    /// Moves a `clock=manual` store's time forward.
    pub fn advance(&self, duration: Duration) -> Result<(), Error> {
        self.0.clock.advance(argument::micros(duration))
    }

    /// Sets a `clock=manual` store's time, in Unix microseconds.
    pub fn set_time(&self, microseconds: u64) -> Result<(), Error> {
        self.0.clock.set(microseconds)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn clock(&self) -> &Clock {
        &self.0.clock
    }

    pub(crate) fn now(&self) -> u64 {
        self.0.clock.now()
    }

    pub(crate) fn on_error(&self) -> OnError {
        self.0.on_error
    }

    #[inline(always)]
    pub(crate) fn engine(&self) -> &Engine {
        &self.0.engine
    }

    #[inline]
    pub(crate) fn is_remote(&self) -> bool {
        matches!(self.0.engine, Engine::Remote(_))
    }

    /// A failure goes to [`decide_by_policy`](Self::decide_by_policy).
    pub(crate) fn decide(&self, mode: Mode, item: Item) -> Result<Outcome, Failure> {
        let outcome = match &self.0.engine {
            Engine::Memory(memory) => memory.decide(mode, item),
            Engine::Shared(shared) => shared.decide(mode, item),
            Engine::Remote(_) => return self.decide_remotely(mode, item),
        }?;
        self.note_success();
        Ok(outcome)
    }

    #[inline(never)]
    fn decide_remotely(&self, mode: Mode, item: Item) -> Result<Outcome, Failure> {
        finish(self.decide_all(mode, &[item], Via::Thread)).map(|decided| decided.outcome)
    }

    /// A failure goes to [`decide_by_policy`](Self::decide_by_policy).
    pub(crate) async fn decide_all(
        &self,
        mode: Mode,
        items: &[Item<'_>],
        via: Via,
    ) -> Result<Decided, Failure> {
        let decided = self.try_run(&Call::Decide(mode, items), via).await?.decided();
        self.note_success();
        Ok(decided)
    }

    /// Runs a call that has no failure policy.
    pub(crate) async fn run(&self, call: &Call<'_>, via: Via) -> Result<Reply, Error> {
        self.try_run(call, via).await.map_err(|failure| self.error(&failure))
    }

    /// Hands `describe` a copy of a record, and the store's time.
    pub(crate) async fn read<T>(
        &self,
        id: Id<'_>,
        via: Via,
        describe: impl FnOnce(record::Record, u64) -> Result<T, Unreadable>,
    ) -> Result<T, Error> {
        match self.run(&Call::Read(id), via).await? {
            Reply::Record { words, now } => record::Record::new(&words)
                .and_then(|record| describe(record, now))
                .map_err(|unreadable| self.error(&unreadable.into())),
            reply => reply.mismatch(),
        }
    }

    async fn inspect_via(&self, name: &str, key: &[u8], via: Via) -> Result<Option<Record>, Error> {
        self.read(Id::new(&Name::new(name)?, key, &mut None)?, via, Record::describe).await
    }

    async fn try_run(&self, call: &Call<'_>, via: Via) -> Result<Reply, Failure> {
        match &self.0.engine {
            Engine::Memory(memory) => memory.run(call),
            Engine::Shared(shared) => shared.run(call),
            // In a box, so that every other call's future needn't have room for it.
            Engine::Remote(remote) => Box::pin(remote.run(call, via)).await,
        }
    }

    fn error(&self, failure: &Failure) -> Error {
        Error::store(format!("the store {} failed: {failure}", self.0.url))
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.0.url).finish()
    }
}
