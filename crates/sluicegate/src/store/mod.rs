//! Where counts are kept.

mod backend;
mod memory;
mod outage;
mod policy;
mod registry;
mod shared;
mod table;
mod url;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use sluicegate_core::record::{self, Unreadable};
use sluicegate_core::{Mode, Outcome, report};

use self::backend::{Backend, Decided, Failure};
pub(crate) use self::backend::{Call, Edit, Item, Reply};
use self::memory::Memory;
use self::outage::Outage;
pub use self::policy::OnError;
use self::shared::Shared;
use self::url::Settings;
use crate::clock::Clock;
use crate::identity::{Id, Name};
use crate::{Error, Record, Section, Stats, argument};

/// Where limiters keep their counts. Clones are cheap, and are the same store.
///
/// | URL | shared by |
/// |---|---|
/// | `memory://` | this store and its clones |
/// | `memory://NAME` | the process |
/// | `shared://`, `shared:///PATH` | the machine's processes, in any language |
///
/// Options follow as in `shared://?size=64MB&on_error=deny`: `size`, `mode`, `timeout`, `on_error`
/// and `clock`.
#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    engine: Engine,
    /// Where `on_error=local` decides.
    fallback: Option<Memory>,
    clock: Clock,
    outage: Outage,
    on_error: OnError,
    url: String,
}

/// The backends by name, so that a decision in a local one is compiled into its caller.
enum Engine {
    Memory(Memory),
    Shared(Arc<Shared>),
}

impl Store {
    /// Opens the store that `url` names. The same URL gives the same store again, except a
    /// `memory://` with no name.
    pub fn open(url: &str) -> Result<Self, Error> {
        registry::open(Settings::parse(url)?)
    }

    /// Opens the store that the `SLUICEGATE_STORE` environment variable names, or else `shared://`.
    pub fn open_default() -> Result<Self, Error> {
        let url = std::env::var_os("SLUICEGATE_STORE").unwrap_or_default();
        match url.to_str().map(str::trim) {
            Some("") => Self::open("shared://"),
            Some(url) => Settings::parse(url)
                .map_err(|error| Error::config(format!("in SLUICEGATE_STORE: {error}")))
                .and_then(registry::open),
            None => Err(Error::config("SLUICEGATE_STORE is not UTF-8: percent-encode the other bytes")),
        }
    }

    /// The URL, with a shared file's path and without the options.
    pub fn url(&self) -> &str {
        &self.0.url
    }

    /// Checks that the store answers.
    pub fn ping(&self) -> Result<(), Error> {
        self.run(&Call::Measure).map(drop)
    }

    /// How the store is doing.
    pub fn stats(&self) -> Stats {
        let degraded = self.0.outage.degraded();
        match self.backend().run(&Call::Measure) {
            Ok(Reply::Measured { records, bytes_used, size }) => {
                Stats { degraded, records: Some(records), bytes_used: Some(bytes_used), size: Some(size) }
            }
            _ => Stats { degraded, records: None, bytes_used: None, size: None },
        }
    }

    /// What the store holds for a limiter's name and a key, if anything. Needs no rules.
    pub fn inspect(&self, name: &str, key: impl AsRef<[u8]>) -> Result<Option<Record>, Error> {
        self.read(Id::new(&Name::new(name)?, key.as_ref(), &mut None)?, |record, now| {
            let blocked_until = Some(record.block_end()).filter(|&end| end > now);
            let sections: Vec<_> =
                report::sections(record, now)?.into_iter().map(Section::describe).collect();
            Ok((blocked_until.is_some() || !sections.is_empty())
                .then_some(Record { blocked_until, sections }))
        })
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

    /// A failure goes to [`decide_by_policy`](Self::decide_by_policy).
    #[inline(always)]
    pub(crate) fn decide(&self, mode: Mode, item: Item) -> Result<Outcome, Failure> {
        let outcome = match &self.0.engine {
            Engine::Memory(memory) => memory.decide(mode, item),
            Engine::Shared(shared) => shared.decide(mode, item),
        }?;
        self.0.outage.succeeded(&self.0.url, outcome.at);
        Ok(outcome)
    }

    /// A failure goes to [`decide_by_policy`](Self::decide_by_policy).
    pub(crate) fn decide_all(&self, mode: Mode, items: &[Item]) -> Result<Decided, Failure> {
        let decided = self.backend().run(&Call::Decide(mode, items))?.decided();
        self.0.outage.succeeded(&self.0.url, decided.outcome.at);
        Ok(decided)
    }

    /// Runs a call that has no failure policy.
    pub(crate) fn run(&self, call: &Call) -> Result<Reply, Error> {
        self.backend().run(call).map_err(|failure| self.error(&failure))
    }

    /// Hands `describe` a copy of a record, and the store's time.
    pub(crate) fn read<T>(
        &self,
        id: Id,
        describe: impl FnOnce(record::Record, u64) -> Result<T, Unreadable>,
    ) -> Result<T, Error> {
        match self.run(&Call::Read(id))? {
            Reply::Record { words, now } => record::Record::new(&words)
                .and_then(|record| describe(record, now))
                .map_err(|unreadable| self.error(&unreadable.into())),
            reply => reply.mismatch(),
        }
    }

    fn backend(&self) -> &dyn Backend {
        match &self.0.engine {
            Engine::Memory(memory) => memory,
            Engine::Shared(shared) => &**shared,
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
