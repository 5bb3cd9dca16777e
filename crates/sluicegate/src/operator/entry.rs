//! What there is to tell of one key: its usage, its limits, and whether it is being refused.

use std::time::Duration;

use sluicegate_core::record::{self, Unreadable};
use sluicegate_core::report;

use crate::model::identity::{Id, Name};
use crate::model::{Override, Record};
use crate::runtime::counters;
use crate::store::overrides::{Limit, Subject};
use crate::store::{Holding, Listed, Store};

/// A key of a rate limiter, or of an in-flight one.
#[derive(Debug)]
pub struct Entry {
    /// The limiter's name.
    pub name: String,
    /// The key.
    pub key: Vec<u8>,
    /// Whether the limiter is an in-flight one.
    pub in_flight: bool,
    /// What an adapter calls a key that is a hash.
    pub alias: Option<Vec<u8>>,
    /// A rate limiter's record, if the key has one.
    pub record: Option<Record>,
    /// One for each of the record's sections, or one for the key's slots.
    pub counts: Vec<Count>,
    /// The override that it is under.
    pub overridden_by: Option<Override>,
    /// Whether that allows nothing.
    pub is_shut_out: bool,
    /// How often this machine has refused it, since it last went a minute without that.
    pub refusals: u64,
    /// The same, for what a limiter in shadow mode would have refused.
    pub shadow_refusals: u64,
    /// Whether this is what the machine's local copy has, in place of the store.
    pub is_from_copy: bool,
    /// The store's time.
    pub now: u64,
}

/// How much of one limit is in use.
#[derive(Clone, Copy, Debug)]
pub struct Count {
    /// Rounded up.
    pub used: u64,
    /// `None` if it isn't known, or there is none.
    pub limit: Option<u64>,
    /// `None` for slots.
    pub period: Option<Duration>,
    /// The least wait until a rule has something left.
    pub room_after: Duration,
}

impl Count {
    /// Whether it has nothing left.
    pub fn is_spent(&self) -> bool {
        self.limit.is_some_and(|limit| self.used >= limit)
    }
}

impl Entry {
    /// The rest of a running block.
    pub fn blocked_for(&self) -> Option<Duration> {
        Some(Duration::from_micros(self.record.as_ref()?.blocked_until?.saturating_sub(self.now)))
    }

    /// Whether it is out of room or blocked.
    pub fn is_limited(&self) -> bool {
        self.is_shut_out || self.blocked_for().is_some() || self.counts.iter().any(Count::is_spent)
    }

    /// The least wait until it isn't limited. `None` if that can't be known.
    pub fn room_after(&self) -> Option<Duration> {
        let waits = self.counts.iter().map(|count| count.room_after).chain(self.blocked_for());
        let rest_of_override = || Some(self.overridden_by.as_ref()?.expires_at?.saturating_sub(self.now));
        match self.is_shut_out {
            true => rest_of_override().map(Duration::from_micros),
            false => (!self.in_flight || !self.is_limited()).then(|| waits.max().unwrap_or_default()),
        }
    }

    /// Whether the key is `client`, or an adapter has made it from that.
    pub fn is_of(&self, client: &[u8]) -> bool {
        let before = self.alias.as_ref().unwrap_or(&self.key).strip_suffix(client);
        self.key == client || before.is_some_and(|before| before.is_empty() || before.ends_with(b"|"))
    }

    /// The key that this one was made from, by an adapter that adds a route or hashes it.
    fn client(&self) -> &[u8] {
        let readable = self.alias.as_ref().unwrap_or(&self.key);
        readable.rsplit(|&byte| byte == b'|').next().unwrap_or(readable)
    }
}

/// Makes entries of what one store holds.
pub(super) struct Describer {
    store: Store,
    refusals: Box<RefusalsOf>,
}

type RefusalsOf = dyn Fn(&Name, &[u8], u64) -> [u64; 2];

impl Describer {
    /// It goes by the overrides that the process has read.
    pub(super) fn new(store: &Store) -> Self {
        Self { store: store.clone(), refusals: Box::new(counters::recent_refusals(store.identity())) }
    }

    pub(super) fn describe(&self, listed: Listed, is_from_copy: bool) -> Result<Entry, Unreadable> {
        let Listed { name, key, holding, now } = listed;
        let name = Name::stored(name.as_bytes()).ok_or(Unreadable::Damaged)?;
        let [refusals, shadow_refusals] = (self.refusals)(&name, &key, now);
        let mut entry = Entry {
            name: name.plain().into(),
            refusals,
            shadow_refusals,
            key,
            in_flight: name.is_of_leases(),
            alias: None,
            record: None,
            counts: Vec::new(),
            overridden_by: None,
            is_shut_out: false,
            is_from_copy,
            now,
        };
        let id = Id { name: &name, key: &entry.key };
        entry.overridden_by = self.store.override_of(id, &Subject::Key);
        let limit = self.store.with_override(id, &Subject::Key, |limit| limit.cloned());
        entry.is_shut_out = limit.as_ref().is_some_and(|limit| capacities(limit).contains(&0));
        match (holding, limit) {
            (Holding::Leases { count, limit: labelled }, limit) => {
                let limit = if let Some(Limit::InFlight(limit)) = limit {
                    Some(limit)
                } else {
                    Some(labelled).filter(|&it| it > 0)
                };
                entry.counts.extend((count > 0).then_some(Count {
                    used: count,
                    limit,
                    period: None,
                    room_after: Duration::ZERO,
                }));
            }
            (Holding::Record(words), limit) => {
                let rules = if let Some(Limit::Rate(spec)) = &limit { Some(&spec.rules[..]) } else { None };
                let record = record::Record::new(&words)?;
                let count = |section: report::SectionReport| Count {
                    used: section.used,
                    limit: section.limit,
                    period: Some(Duration::from_micros(section.period)),
                    room_after: Duration::from_micros(section.room_after),
                };
                entry.counts = report::sections(record, rules, now)?.into_iter().map(count).collect();
                (entry.record, entry.alias) =
                    (Record::describe(record, now, rules, None)?, report::alias(record, now));
            }
        }
        if entry.overridden_by.is_none() && entry.client() != entry.key {
            entry.overridden_by = self.override_of_client(&name, &entry);
        }
        Ok(entry)
    }

    /// Only a key's adapter knows whether the key follows its client's override. It does if it has that override's limit.
    fn override_of_client(&self, name: &Name, entry: &Entry) -> Option<Override> {
        let (id, subject) = (Id { name, key: &entry.key }, Subject::wrapped(name, entry.client()).ok()?);
        let limits = self.store.with_override(id, &subject, |limit| limit.map(capacities))?;
        let has_its_limit =
            entry.counts.iter().filter_map(|count| count.limit).any(|limit| limits.contains(&limit));
        self.store.override_of(id, &subject).filter(|_| has_its_limit)
    }
}

fn capacities(limit: &Limit) -> Vec<u64> {
    match limit {
        Limit::Rate(spec) => spec.rules.iter().map(|rule| rule.capacity).collect(),
        Limit::InFlight(limit) => vec![*limit],
    }
}
