//! A store's overrides in one process's memory, and finding the one for a key.
//!
//! A table never changes. The next one shares the pages that are the same, so readers need no lock.

use std::collections::{HashMap, HashSet};
use std::mem::replace;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashTable;
use ipnet::IpNet;
use sluicegate_core::bounds::MAX_LEASES;
use sluicegate_core::record::Unreadable;
use sluicegate_core::{document, parse_rules, quote};
use smallvec::SmallVec;

use super::format::{self, Entry, NEVER, PAGES};
use super::pattern::{self, Kind};
use crate::model::identity::{Id, KEPT_PREFIX, Name};
use crate::model::{Error, Override, Spec};

/// Names share this many summaries. Sharing one costs only some look-ups that find nothing.
const SUMMARIES: usize = 64;

/// How many sets of rules are remembered from earlier tables.
const FORMER_POLICIES: usize = 256;

/// What an override puts in place of a limiter's own.
#[derive(Clone)]
pub(crate) enum Limit {
    Rate(Arc<Spec>),
    /// `unlimited` is read as `MAX_LEASES`. A limiter lowers that to the highest limit that its store takes.
    InFlight(u64),
}

impl Limit {
    pub(super) fn parse(name: &Name, text: &str) -> Result<Self, Error> {
        if !name.is_of_leases() {
            return Ok(Self::Rate(
                Spec::of_override(name.clone(), parse_rules(text).map_err(Error::config)?).into(),
            ));
        }
        let is_unlimited = text.trim().eq_ignore_ascii_case("unlimited");
        let number = if is_unlimited { Some(MAX_LEASES) } else { text.trim().replace('_', "").parse().ok() };
        number.filter(|&number| number <= MAX_LEASES).map(Self::InFlight).ok_or_else(|| {
            Error::config(format!(
                "{} is not an in-flight limit: write a whole number from 0 to {MAX_LEASES}, or unlimited",
                quote(text)
            ))
        })
    }
}

/// The limits that have been parsed, by their name and text, each with its name's digest. Many overrides have the same.
#[derive(Default)]
pub(super) struct Limits(HashMap<Vec<u8>, Option<(u64, Limit)>>);

impl Limits {
    fn of(&mut self, entry: &Entry) -> Option<(u64, Limit)> {
        let parse = || {
            let name = Name::stored(entry.name)?;
            Some((name.digest, Limit::parse(&name, str::from_utf8(entry.limit).ok()?).ok()?))
        };
        self.0.entry([entry.name, b"\n", entry.limit].concat()).or_insert_with(parse).clone()
    }
}

pub(super) struct Slot {
    seed: u64,
    pattern: SmallVec<[u8; 16]>,
    expires_at: u64,
    pub(super) limit: Limit,
    /// Where its entry is in the page's content.
    position: u32,
}

pub(super) struct Page {
    pub(super) revision: u64,
    pub(super) content: Vec<u64>,
    slots: HashTable<Slot>,
    summaries: Vec<(usize, Summary)>,
    /// One for each [`Spec::policy`].
    policies: Vec<Arc<Spec>>,
    /// How many entries this release doesn't understand.
    pub(super) skipped: usize,
}

impl Page {
    pub(super) fn read(words: &[u64], limits: &mut Limits) -> Result<Self, Unreadable> {
        let content = document::content(words)?;
        let entries = format::entries(content)?;
        let (mut slots, mut summaries) =
            (HashTable::with_capacity(entries.len()), HashMap::<_, Summary>::new());
        let mut policies = Vec::<Arc<Spec>>::new();
        for &(position, ref entry) in &entries {
            let (Some(kind), Some((digest, limit))) = (Kind::numbered(entry.kind), limits.of(entry)) else {
                continue;
            };
            summaries.entry(digest as usize % SUMMARIES).or_default().note(kind, entry.pattern);
            if let Limit::Rate(spec) = &limit
                && policies.iter().all(|other| other.policy != spec.policy)
            {
                policies.push(spec.clone());
            }
            let (seed, expires_at) = (kind.seed(digest), entry.expires_at);
            let slot =
                Slot { seed, pattern: entry.pattern.into(), expires_at, limit, position: position as u32 };
            slots.insert_unique(slot.hash(), slot, Slot::hash);
        }
        let (revision, skipped) = (document::revision(words), entries.len() - slots.len());
        Ok(Self {
            revision,
            content: content.to_vec(),
            slots,
            summaries: summaries.into_iter().collect(),
            policies,
            skipped,
        })
    }

    pub(super) fn describe(&self, slot: &Slot) -> Option<Override> {
        Entry::read(&mut &self.content[slot.position as usize..])?.describe()
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let mut rest = &self.content[..];
        std::iter::from_fn(move || Entry::read(&mut rest))
    }
}

impl Slot {
    fn hash(&self) -> u64 {
        pattern::hash(self.seed, &self.pattern)
    }
}

/// Which kinds and lengths of pattern there are, so that a key is looked up only in those ways. Bit N stands for length N.
#[derive(Clone, Copy, Default)]
struct Summary {
    has_keys: bool,
    has_all: bool,
    has_prefixes: bool,
    /// For IPv4, then IPv6.
    networks: [u64; 2],
    prefixes: [u64; KEPT_PREFIX / 64 + 1],
}

impl Summary {
    fn note(&mut self, kind: Kind, pattern: &[u8]) {
        match kind {
            Kind::Key => self.has_keys = true,
            Kind::All => self.has_all = true,
            Kind::Network => {
                if let Some(network) = pattern::network_of(pattern) {
                    self.networks[usize::from(network.addr().is_ipv6())] |= 1 << network.prefix_len().min(63);
                }
            }
            Kind::Prefix => {
                let length = pattern.len().min(KEPT_PREFIX);
                self.prefixes[length / 64] |= 1 << (length % 64);
                self.has_prefixes = true;
            }
        }
    }

