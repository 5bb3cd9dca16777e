//! One parsed rule.

use crate::arithmetic::Reciprocal;
use crate::bounds::{MAX_ALIAS, MAX_DEBT, MAX_USAGE};
use crate::calendar::Calendar;

/// How a rule counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Algorithm {
    /// Remembers each hit for one period: a hard cap over any span of that length.
    SlidingLog,
    /// Counts in windows of one period.
    FixedWindow,
    /// Counts in windows, and weighs in the previous one.
    SlidingWindow,
    /// A level that drains steadily, and allows a burst of the count by default.
    TokenBucket,
    /// A level that drains steadily, and spaces calls evenly by default.
    LeakyBucket,
}

impl Algorithm {
    /// The name in rule text, such as `sliding_log`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::SlidingLog => "sliding_log",
            Self::FixedWindow => "fixed_window",
            Self::SlidingWindow => "sliding_window",
            Self::TokenBucket => "token_bucket",
            Self::LeakyBucket => "leaky_bucket",
        }
    }
}

impl std::fmt::Display for Algorithm {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.as_str())
    }
}

/// What a section's body holds. The numbers are stored; sections of any other number are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Log = 1,
    FixedWindow = 2,
    AlignedWindow = 3,
    SlidingWindow = 4,
    Bucket = 5,
    SteppedBucket = 6,
}

impl Kind {
    pub(crate) fn numbered(number: u8) -> Option<Self> {
        use Kind::*;
        [Log, FixedWindow, AlignedWindow, SlidingWindow, Bucket, SteppedBucket]
            .into_iter()
            .find(|&kind| kind as u8 == number)
    }

    /// A leaky bucket's section is of the token bucket's kind.
    pub(crate) fn algorithm(self) -> Algorithm {
        match self {
            Self::Log => Algorithm::SlidingLog,
            Self::FixedWindow | Self::AlignedWindow => Algorithm::FixedWindow,
            Self::SlidingWindow => Algorithm::SlidingWindow,
            Self::Bucket | Self::SteppedBucket => Algorithm::TokenBucket,
        }
    }
}

/// A rule whose numbers are within [`bounds`](crate::bounds).
#[derive(Clone, Debug)]
pub struct Rule {
    /// The rule as it was written, with single spaces.
    pub text: String,
    /// How it counts.
    pub algorithm: Algorithm,
    /// The cost allowed in each period.
    pub count: u64,
    /// The period.
    pub period: u64,
    /// The level up to which a bucket admits without delay; 0 for other algorithms.
    pub burst: u64,
    /// The level beyond `burst` up to which a bucket admits with a delay.
    pub queue: u64,
    /// The length of the block that a refusal starts, or 0.
    pub block: u64,
    /// The length up to which each block is twice the last, or 0 if blocks don't grow.
    pub block_max: u64,
    /// The most that can be in use at once.
    pub capacity: u64,
    pub(crate) kind: Kind,
    pub(crate) calendar: Option<Calendar>,
    /// The width of a log's cells.
    pub(crate) cell: u64,
    /// The level to which a write cuts a bucket.
    pub(crate) max_level: u64,
    pub(crate) by_count: Reciprocal,
    pub(crate) by_period: Reciprocal,
    pub(crate) by_cell: Reciprocal,
    /// Whether its capacity is a limit that somebody has set, which its section's label then tells.
    pub(crate) is_labelled: bool,
    /// What that label calls the key.
    pub(crate) alias: Box<[u64]>,
}

/// Logs up to this count are exact; larger ones have this many cells in a period.
pub(crate) const EXACT_LOG: u64 = 128;

impl Rule {
    /// Whether `other`, which has the same kind and period, adds nothing to this rule.
    pub(crate) fn implies(&self, other: &Self) -> bool {
        let sizes = |rule: &Self| [rule.count, rule.burst, rule.capacity];
        let blocks = |rule: &Self| [rule.block, rule.block_max];
        (self.algorithm, blocks(self), &self.calendar) == (other.algorithm, blocks(other), &other.calendar)
            && std::iter::zip(sizes(self), sizes(other)).all(|(own, others)| own <= others)
    }

    /// Whether the two rules keep their usage in the same section of a record.
    pub fn shares_usage_with(&self, other: &Self) -> bool {
        (self.kind, self.period) == (other.kind, other.period)
    }

    /// A rule with no options.
    pub(crate) fn plain(algorithm: Algorithm, kind: Kind, count: u64, period: u64) -> Self {
        let debt = u128::from(MAX_DEBT) * u128::from(count) / u128::from(period);
        let cell = if count <= EXACT_LOG { 1 } else { period.div_ceil(EXACT_LOG) };
        Self {
            text: String::new(),
            algorithm,
            count,
            period,
            burst: 0,
            queue: 0,
            block: 0,
            block_max: 0,
            capacity: count,
            kind,
            calendar: None,
            cell,
            max_level: debt.min(MAX_USAGE.into()) as u64,
            by_count: Reciprocal::of(count),
            by_period: Reciprocal::of(period),
            by_cell: Reciprocal::of(cell),
            is_labelled: false,
            alias: Box::default(),
        }
    }

    /// The same rule, which leaves a readable name in the records that it counts in. A long name is cut short.
    pub fn with_alias(&self, alias: &[u8]) -> Self {
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        Self { alias: alias[..alias.len().min(MAX_ALIAS)].chunks(8).map(word).collect(), ..self.clone() }
    }

    /// Whether this is a token or leaky bucket.
    pub fn is_bucket(&self) -> bool {
        matches!(self.kind, Kind::Bucket | Kind::SteppedBucket)
    }

    /// Whether it has `refill=step`.
    pub fn is_stepped(&self) -> bool {
        self.kind == Kind::SteppedBucket
    }

    /// The IANA name given to `align=`.
    pub fn zone(&self) -> Option<&'static str> {
        self.calendar.as_ref().map(Calendar::name)
    }

    /// The time given to `from=`, on the clocks of the rule's zone.
    pub fn anchor(&self) -> Option<String> {
        self.calendar.as_ref()?.anchor()
    }

    /// With `from=`, how many calendar months a window lasts. Otherwise, or for a period in other units, 0.
    pub fn months(&self) -> u8 {
        self.calendar.as_ref().map_or(0, Calendar::months)
    }

    /// The time in which a whole `capacity` becomes free again.
    pub fn refill_time(&self) -> u64 {
        match self.kind {
            _ if self.count == 0 => self.period,
            Kind::Bucket => {
                let scaled = u128::from(self.capacity) * u128::from(self.period);
                u64::try_from(scaled.div_ceil(self.count.into())).unwrap_or(u64::MAX)
            }
            Kind::SteppedBucket => self.capacity.div_ceil(self.count).saturating_mul(self.period),
            _ => self.period,
        }
    }

    pub(crate) fn keeps_state(&self) -> bool {
        self.count > 0
    }
}
