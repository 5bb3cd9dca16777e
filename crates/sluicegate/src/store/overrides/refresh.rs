//! Keeping a process's overrides up to date.
//!
//! A local store has a word that changes with its documents, so each call knows for certain. A server is asked by the calls
//! themselves, so that a process which makes none asks nothing. While calls keep coming, one of them has the index read ahead
//! of time. The local copy shares that reading among a machine's processes.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use futures_util::future::try_join_all;
use sluicegate_core::bounds::MILLISECOND;
use sluicegate_core::document;
use sluicegate_core::record::Unreadable;

use super::format::{INDEX_KEY, Index, key_of_page};
use super::table::{Limits, Page, Table};
use crate::model::OnError;
use crate::model::identity::{Id, Name};
use crate::runtime::clock::Clock;
use crate::runtime::log;
use crate::runtime::task::{Via, finish};
use crate::store::backend::{
    Backend, Call, Context, Failure, FastPath, Findings, Reply, ServerFailure, Swap,
};
use crate::store::layers::SeenDocument;
use crate::store::remote::MAX_QUEUED;
use crate::store::{Engine, Store};

/// A reading of a server's index is renewed once it is this old, and no call goes by one that is older than `MAX_AGE`.
const RENEW_AT_AGE: u64 = 500 * MILLISECOND;
const MAX_AGE: u64 = 900 * MILLISECOND;
/// The calls that have waited for a reading which failed go ahead within this time.
const AFTER_FAILURE: u64 = 10 * MILLISECOND;
/// How many pages are asked for at once.
pub(super) const PAGES_AT_ONCE: usize = 32;

/// Times are by the wall clock.
#[derive(Default)]
pub(super) struct Freshness {
    /// A local store's word, as it was before the last reading.
    documents_changed: AtomicU64,
    renew_at: AtomicU64,
    valid_until: AtomicU64,
    has_been_read: AtomicBool,
    /// 0 unless the last reading timed out.
    timed_out_at: AtomicU64,
    /// Whether so many calls are waiting for a reading that no more may.
    is_crowded: AtomicBool,
    has_warned: AtomicBool,
}

impl Freshness {
    /// A call that is made now hasn't waited for the overrides, and must be refused.
    #[inline]
    pub(super) fn is_crowded(&self) -> bool {
        self.is_crowded.load(Relaxed)
    }

    /// Whether a call that is made now has probably used up its time-out already, in waiting for the overrides.
    #[inline]
    pub(super) fn has_just_timed_out(&self) -> bool {
        let time = self.timed_out_at.load(Relaxed);
        time != 0 && time.abs_diff(Clock::Wall.now()) < AFTER_FAILURE
    }
}

/// A time that is far ahead is from before the clock stepped back.
#[inline]
fn is_ahead(time: u64, now: u64) -> bool {
    time.wrapping_sub(now) <= 2 * MAX_AGE
}

/// The inner error is for a document that can't be understood. What this process knew of that one stays, and reading it again
/// wouldn't help.
type Reading<T> = Result<Result<T, Unreadable>, Failure>;

/// Where a reading takes its pages from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// The store, unless the local copy has the same revision.
    Store(Via),
    /// The local copy alone, because the store has failed.
    Copy,
}

impl Store {
    /// Returns when this process's overrides are recent enough for a call. If the store fails, the last known ones hold.
    #[inline]
    pub(crate) async fn follow_overrides(&self, via: Via) {
        let freshness = &self.0.overrides.freshness;
        let changed = match self.engine() {
            Engine::Memory(memory) => memory.documents_changed(),
            Engine::Shared(shared) => shared.documents_changed(),
            Engine::Remote(_) if is_ahead(freshness.renew_at.load(Acquire), Clock::Wall.now()) => return,
            Engine::Remote(_) => return Box::pin(self.follow_server(via)).await,
        };
        if !self.has_read_overrides(changed) {
            self.follow_table(changed);
        }
    }

    /// Whether this process has read a local store's overrides since its documents last `changed`.
    #[inline(always)]
    pub(crate) fn has_read_overrides(&self, changed: u64) -> bool {
        self.0.overrides.freshness.documents_changed.load(Acquire) == changed
    }

    #[cold]
    fn follow_table(&self, changed: u64) {
        if finish(self.read_overrides(Via::Thread)).is_ok() {
            self.0.overrides.freshness.documents_changed.store(changed, Release);
        }
    }

