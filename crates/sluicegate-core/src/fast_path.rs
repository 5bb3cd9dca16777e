//! The commonest call, a `consume` on a record that has room, in the fewest steps.

use std::marker::PhantomData;

use crate::algorithm::{Bucket, FixedWindow, Meter, SlidingLog};
use crate::bounds::MAX_COUNT;
use crate::decide::{Effect, blocked, describe, forget_other_limits, take, weigh};
use crate::outcome::{Ask, Mode, Outcome, Reason};
use crate::record::{Record, RecordMut, SectionMut};
use crate::rule::{Kind, Rule};

/// Rules that are compiled into their caller, so that the outcome stays in registers.
pub trait FastPathRules: Copy {
    /// Whether the record often has several hundred bytes, so that a store should start to load that much.
    fn has_long_record(self) -> bool;

    /// The answer of [`assess`](crate::decide::assess) and [`apply`](crate::decide::apply), or `None` if the call
    /// needs those. Nothing was written then.
    fn consume(self, record: &mut impl RecordMut, cost: u64, now: u64) -> Option<Outcome>;
}

/// A call, which is compiled once for each kind of [`FastPathRules`].
pub trait FastCall {
    /// What it gives.
    type Output;

    /// Makes it.
    fn run(self, rules: impl FastPathRules) -> Self::Output;
}

/// Makes a call in the fastest way that `rules` have.
#[inline(always)]
pub fn run_fast<C: FastCall>(rules: &[Rule], call: C) -> C::Output {
    match rules {
        [rule] if rule.kind == Kind::Log => call.run(Lone::<SlidingLog>(rule, PhantomData)),
        [rule] if rule.kind == Kind::Bucket => call.run(Lone::<Bucket>(rule, PhantomData)),
        [rule] if matches!(rule.kind, Kind::FixedWindow | Kind::AlignedWindow) => {
            call.run(Lone::<FixedWindow>(rule, PhantomData))
        }
        _ => call.run(rules),
    }
}

/// A limiter's only rule, whose meter is `M`.
#[derive(Clone, Copy)]
struct Lone<'a, M>(&'a Rule, PhantomData<M>);

/// One pass, unless the call starts a block, changes the section's label or has to look for the section.
impl<M: Meter> FastPathRules for Lone<'_, M> {
    #[inline(always)]
    fn has_long_record(self) -> bool {
        self.0.kind == Kind::Log
    }

    #[inline(always)]
    fn consume(self, record: &mut impl RecordMut, cost: u64, now: u64) -> Option<Outcome> {
        let (rule, view) = (self.0, Record::new(record.words()).ok()?);
        let (block_end, section) = (view.block_end(), view.first_section(rule)?);
        if cost.wrapping_sub(1) >= rule.capacity || !section.has_short_label_of(rule) {
            return None;
        }
        let (at, body) = (section.at, section.body);
        let meter =
            if section.is_live(now) { M::read(rule, section, now).ok()? } else { M::unused(body, now) };
        let retry_after = match meter.fits_at(rule, body, cost) {
            None if block_end <= now => {
                meter.has_room(rule, body, cost, now).then_some(())?;
                let delay =
                    if rule.queue == 0 { 0 } else { meter.held_until(rule, cost).saturating_sub(now) };
                let has_others = section.end() + 1 < view.0.len();
                let standing = meter.take(rule, cost, now, &mut SectionMut::new(record, at));
                if has_others {
                    forget_other_limits(std::slice::from_ref(rule), record);
                }
                return Some(Outcome { delay, cost, ..describe(Reason::Ok, 0, rule, standing, now) });
            }
            None => 0,
            Some(instant) if rule.block == 0 || block_end > now => instant.saturating_sub(now),
            Some(_) => return None,
        };
        let limited =
            Outcome { retry_after, ..describe(Reason::Limited, 0, rule, meter.standing(rule, body), now) };
        Some(if block_end > now { blocked(limited, block_end - now) } else { limited })
    }
}

impl FastPathRules for &[Rule] {
    fn has_long_record(self) -> bool {
        true
    }

    #[inline(always)]
    fn consume(self, record: &mut impl RecordMut, cost: u64, now: u64) -> Option<Outcome> {
        if cost > MAX_COUNT || self.is_empty() {
            return None;
        }
        let ask = Ask { mode: Mode::Consume, cost, now };
        let verdict = weigh(self, Record::new(record.words()).ok()?, ask).ok()?;
        match verdict.effect {
            Effect::None => Some(verdict.outcome),
            Effect::Take { has_room: true } => {
                Some(Outcome { delay: verdict.outcome.delay, ..take(self, record, ask).ok()? })
            }
            _ => None,
        }
    }
}
