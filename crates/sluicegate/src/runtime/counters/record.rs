//! What limiters, stores and servers call to count something.

use std::fmt::Display;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use sluicegate_core::Reason;

use super::claims::with_process;
use super::layout::Layout;
use super::outages::{self, Outage};
use super::refusals;
use super::series::{Kind, LATENCY_BOUNDS, Series, word};
use super::thread::{recent_cell, with_cell};
use crate::model::argument::micros;
use crate::model::identity::Name;
use crate::os::fork;
use crate::runtime::clock::Clock;

pub(crate) struct StoreMetrics {
    identity: u64,
    url: Box<str>,
    /// Whether only its own process can see it, so that nobody could ask for a key's refusals.
    is_private: bool,
}

impl StoreMetrics {
    pub(crate) fn new(identity: u64, url: &str, is_private: bool) -> Self {
        Self { identity, url: url.into(), is_private }
    }

    #[inline(always)]
    pub(crate) fn of_rate_limiter<'a>(&'a self, name: &'a Name, shadow: bool) -> LimiterMetrics<'a> {
        LimiterMetrics { store: self, name, kind: if shadow { Kind::ShadowRate } else { Kind::Rate } }
    }

    pub(crate) fn of_in_flight_limiter<'a>(&'a self, name: &'a Name, shadow: bool) -> LimiterMetrics<'a> {
        LimiterMetrics { store: self, name, kind: if shadow { Kind::ShadowInFlight } else { Kind::InFlight } }
    }

    /// The store has answered a call. One that isn't timed only makes the store known to readers.
    pub(crate) fn note_answer(&self, latency: Option<Duration>) {
        with_cell(self.series(), Clock::Wall.now(), |cell, _| {
            if let Some(latency) = latency.map(micros) {
                cell.add(LATENCY_BOUNDS.partition_point(|&bound| bound < latency), 1);
                cell.add(word::LATENCY_SUM, latency);
            }
        });
    }

    #[cold]
    pub(crate) fn note_failure(&self, cause: &dyn Display) {
        let now = Clock::Wall.now();
        with_cell(self.series(), now, |cell, layout| {
            cell.add(word::FAILURES, 1);
            layout.inspect(|layout| outages::note_failure(layout, self.identity, cause, now));
        });
    }

    fn series(&self) -> Series<'_> {
        Series { kind: Kind::Store, digest: self.identity, text: &self.url }
    }
}

/// The latest outages on this machine of the store with that identity, newest first.
pub(crate) fn outages(identity: u64) -> Vec<Outage> {
    layout().map_or_else(Vec::new, |layout| outages::of(layout, identity))
}

/// Gives a function of a name, a key and the store's time. It says how often this machine has lately refused that key of the
/// store with that identity: in earnest, and in shadow mode.
pub(crate) fn recent_refusals(identity: u64) -> impl Fn(&Name, &[u8], u64) -> [u64; 2] {
    let layout = layout();
    move |name, key, now| {
        [false, true].map(|is_shadow| {
            layout.map_or(0, |it| refusals::count(it, refusals::hash(identity, name, key, is_shadow), now))
        })
    }
}

/// For reading. This makes no file where there is none.
fn layout() -> Option<&'static Layout> {
    super::location().path().filter(|path| path.exists())?;
    Some(with_process(|process| process.file())?.layout())
}

#[derive(Clone, Copy)]
pub(crate) struct LimiterMetrics<'a> {
    store: &'a StoreMetrics,
    name: &'a Name,
    kind: Kind,
}

impl<'a> LimiterMetrics<'a> {
    /// `at` is the store's time.
    #[inline(always)]
    pub(crate) fn note_decision(self, key: &[u8], reason: Reason, degraded: bool, at: u64) {
        let word = word::of_decision(reason, degraded || reason == Reason::StoreError);
        match recent_cell(self.kind, self.name.digest, at) {
            Some(cell) if reason == Reason::Ok || self.store.is_private => cell.add(word, 1),
            _ => self.note_in_full(key, word, reason != Reason::Ok, at),
        }
    }

    #[inline(never)]
    fn note_in_full(self, key: &[u8], word: usize, is_refusal: bool, at: u64) {
        with_cell(self.series(), at, |cell, layout| {
            cell.add(word, 1);
            if let Some(layout) = layout.filter(|_| is_refusal && !self.store.is_private) {
                let is_shadow = matches!(self.kind, Kind::ShadowRate | Kind::ShadowInFlight);
                refusals::note(layout, refusals::hash(self.store.identity, self.name, key, is_shadow), at);
            }
        });
    }

    pub(crate) fn slot_in_use(self) -> Presence {
        Presence::begin(self.series(), word::SLOTS_IN_USE)
    }

    #[inline(always)]
    fn series(self) -> Series<'a> {
        let text = &self.name.text[usize::from(matches!(self.kind, Kind::InFlight | Kind::ShadowInFlight))..];
        Series { kind: self.kind, digest: self.name.digest, text }
    }
}

/// Makes a server known to readers.
pub(crate) fn note_server(address: &str) {
    with_cell(of_server(address), Clock::Wall.now(), |_, _| ());
}

pub(crate) fn open_breaker(address: &str) -> Presence {
    Presence::begin(of_server(address), word::OPEN_BREAKERS)
}

fn of_server(address: &str) -> Series<'_> {
    Series { kind: Kind::Server, digest: Name::digest_of(address), text: address }
}

/// Adds 1 to a gauge, until it is dropped on any thread or its process dies.
pub(crate) struct Presence {
    gauge: &'static AtomicU64,
    /// A forked child's copy is not counted.
    generation: u64,
}

impl Presence {
    fn begin(series: Series, word: usize) -> Self {
        let gauge = with_cell(series, Clock::Wall.now(), |cell, _| &cell.words[word]);
        gauge.fetch_add(1, Relaxed);
        Self { gauge, generation: fork::generation() }
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        if self.generation == fork::generation() {
            self.gauge.fetch_sub(1, Relaxed);
        }
    }
}

/// Counts a call as a waiter from its first sleep. When it stops or is dropped, that counts as a wait.
#[derive(Default)]
pub(crate) struct WaitTimer(Option<Waiting>);

struct Waiting {
    since: Instant,
    waits: &'static AtomicU64,
    time: &'static AtomicU64,
    presence: Presence,
}

impl WaitTimer {
    /// Only the first call with a `sleep` that isn't zero does anything.
    pub(crate) fn start<'a>(
        &mut self,
        sleep: Duration,
        limiter: impl FnOnce() -> Option<LimiterMetrics<'a>>,
    ) {
        if self.0.is_none()
            && !sleep.is_zero()
            && let Some(series) = limiter().map(LimiterMetrics::series)
        {
            let words = with_cell(series, Clock::Wall.now(), |cell, _| &cell.words);
            let presence = Presence::begin(series, word::WAITERS);
            let (waits, time) = (&words[word::WAITS], &words[word::WAIT_TIME]);
            self.0 = Some(Waiting { since: Instant::now(), waits, time, presence });
        }
    }

    pub(crate) fn stop(&mut self) {
        self.0 = None;
    }
}

/// Any thread may end a wait, so these words are only ever changed atomically.
impl Drop for Waiting {
    fn drop(&mut self) {
        if self.presence.generation == fork::generation() {
            self.waits.fetch_add(1, Relaxed);
            self.time.fetch_add(micros(self.since.elapsed()), Relaxed);
        }
    }
}
