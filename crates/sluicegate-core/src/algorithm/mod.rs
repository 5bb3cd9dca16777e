//! The algorithms, behind one trait.

mod bucket;
mod fixed_window;
mod past;
mod sliding_log;
mod sliding_window;
mod stepped_bucket;

pub(crate) use bucket::Bucket;
pub(crate) use fixed_window::FixedWindow;
pub(crate) use past::Late;
pub use past::Taken;
pub(crate) use sliding_log::SlidingLog;
pub(crate) use sliding_window::SlidingWindow;
pub(crate) use stepped_bucket::SteppedBucket;

use crate::outcome::{Ask, Mode};
use crate::record::{Record, RecordMut, Section, SectionMut, Unreadable};
use crate::rule::Rule;

/// A section's state as one rule sees it at one instant.
///
/// Instants that a meter returns may lie before `now`; the [`Gauge`] turns them into waits.
pub(crate) trait Meter: Copy {
    /// The state of a section that is missing or has expired, and has `body` to reuse.
    fn unused(body: &[u64], now: u64) -> Self;

    /// The state of a live section.
    fn read(rule: &Rule, section: Section, now: u64) -> Result<Self, Unreadable>;

    /// The length of a body that holds what `body` does, and has room for a hit of `cost`.
    fn body_len(&self, rule: &Rule, body: &[u64], cost: u64) -> usize;

    /// Whether `body` has room for a hit of `cost`.
    #[inline(always)]
    fn has_room(&self, rule: &Rule, body: &[u64], cost: u64, _now: u64) -> bool {
        body.len() == self.body_len(rule, body, cost)
    }

    /// Fills a zeroed body of [`body_len`](Self::body_len) words. `from` is a live body, or empty.
    fn copy(&self, _rule: &Rule, from: &[u64], _cost: u64, to: &mut [u64]) {
        to[..from.len()].copy_from_slice(from);
    }

    /// The usage, and when it falls.
    fn standing(&self, rule: &Rule, body: &[u64]) -> Standing;

    /// `None` if `cost`, from 1 to the capacity, fits now; else the first instant at which it does.
    fn fits_at(&self, rule: &Rule, body: &[u64], cost: u64) -> Option<u64>;

    /// The same, for a reservation that an unused section would admit.
    fn reserves_at(&self, rule: &Rule, body: &[u64], cost: u64, _max_wait: u64, _now: u64) -> Option<u64> {
        self.fits_at(rule, body, cost)
    }

    /// Until when a call of `cost` is held, if it is admitted now.
    #[inline(always)]
    fn held_until(&self, _rule: &Rule, _cost: u64) -> u64 {
        0
    }

    /// Adds `cost` to a section that has room, and sets its expiry.
    fn take(self, rule: &Rule, cost: u64, now: u64, section: &mut SectionMut<impl RecordMut>) -> Standing;

    /// Gives `cost` back to a live section, and sets its expiry.
    fn refund(self, rule: &Rule, cost: u64, taken: Taken, now: u64, section: &mut SectionMut<impl RecordMut>);

    /// A refund of the cost taken `at` that time, which never frees another caller's.
    fn withdraw(self, rule: &Rule, cost: u64, at: u64, now: u64, section: &mut SectionMut<impl RecordMut>) {
        self.refund(rule, cost, Taken::At(at), now, section);
    }

    /// Makes a refund from the past. A bucket gives back only as much as would still be in it without the refund.
    fn refund_late(self, rule: &Rule, late: Late, now: u64, section: &mut SectionMut<impl RecordMut>) {
        let [at, cost] = late.hits[0];
        self.refund(rule, cost, Taken::At(at), now, section);
    }

    /// Adds usage from the past, as far as it still counts. `section` is a header and a body, which may grow.
    fn add_late(self, rule: &Rule, late: Late, now: u64, section: &mut Vec<u64>);
}

/// How much of a rule is in use.
#[derive(Clone, Copy)]
pub(crate) struct Standing {
    /// Rounded up.
    pub(crate) used: u64,
    /// The first instant at which `used` is 0, or 0 if it is already.
    pub(crate) zero_at: u64,
    /// The first instant at which more is left than now, or 0 if nothing is in use.
    pub(crate) more_at: u64,
}

/// The highest usage that leaves more of a rule than `used` does.
#[inline(always)]
fn one_less(rule: &Rule, used: u64) -> u64 {
    used.min(rule.capacity).saturating_sub(1)
}