    fn add(&mut self, other: &Self) {
        self.has_keys |= other.has_keys;
        self.has_all |= other.has_all;
        self.has_prefixes |= other.has_prefixes;
        let own = self.networks.iter_mut().chain(&mut self.prefixes);
        own.zip(other.networks.iter().chain(&other.prefixes)).for_each(|(own, other)| *own |= other);
    }
}

/// The positions of the bits that are set, highest first.
fn longest_first(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        bits.checked_ilog2().inspect(|highest| bits ^= 1 << highest).map(|it| it as usize)
    })
}

pub(super) struct Table {
    /// No other table of this process has it.
    pub(super) serial: u64,
    pub(super) index_revision: u64,
    pages: [Option<Arc<Page>>; PAGES],
    summaries: [Summary; SUMMARIES],
    /// From the pages that have been replaced, newest first. A decision may be asked for its headers after its override is gone.
    former_policies: Vec<Arc<Spec>>,
}

impl Default for Table {
    fn default() -> Self {
        Self {
            serial: 0,
            index_revision: 0,
            pages: [const { None }; PAGES],
            summaries: [Summary::default(); SUMMARIES],
            former_policies: Vec::new(),
        }
    }
}

impl Table {
    pub(super) fn with_pages(
        &self,
        index_revision: u64,
        pages: impl Iterator<Item = (u8, Option<Page>)>,
    ) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(1);
        let serial = SERIALS.fetch_add(1, Relaxed);
        let mut next = Self { serial, index_revision, pages: self.pages.clone(), ..Self::default() };
        let replaced: Vec<Arc<Page>> = pages
            .filter_map(|(number, page)| replace(&mut next.pages[usize::from(number)], page.map(Arc::new)))
            .collect();
        let former = replaced.iter().flat_map(|page| &page.policies).chain(&self.former_policies);
        let mut seen = HashSet::new();
        next.former_policies =
            former.filter(|spec| seen.insert(spec.policy)).take(FORMER_POLICIES).cloned().collect();
        for (place, summary) in next.pages.iter().flatten().flat_map(|page| &page.summaries) {
            next.summaries[*place].add(summary);
        }
        next
    }

    /// With those that have expired, and have yet to be dropped from their pages.
    pub(super) fn len(&self) -> usize {
        self.pages().map(|page| page.slots.len() + page.skipped).sum()
    }

    pub(super) fn page(&self, number: u8) -> Option<&Page> {
        self.pages[usize::from(number)].as_deref()
    }

    pub(super) fn pages(&self) -> impl Iterator<Item = &Page> {
        self.pages.iter().flatten().map(Arc::as_ref)
    }

    pub(super) fn revision_of(&self, number: u8) -> u64 {
        self.page(number).map_or(0, |page| page.revision)
    }

    pub(super) fn spec_of_policy(&self, policy: u32) -> Option<&Arc<Spec>> {
        let current = self.pages().flat_map(|page| &page.policies);
        current.chain(&self.former_policies).find(|spec| spec.policy == policy)
    }

    /// The override for a key. If the key wraps an `inner` one, only an override of the whole key goes before that one's.
    #[inline(always)]
    pub(super) fn find(&self, id: Id, inner: Option<&[u8]>, now: impl Fn() -> u64) -> Option<(&Page, &Slot)> {
        let summary = &self.summaries[id.name.digest as usize % SUMMARIES];
        let get = |kind: Kind, pattern: &[u8]| self.get(kind.seed(id.name.digest), pattern, &now);
        if summary.has_keys
            && let Some(found) = get(Kind::Key, id.key).or_else(|| get(Kind::Key, inner?))
        {
            return Some(found);
        }
        if summary.has_all || summary.has_prefixes || summary.networks != [0; 2] {
            return Self::find_pattern(summary, inner.unwrap_or(id.key), &get);
        }
        None
    }

    #[inline(never)]
    fn find_pattern<T>(summary: &Summary, key: &[u8], get: &impl Fn(Kind, &[u8]) -> Option<T>) -> Option<T> {
        let by_network = || {
            let own = (summary.networks != [0; 2]).then(|| pattern::as_network(key))??;
            let lengths = longest_first(summary.networks[usize::from(own.addr().is_ipv6())]);
            lengths.filter(|&length| length <= own.prefix_len().into()).find_map(|length| {
                get(Kind::Network, &pattern::of_network(IpNet::new_assert(own.addr(), length as u8)))
            })
        };
        let by_prefix = || {
            let words = summary.prefixes.iter().enumerate().rev();
            let mut lengths =
                words.flat_map(|(word, &bits)| longest_first(bits).map(move |bit| word * 64 + bit));
            lengths.find_map(|length| get(Kind::Prefix, key.get(..length)?))
        };
        by_network().or_else(by_prefix).or_else(|| summary.has_all.then(|| get(Kind::All, &[]))?)
    }

    #[inline(always)]
    fn get(&self, seed: u64, pattern: &[u8], now: impl Fn() -> u64) -> Option<(&Page, &Slot)> {
        let hash = pattern::hash(seed, pattern);
        let page = self.page(pattern::page_of(hash))?;
        let slot = page.slots.find(hash, |slot| slot.seed == seed && slot.pattern[..] == *pattern)?;
        (slot.expires_at == NEVER || slot.expires_at > now()).then_some((page, slot))
    }
}
