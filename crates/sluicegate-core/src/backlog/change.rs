//! One change to one section of a record.

use crate::algorithm::{Bucket, Late, SlidingLog, SteppedBucket};
use crate::bounds::{MAX_COUNT, MAX_DURATION, MAX_USAGE};
use crate::record::{Section, Unreadable};
use crate::rule::{Algorithm, Kind, Rule};

/// Redis's script holds numbers as doubles, which are exact up to here.
pub(super) const MAX_NUMBER: u64 = (1 << 53) - 1;

/// A time and a cost.
type Hit = [u64; 2];

/// As much of a rule as it takes to change its section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Counter {
    kind: Kind,
    is_leaky: bool,
    count: u64,
    period: u64,
}

impl Counter {
    pub(super) fn of(rule: &Rule) -> Self {
        let is_leaky = rule.algorithm == Algorithm::LeakyBucket;
        Self { kind: rule.kind, is_leaky, count: rule.count, period: rule.period }
    }

    pub(super) fn rule(self) -> Rule {
        let algorithm = if self.is_leaky { Algorithm::LeakyBucket } else { self.kind.algorithm() };
        Rule::plain(algorithm, self.kind, self.count, self.period)
    }
}

/// The numbers are stored, and Redis's script knows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Add = 1,
    /// A refund of the cost that was taken at the hit's time.
    Refund,
    /// A refund with no time.
    RefundNewest,
    Withdraw,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Change {
    pub(super) counter: Counter,
    pub(super) action: Action,
    /// From then on it changes nothing.
    pub(super) expiry: u64,
    anchor: u64,
    /// For the label of a section that this usage begins; 0 for none.
    pub(super) limit: u64,
    /// Oldest first. Only a log's usage has more than one.
    pub(super) hits: Vec<Hit>,
}

impl Change {
    /// `section` has just had the cost added.
    pub(super) fn usage(rule: &Rule, section: Section, cost: u64, at: u64) -> Result<Self, Unreadable> {
        let &[first, second, ..] = section.body else { return Err(Unreadable::Damaged) };
        let (time, anchor, expiry) = match rule.kind {
            Kind::Log => (at, 0, at + rule.period),
            Kind::FixedWindow | Kind::AlignedWindow => (at, first, section.expiry),
            Kind::SlidingWindow => (at, first, first + 2 * rule.period),
            Kind::Bucket => (at, Bucket::last_drain(rule, section)?, section.expiry),
            Kind::SteppedBucket => (first, second, section.expiry),
        };
        let limit = rule.label().map_or(0, |label| label.limit);
        Ok(Self { anchor, limit, ..Self::of_hit(rule, Action::Add, cost, time, expiry) })
    }

    pub(super) fn of_hit(rule: &Rule, action: Action, cost: u64, at: u64, expiry: u64) -> Self {
        Self { counter: Counter::of(rule), action, expiry, anchor: 0, limit: 0, hits: vec![[at, cost]] }
    }