    /// Calls that wait go on in the order in which they came. So later ones wait too, until the last has gone.
    async fn follow_server(&self, via: Via) {
        let must_wait = !is_ahead(self.0.overrides.freshness.valid_until.load(Acquire), Clock::Wall.now());
        let is_crowded = must_wait && self.0.overrides.refreshes.waiting() >= MAX_QUEUED;
        self.0.overrides.freshness.is_crowded.store(is_crowded, Relaxed);
        let lead = || {
            let store = self.clone();
            async move {
                let mut leader = store.0.overrides.refreshes.leader();
                let (freshness, result) = (&store.0.overrides.freshness, store.renew(via).await);
                let note_the_time = || {
                    let has_timed_out = result.as_ref().is_err_and(Failure::is_timeout);
                    freshness.timed_out_at.store(if has_timed_out { Clock::Wall.now() } else { 0 }, Relaxed);
                };
                let publish = || {
                    let now = Clock::Wall.now();
                    let [renew_at, valid_until] = match &result {
                        Err(failure) if failure.is_outage() && !freshness.has_been_read.load(Relaxed) => {
                            [now + AFTER_FAILURE; 2]
                        }
                        // However slow the server is, the calls that follow get some use of its answer.
                        Ok(asked_at) => {
                            [RENEW_AT_AGE, MAX_AGE].map(|age| (asked_at + age).max(now + AFTER_FAILURE))
                        }
                        Err(_) => [now + RENEW_AT_AGE, now + MAX_AGE],
                    };
                    note_the_time();
                    freshness.valid_until.store(valid_until, Release);
                    freshness.renew_at.store(renew_at, Release);
                };
                while let Some(batch) = leader.next_batch(publish) {
                    freshness.is_crowded.store(false, Relaxed);
                    for ((), waiter) in batch {
                        note_the_time();
                        let _ = waiter.send(());
                    }
                }
            }
        };
        self.0.overrides.refreshes.submit((must_wait && !is_crowded).then_some(()), via, lead).await;
    }

    /// Gives the time as of which the overrides are known. A process's first reading is always from the server.
    async fn renew(&self, via: Via) -> Result<u64, Failure> {
        let (has_been_read, now) = (&self.0.overrides.freshness.has_been_read, Clock::Wall.now());
        let recalled = self.recall(INDEX_KEY);
        let is_recent =
            |seen: &&SeenDocument| has_been_read.load(Relaxed) && is_ahead(seen.asked_at + RENEW_AT_AGE, now);
        let result = match recalled.as_ref().filter(is_recent) {
            Some(seen) => self.adopt(seen, Source::Store(via)).await.map(|_| seen.asked_at),
            None => self.read_overrides(via).await.map(|_| now),
        };
        let is_read = match (&result, recalled) {
            (Err(_), Some(seen)) => self.adopt(&seen, Source::Copy).await.is_ok(),
            _ => result.is_ok(),
        };
        has_been_read.fetch_or(is_read, Relaxed);
        result
    }

    /// Reads the index, and the pages that have changed.
    pub(super) async fn read_overrides(&self, via: Via) -> Reading<Index> {
        match self.fetch(INDEX_KEY, via).await? {
            Ok(seen) => self.adopt(&seen, Source::Store(via)).await,
            Err(why) => Ok(Err(self.warn_of(why))),
        }
    }

    async fn adopt(&self, seen: &SeenDocument, source: Source) -> Reading<Index> {
        let (overrides, base) = (&self.0.overrides, self.0.overrides.table());
        let index = match Index::read(&seen.words) {
            Ok(index) if source != Source::Copy || index.revision > base.index_revision => index,
            other => return Ok(other.map_err(|why| self.warn_of(why))),
        };
        overrides.skew.store(seen.skew, Relaxed);
        let mut pages = Vec::new();
        let result = self.read_pages(&index, &base, source, &mut pages).await;
        let has_gone_back = |(number, page): &(u8, Option<Page>)| {
            page.as_ref().map_or(0, |page| page.revision) < base.revision_of(*number)
        };
        if pages.iter().any(has_gone_back) {
            log::warn(format_args!(
                "{} has lost its data, or the latest of it, and with that some changes to overrides: make them again",
                self.url()
            ));
        }
        if pages.iter().flat_map(|(_, page)| page).any(|page| page.skipped > 0) {
            self.warn_of(Unreadable::Version(0));
        }
        if !pages.is_empty() || index.revision != base.index_revision {
            overrides.install(
                Some(&base),
                if result.is_ok() { index.revision } else { base.index_revision },
                pages,
            );
        }
        Ok(result?.map(|()| index))
    }

