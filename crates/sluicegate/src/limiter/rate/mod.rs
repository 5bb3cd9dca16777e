//! A name, rules and a store.

mod attempt;
mod booking;
mod calls;
pub(crate) mod charges;
mod fast_path;
mod futures;
mod goal;
pub(crate) mod group;
mod keys;
mod overridden;
mod waiter;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use sluicegate_core::{Mode, parse_rules};

pub use self::attempt::{Attempt, attempt_all, attempt_all_async};
pub use self::group::{Items, consume_all, consume_all_async};
pub use self::keys::Keys;
use self::overridden::Adaptation;
pub use self::waiter::{Waiter, wait_all, wait_all_async};
use crate::model::identity::Name;
use crate::model::{Decision, Error, OnError, Rule, Spec, Usage, argument};
use crate::runtime::task::{Via, finish};
use crate::store::Store;
use crate::store::overrides::OverrideScope;

/// Applies rules to keys. Limiters of one name on one store count together, in any language.
///
/// A key is any bytes, up to 64 KiB. Pass a number as its decimal text, which is what an integer key
/// means in the other languages. Clones are cheap, and count together.
#[derive(Clone)]
pub struct Limiter {
    /// Its own rules. A call on a key goes by [`spec_for`](Self::spec_for).
    pub(crate) spec: Arc<Spec>,
    pub(crate) store: Store,
    pub(crate) shadow: bool,
    pub(crate) on_error: OnError,
    priority: i32,
    /// False for one that the library has made for its own use.
    is_metered: bool,
    /// `None` for most limiters, which so stay small and cheap to clone.
    adaptation: Option<Arc<Adaptation>>,
}

impl Limiter {
    /// Makes a limiter from rule text such as `100/minute` or `10/s burst=50; 1000/day`.
    ///
    /// The name is 1 to 128 printable ASCII characters.
    pub fn new(name: &str, rules: &str, store: &Store) -> Result<Self, Error> {
        let spec = Spec::new(Name::new(name)?, name, parse_rules(rules).map_err(Error::config)?.into(), 0);
        let (store, on_error) = (store.clone(), store.on_error());
        Ok(Self {
            spec: spec.into(),
            store,
            shadow: false,
            on_error,
            priority: 0,
            is_metered: true,
            adaptation: None,
        })
    }

    /// In shadow mode a limiter counts as usual but allows every call, without delay. Its decisions'
    /// [`reason`](Decision::reason) tells what would have happened.
    #[must_use]
    pub fn with_shadow(self, shadow: bool) -> Self {
        Self { shadow, ..self }
    }

    /// Sets this limiter's failure policy, in place of the store's.
    #[must_use]
    pub fn with_on_error(self, on_error: OnError) -> Self {
        Self { on_error, ..self }
    }

    /// Sets the priority of this limiter's waits. Within a process a higher one goes first. The default is 0.
    #[must_use]
    pub fn with_priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }

    /// Leaves its calls out of the metrics.
    pub(crate) fn unmetered(self) -> Self {
        Self { is_metered: false, ..self }
    }

    pub(crate) fn override_scope(&self) -> OverrideScope<'_> {
        OverrideScope(&self.store, &self.spec.name)
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.spec.name.text
    }

    /// Its own rules, in order; none for `unlimited`. An override may give a key others.
    pub fn rules(&self) -> Vec<Rule> {
        self.spec.rules.iter().map(Rule::describe).collect()
    }

    /// The store.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Whether it is in shadow mode.
    pub fn shadow(&self) -> bool {
        self.shadow
    }

    /// Takes `cost` from every rule if it fits them all, else from none.
    #[inline]
    pub fn consume(&self, key: impl AsRef<[u8]>, cost: u64) -> Result<Decision, Error> {
        self.decide(Mode::Consume, key.as_ref(), cost)
    }

    /// Says whether [`consume`](Self::consume) would be allowed, and changes nothing.
    #[inline]
    pub fn peek(&self, key: impl AsRef<[u8]>, cost: u64) -> Result<Decision, Error> {
        self.decide(Mode::Peek, key.as_ref(), cost)
    }

    /// Like [`consume`](Self::consume), but a bucket admits the call if its [`delay`](Decision::delay)
    /// is at most `max_wait`, however long the line. Never starts a block.
    pub fn reserve(&self, key: impl AsRef<[u8]>, cost: u64, max_wait: Duration) -> Result<Decision, Error> {
        self.decide(Mode::Reserve(argument::duration("max_wait", max_wait)?), key.as_ref(), cost)
    }

    /// Sleeps until it is the call's turn, and counts it then. Returns a refusal as soon as it is clear that `timeout`
    /// is not enough. Under a manual clock it moves the clock instead of sleeping.
    pub fn wait(&self, key: impl AsRef<[u8]>, cost: u64, timeout: Duration) -> Result<Decision, Error> {
        wait_all(&[(self, key, cost)], timeout)
    }

    /// Takes `cost` whether or not it fits, for work that is already done.
    #[inline]
    pub fn charge(&self, key: impl AsRef<[u8]>, cost: u64) -> Result<Decision, Error> {
        self.decide(Mode::Charge, key.as_ref(), cost)
    }

    /// Gives back cost that was taken [`at`](Decision::at) that time, if it still counts.
    /// With no time, it comes off the newest usage.
    pub fn refund(&self, key: impl AsRef<[u8]>, cost: u64, at: Option<u64>) -> Result<(), Error> {
        finish(self.refund_via(key.as_ref(), cost, at, Via::Thread))
    }

    /// Refuses the key for `duration` from now. Zero lifts a block.
    pub fn block(&self, key: impl AsRef<[u8]>, duration: Duration) -> Result<(), Error> {
        finish(self.block_via(key.as_ref(), duration, Via::Thread))
    }

    /// Forgets the key's usage and its blocks. An override stays.
    pub fn reset(&self, key: impl AsRef<[u8]>) -> Result<(), Error> {
        finish(self.reset_via(key.as_ref(), Via::Thread))
    }

    /// How much of each rule the key has used.
    pub fn usage(&self, key: impl AsRef<[u8]>) -> Result<Vec<Usage>, Error> {
        finish(self.usage_via(key.as_ref(), Via::Thread))
    }

    /// The live keys of this limiter's name, or only the `blocked` ones. Memcached can't list them.
    pub fn keys(&self, blocked: bool) -> Keys {
        Keys::new(self.clone(), blocked)
    }
}

impl fmt::Debug for Limiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rules: Vec<&str> = self.spec.rules.iter().map(|rule| &*rule.text).collect();
        f.debug_struct("Limiter")
            .field("name", &self.name())
            .field("rules", &rules)
            .field("store", &self.store)
            .field("shadow", &self.shadow)
            .field("on_error", &self.on_error)
            .finish()
    }
}