/// Runs `$body` with `$meter` naming the meter type of `$rule`.
macro_rules! with_meter {
    ($rule:expr, $meter:ident => $body:expr) => {{
        use $crate::{algorithm as a, rule::Kind};
        match $rule.kind {
            Kind::Log => with_meter!(@ $meter = a::SlidingLog, $body),
            Kind::FixedWindow | Kind::AlignedWindow => with_meter!(@ $meter = a::FixedWindow, $body),
            Kind::SlidingWindow => with_meter!(@ $meter = a::SlidingWindow, $body),
            Kind::Bucket => with_meter!(@ $meter = a::Bucket, $body),
            Kind::SteppedBucket => with_meter!(@ $meter = a::SteppedBucket, $body),
        }
    }};
    (@ $meter:ident = $type:ty, $body:expr) => {{
        type $meter = $type;
        $body
    }};
}
pub(crate) use with_meter;

/// Whether a rule admits a call.
#[derive(Clone, Copy)]
pub(crate) enum Fit {
    Now { delay: u64 },
    After(u64),
    Never,
}

/// A meter, with the rule and the section that it was read from.
pub(crate) struct Gauge<'a, M> {
    pub(crate) meter: M,
    rule: &'a Rule,
    /// Live or expired, if the record has it.
    pub(crate) section: Option<Section<'a>>,
    body: &'a [u64],
    now: u64,
}

impl<'a, M: Meter> Gauge<'a, M> {
    #[inline(always)]
    pub(crate) fn read(rule: &'a Rule, record: Record<'a>, now: u64) -> Result<Self, Unreadable> {
        Self::of(rule, if rule.keeps_state() { record.section(rule)? } else { None }, now)
    }

    #[inline(always)]
    pub(crate) fn of(rule: &'a Rule, section: Option<Section<'a>>, now: u64) -> Result<Self, Unreadable> {
        let body = section.map_or(&[][..], |section| section.body);
        let meter = match section {
            Some(section) if section.is_live(now) => M::read(rule, section, now)?,
            _ => M::unused(body, now),
        };
        Ok(Self { meter, rule, section, body, now })
    }

    pub(crate) fn unused(rule: &'a Rule, now: u64) -> Self {
        Self { meter: M::unused(&[], now), rule, section: None, body: &[], now }
    }

    /// Where the section is, if it can take a hit of `cost` in place.
    #[inline(always)]
    pub(crate) fn room(&self, cost: u64) -> Option<usize> {
        let section = self.section.as_ref()?;
        let has_room = section.has_room_for_label(self.rule)
            && self.meter.has_room(self.rule, self.body, cost, self.now);
        has_room.then_some(section.at)
    }

    /// Whether the section is live, and lacks the rule's label.
    #[inline(always)]
    pub(crate) fn has_stale_label(&self) -> bool {
        matches!(&self.section, Some(it) if !it.has_label_of(self.rule) && it.is_live(self.now))
    }

    /// The length of a body with room for a hit of `cost`.
    pub(crate) fn body_len(&self, cost: u64) -> usize {
        self.meter.body_len(self.rule, self.body, cost)
    }

    #[inline(always)]
    pub(crate) fn standing(&self) -> Standing {
        self.meter.standing(self.rule, self.body)
    }

    #[inline(always)]
    pub(crate) fn fit(&self, ask: Ask) -> Fit {
        let (rule, cost, now) = (self.rule, ask.cost, self.now);
        let delay = |meter: &M| meter.held_until(rule, cost).saturating_sub(now);
        let later = match ask.mode {
            _ if cost == 0 => return Fit::Now { delay: 0 },
            Mode::Charge => return Fit::Now { delay: 0 },
            _ if cost > rule.capacity => return Fit::Never,
            Mode::Reserve(max_wait) if delay(&M::unused(&[], now)) > max_wait => return Fit::Never,
            Mode::Reserve(max_wait) => self.meter.reserves_at(rule, self.body, cost, max_wait, now),
            Mode::Consume | Mode::Peek => self.meter.fits_at(rule, self.body, cost),
        };
        match later {
            None => Fit::Now { delay: delay(&self.meter) },
            Some(instant) => Fit::After(instant.saturating_sub(now)),
        }
    }
}

/// Reads a body of plain numbers. None is ever near 2^56, which leaves sums room not to overflow.
#[inline(always)]
fn numbers<const N: usize>(words: &[u64]) -> Result<[u64; N], Unreadable> {
    let words: [u64; N] = words.try_into().map_err(|_| Unreadable::Damaged)?;
    if words.iter().fold(0, |all, word| all | word) >> 56 != 0 {
        return Err(Unreadable::Damaged);
    }
    Ok(words)
}
