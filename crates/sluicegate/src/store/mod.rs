//! Where counts are kept.

mod backend;
mod layers;
mod listing;
pub(crate) mod local;
pub(crate) mod overrides;
pub(crate) mod registry;
pub(crate) mod remote;
pub(crate) mod url;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use sluicegate_core::bounds::MAX_LEASES;
use sluicegate_core::record::{self, Unreadable};

use self::backend::{Backend, Context, Findings, ServerFailure};
pub(crate) use self::backend::{
    Call, Cursor, Decided, Edit, FastPath, Hit, Holding, Item, LeaseCall, Leased, Listed, Reply, Selection,
};
pub(crate) use self::layers::CopyReader;
use self::layers::{FailurePolicy, LocalCopy};
pub(crate) use self::listing::Listing;
use self::local::memory::Memory;
use self::local::shared::{Shared, dead_leases};
use self::overrides::{Overrides, Subject};
use self::remote::{MAX_QUEUED, Remote};
use self::url::Settings;
use crate::model::identity::{Id, Name};
use crate::model::{Error, OnError, Record, Stats, argument};
use crate::runtime::clock::Clock;
use crate::runtime::counters::StoreMetrics;
use crate::runtime::task::{Via, finish};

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
    /// The outermost layer, which every call goes through unless it takes the fast path.
    layers: FailurePolicy,
    engine: Engine,
    /// A remote store's.
    copy: Option<Arc<LocalCopy>>,
    overrides: Overrides,
    clock: Clock,
    on_error: OnError,
    url: String,
    /// See [`Settings::identity`].
    identity: u64,
}

/// The store under the layers, by its kind, so that a local one's fast path is compiled into its caller.
pub(crate) enum Engine {
    Memory(Arc<Memory>),
    Shared(Arc<Shared>),
    Remote(Arc<Remote>),
}

impl Store {
    /// Opens the store that `url` names. The same URL gives the same store again, except a
    /// `memory://` with no name. Nothing connects to a server before the first call.
    pub fn open(url: &str) -> Result<Self, Error> {
        registry::open(Settings::parse(url)?)
    }

    /// Opens the store that the `SLUICEGATE_STORE` environment variable names, or else `shared://`.
    pub fn open_default() -> Result<Self, Error> {
        let url = std::env::var_os("SLUICEGATE_STORE").unwrap_or_default();
        let not_text = || Error::config("SLUICEGATE_STORE is not UTF-8: percent-encode the other bytes");
        Self::open_variable(url.to_str().ok_or_else(not_text)?)
    }

    pub(crate) fn open_variable(value: &str) -> Result<Self, Error> {
        match value.trim() {
            "" => Self::open("shared://"),
            url => Settings::parse(url)
                .map_err(|error| Error::config(format!("in SLUICEGATE_STORE: {error}")))
                .and_then(registry::open),
        }
    }

    /// The URL, with a shared file's path and without the options, user or password.
    pub fn url(&self) -> &str {
        &self.0.url
    }

    /// Checks that the store answers: each of its servers, if it has several.
    pub fn ping(&self) -> Result<(), Error> {
        finish(self.ping_via(Via::Thread))
    }

    /// [`ping`](Self::ping), without blocking on the network.
    pub async fn ping_async(&self) -> Result<(), Error> {
        self.ping_via(Via::Waker).await
    }