    pub(super) fn late(&self) -> Late<'_> {
        Late { hits: &self.hits, anchor: self.anchor, expiry: self.expiry }
    }

    pub(super) fn is_usage_of(&self, counter: Counter) -> bool {
        (self.action, self.counter) == (Action::Add, counter) && !self.hits.is_empty()
    }

    pub(super) fn can_join(&self, later: &Self) -> bool {
        (self.counter, self.action) == (later.counter, later.action)
            && !self.hits.is_empty()
            && match (self.action, self.counter.kind) {
                (Action::Add, Kind::Log | Kind::Bucket | Kind::SteppedBucket) => true,
                (Action::Add, _) => (self.anchor, self.expiry) == (later.anchor, later.expiry),
                _ => (self.hits[0][0], self.expiry) == (later.hits[0][0], later.expiry),
            }
    }

    pub(super) fn join(&mut self, later: Self) {
        let ([time, cost], own_time) = (later.hits[0], self.hits[0][0]);
        self.limit = later.limit;
        if (self.action, self.counter.kind) == (Action::Add, Kind::Log) {
            self.hits = SlidingLog::interleave(&self.counter.rule(), &self.hits, &later.hits);
        } else {
            self.hits[0] = [time.max(own_time), (self.undrained(time) + cost).min(MAX_USAGE)];
        }
        // Usage that was held back is appended after later usage, whose bucket has it already.
        let is_newer = match self.counter.kind {
            Kind::Log => later.expiry > self.expiry,
            // The steps move back by part of a period when the copy first sees a bucket that the store began earlier.
            Kind::SteppedBucket => {
                time > own_time || own_time - time < self.counter.period && later.anchor > self.anchor
            }
            _ => (time, later.expiry, later.anchor) > (own_time, self.expiry, self.anchor),
        };
        if is_newer {
            (self.expiry, self.anchor) = (later.expiry, later.anchor);
        }
    }

    /// Takes up to `cost` off this usage, if it includes what was taken `at` that time. Says how much it took.
    pub(super) fn cancel(&mut self, cost: u64, at: Option<u64>, now: u64) -> u64 {
        let rule = self.counter.rule();
        let holds = |&[time, _]: &Hit, at: u64| match rule.kind {
            Kind::Log => time >= at && time / rule.cell == at / rule.cell,
            Kind::FixedWindow | Kind::AlignedWindow => (self.anchor..self.expiry).contains(&at),
            Kind::SlidingWindow => (self.anchor..self.anchor + rule.period).contains(&at),
            Kind::Bucket | Kind::SteppedBucket => true,
        };
        let (undrained, mut rest) = (self.undrained(now), cost);
        for hit in self.hits.iter_mut().rev().filter(|hit| at.is_none_or(|at| holds(hit, at))) {
            let part = rest.min(hit[1]);
            hit[1] = if rule.is_bucket() { undrained.saturating_sub(part) } else { hit[1] - part };
            rest -= part;
        }
        self.hits.retain(|&[_, cost]| cost > 0);
        let cancelled = cost - rest;
        match rule.kind {
            Kind::Bucket => (self.expiry, self.anchor) = Bucket::after_refund(&rule, self.late(), cancelled),
            Kind::SteppedBucket => self.anchor = self.anchor.saturating_sub(cancelled),
            _ => {}
        }
        cancelled
    }

    /// Whether anything is left.
    pub(super) fn forget_expired(&mut self, now: u64) -> bool {
        if (self.action, self.counter.kind) == (Action::Add, Kind::Log) {
            self.hits.retain(|&[time, _]| now < time + self.counter.period);
        }
        now < self.expiry && !self.hits.is_empty()
    }

    pub(super) fn write(&self, words: &mut Vec<u64>) {
        let Counter { kind, is_leaky, count, period } = self.counter;
        let head = kind as u64 | u64::from(is_leaky) << 8 | (self.action as u64) << 16;
        words.extend([
            head | (self.hits.len() as u64) << 32,
            count,
            period,
            self.expiry,
            self.anchor,
            self.limit,
        ]);
        words.extend(self.hits.as_flattened());
    }

    /// Takes one change off the front of `words`.
    pub(super) fn read(words: &mut &[u64]) -> Option<Self> {
        let (&[head, count, period, expiry, anchor, limit], rest) = words.split_first_chunk()?;
        let (hits, rest) = rest.split_at_checked((head >> 32) as usize * 2)?;
        *words = rest;
        let [kind, is_leaky, action, ..] = head.to_le_bytes();
        let actions = [Action::Add, Action::Refund, Action::RefundNewest, Action::Withdraw];
        let action = actions.into_iter().find(|&known| known as u8 == action)?;
        let counter = Counter { kind: Kind::numbered(kind)?, is_leaky: is_leaky == 1, count, period };
        let is_sound = (1..=MAX_COUNT).contains(&count)
            && limit >> 48 == 0
            && (1..=MAX_DURATION).contains(&period)
            && (1..=2 * SlidingLog::MAX_ENTRIES).contains(&hits.len())
            && [expiry, anchor].iter().chain(hits).all(|&number| number <= MAX_NUMBER);
        is_sound.then(|| Self { counter, action, expiry, anchor, limit, hits: hits.as_chunks().0.to_vec() })
    }

    /// The first hit's cost, less what a bucket has drained of it by `now`, rounded up.
    fn undrained(&self, now: u64) -> u64 {
        match (self.action, self.counter.kind) {
            (Action::Add, Kind::Bucket) => {
                Bucket::undrained_rounded_up(&self.counter.rule(), self.late(), now)
            }
            (Action::Add, Kind::SteppedBucket) => {
                SteppedBucket::undrained(&self.counter.rule(), self.late(), now).level
            }
            _ => self.hits[0][1],
        }
    }
}