    /// Adds the pages that differ from those of `base`, as far as it gets. One that the store no longer has is `None`.
    async fn read_pages(
        &self,
        index: &Index,
        base: &Table,
        source: Source,
        pages: &mut Vec<(u8, Option<Page>)>,
    ) -> Reading<()> {
        let announced = |number: u8| index.pages[usize::from(number)];
        let changed = Vec::from_iter((0..=u8::MAX).filter(|&it| announced(it) != base.revision_of(it)));
        let (mut limits, mut result) = (Limits::default(), Ok(()));
        for numbers in changed.chunks(PAGES_AT_ONCE) {
            let fetched =
                try_join_all(numbers.iter().map(|&it| self.fetch_page(it, announced(it), source))).await?;
            for (&number, words) in numbers.iter().zip(fetched) {
                let read = words.and_then(|words| {
                    let (revision, known) = (document::revision(&words), base.revision_of(number));
                    if revision > known || revision < known && source != Source::Copy {
                        pages.push((
                            number,
                            (revision > 0).then(|| Page::read(&words, &mut limits)).transpose()?,
                        ));
                    }
                    Ok(())
                });
                result = result.and(read.map_err(|why| self.warn_of(why)));
            }
        }
        Ok(result)
    }

    /// It is empty if there is none.
    async fn fetch_page(&self, number: u8, announced: u64, source: Source) -> Reading<Vec<u64>> {
        let key = key_of_page(number);
        let recalled = self.recall(key.as_bytes()).map_or_else(Vec::new, |seen| seen.words);
        Ok(match source {
            // An index that lacks a page may be from just before this process wrote it.
            Source::Store(via) if announced == 0 || document::revision(&recalled) != announced => {
                self.fetch(key.as_bytes(), via).await?.map(|seen| seen.words)
            }
            _ if announced == 0 => Ok(Vec::new()),
            _ => Ok(recalled),
        })
    }

    async fn fetch(&self, key: &[u8], via: Via) -> Reading<SeenDocument> {
        match self.exchange(key, None, via).await {
            Err(Failure::Server(ServerFailure::Record(why))) => Ok(Err(why)),
            result => result.map(Ok),
        }
    }

    /// Reads a document from the store, after the swap if there is one.
    pub(super) async fn exchange(
        &self,
        key: &[u8],
        swap: Option<&Swap>,
        via: Via,
    ) -> Result<SeenDocument, Failure> {
        let (name, asked_at, mut findings) = (Name::of_overrides(), Clock::Wall.now(), Findings::default());
        let (id, context) = (Id { name: &name, key }, Context::new(via, OnError::Raise, &mut findings));
        let (words, now) = match self.0.layers.run(Call::Document(id, swap), context).await? {
            Reply::Record { words, now } => (words, now),
            reply => reply.mismatch(),
        };
        let has_own_clock = self.is_remote() && !self.clock().is_manual();
        let seen = SeenDocument {
            asked_at,
            skew: if has_own_clock { now as i64 - self.now() as i64 } else { 0 },
            words,
        };
        self.0.copy.iter().for_each(|copy| copy.keep_document(id, &seen));
        Ok(seen)
    }

    fn recall(&self, key: &[u8]) -> Option<SeenDocument> {
        self.0.copy.as_ref()?.recall_document(Id { name: &Name::of_overrides(), key })
    }

    /// Gives `why` back.
    fn warn_of(&self, why: Unreadable) -> Unreadable {
        if !self.0.overrides.freshness.has_warned.swap(true, Relaxed) {
            log::warn(format_args!("some overrides in {} can't be read: {}", self.url(), in_words(why)));
        }
        why
    }
}

pub(super) fn in_words(why: Unreadable) -> &'static str {
    match why {
        Unreadable::Version(_) => "a later release has written them",
        Unreadable::Damaged => {
            "they are damaged; in a server, delete the keys that end in :document, and set them again"
        }
    }
}