    /// How the store is doing. This never waits for the network.
    pub fn stats(&self) -> Stats {
        let degraded = self.0.layers.degraded();
        match (!self.is_remote()).then(|| finish(self.run(Call::Measure, OnError::Raise, Via::Thread))) {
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

    /// `None` if they are one store. Otherwise it names both, for an error message.
    pub(crate) fn difference_from(&self, other: &Self) -> Option<String> {
        (!Arc::ptr_eq(&self.0, &other.0)).then(|| match (self.url(), other.url()) {
            (own, other) if own == other => format!(
                "two that are both {own}: their options differ, or each is a memory:// with no name. Open one store, and give \
                 it to every limiter"
            ),
            (own, other) => format!("{own} and {other}"),
        })
    }

    /// For a shared file, about how many bytes its live records take, and how many they can.
    pub(crate) fn fullness(&self) -> Option<(u64, u64)> {
        let Engine::Shared(shared) = self.engine() else { return None };
        let used = self.stats().bytes_used? as f64 * shared.live_share().ok()?;
        Some((used as u64, shared.room_for_keys()))
    }

    /// Sends its servers what this machine still owes them from an outage, or as much as takes a moment.
    pub(crate) fn send_before_exit(&self) {
        self.0.copy.iter().for_each(|copy| copy.send_before_exit());
    }

    /// What this machine's local copy has of it.
    pub(crate) fn read_copy(&self) -> Option<CopyReader> {
        CopyReader::open(self.0.identity)
    }

    #[inline(always)]
    /// The same in every process that uses the store.
    pub(crate) fn identity(&self) -> u64 {
        self.0.identity
    }

    pub(crate) fn metrics(&self) -> Option<&StoreMetrics> {
        self.0.layers.metrics()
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

    pub(crate) fn max_leases(&self) -> u64 {
        if let Engine::Remote(remote) = &self.0.engine { remote.max_leases } else { MAX_LEASES }
    }

    /// Refuses an in-flight limit that is in range, but more than this kind of store can hold.
    pub(crate) fn check_leases(&self, limit: u64) -> Result<(), Error> {
        match self.max_leases() {
            most if limit > most => Err(Error::config(format!(
                "on Memcached an in-flight limit is at most {most}, not {limit}: lower it, or use Redis"
            ))),
            _ => Ok(()),
        }
    }

    /// An id for a new lease, from a number that no other lease has.
    pub(crate) fn lease_id(&self, serial: u64) -> u64 {
        if let Engine::Shared(_) = &self.0.engine { dead_leases::lease_id(serial) } else { serial }
    }

    /// The same for its clones, and for no other store that is open.
    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// A number that changes when the store may have lost its leases. `None` for a local store.
    pub(crate) fn lost_connections(&self) -> Option<u64> {
        if let Engine::Remote(remote) = &self.0.engine { Some(remote.lost_connections()) } else { None }
    }

    /// The fast path has made a decision.
    #[inline(always)]
    pub(crate) fn note_success(&self) {
        self.0.layers.note_success();
    }

    /// Runs a call through the layers.
    #[inline]
    pub(crate) async fn run(&self, call: Call<'_>, on_error: OnError, via: Via) -> Result<Reply, Error> {
        let mut findings = Findings::default();
        let is_overdue = self.0.overrides.has_just_timed_out();
        let context = Context { is_overdue, ..Context::new(via, on_error, &mut findings) };
        let result = if self.0.overrides.is_crowded() && call.admits() {
            self.0.layers.answer(call, ServerFailure::Overloaded(MAX_QUEUED).into(), &context)
        } else {
            self.0.layers.run(call, context).await
        };
        result.map_err(|failure| self.error(&failure))
    }

    /// Hands `describe` a copy of a record, and the store's time.
    pub(crate) async fn read<T>(
        &self,
        id: Id<'_>,
        on_error: OnError,
        via: Via,
        describe: impl FnOnce(record::Record, u64) -> Result<T, Unreadable>,
    ) -> Result<T, Error> {
        let (words, now) = self.read_words(id, on_error, via).await?;
        record::Record::new(&words)
            .and_then(|record| describe(record, now))
            .map_err(|unreadable| self.error(unreadable))
    }

    /// A copy of a record, and the store's time.
    pub(crate) async fn read_words(
        &self,
        id: Id<'_>,
        on_error: OnError,
        via: Via,
    ) -> Result<(Vec<u64>, u64), Error> {
        match self.run(Call::Read(id), on_error, via).await? {
            Reply::Record { words, now } => Ok((words, now)),
            reply => reply.mismatch(),
        }
    }

    pub(crate) fn inspect_or_recall(&self, name: &str, key: &[u8]) -> Result<Option<Record>, Error> {
        finish(self.read_record(name, key, self.on_error(), Via::Thread))
    }

    pub(crate) async fn ping_via(&self, via: Via) -> Result<(), Error> {
        self.run(Call::Ping, OnError::Raise, via).await.map(drop)
    }

    pub(crate) async fn inspect_via(
        &self,
        name: &str,
        key: &[u8],
        via: Via,
    ) -> Result<Option<Record>, Error> {
        self.read_record(name, key, OnError::Raise, via).await
    }

    async fn read_record(
        &self,
        name: &str,
        key: &[u8],
        on_error: OnError,
        via: Via,
    ) -> Result<Option<Record>, Error> {
        let (name, mut spare) = (Name::new(name)?, None);
        let id = Id::new(&name, key, &mut spare)?;
        self.follow_overrides(via).await;
        let (overridden_by, spec) =
            (self.override_of(id, &Subject::Key), self.spec_of_override(id, &Subject::Key));
        let rules = spec.as_ref().map(|spec| &spec.rules[..]);
        self.read(id, on_error, via, |record, now| Record::describe(record, now, rules, overridden_by)).await
    }

    #[cold]
    pub(crate) fn error(&self, failure: impl fmt::Display) -> Error {
        Error::store(format!("the store {} failed: {failure}", self.0.url))
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.0.url).finish()
    }
}
