//! The commonest call, a `consume` on a record that has room, in the fewest steps.

use crate::algorithm::{Fit, Gauge, Meter, with_meter};
use crate::bounds::MAX_COUNT;
use crate::decide::{Effect, blocked, describe, take, weigh};
use crate::outcome::{Ask, Mode, Outcome, Reason};
use crate::record::{Record, RecordMut, SectionMut};
use crate::rule::Rule;

/// A lone rule, or several. Each is compiled into its caller, so that the outcome stays in registers.
pub trait FastPathRules {
    /// The answer of [`assess`](crate::decide::assess) and [`apply`](crate::decide::apply), or `None` if the call
    /// needs those. Nothing was written then.
    fn consume(&self, record: &mut impl RecordMut, cost: u64, now: u64) -> Option<Outcome>;
}

/// One pass, unless the call starts a block, changes the section's label or has to look for the rule's section.
impl FastPathRules for Rule {
    #[inline(always)]
    fn consume(&self, record: &mut impl RecordMut, cost: u64, now: u64) -> Option<Outcome> {
        let rule = self;
        let view = Record::new(record.words()).ok()?;
        let block_end = view.block_end();
        if !(1..=rule.capacity).contains(&cost) {
            return None;
        }
        with_meter!(rule, M => {
            let section = view.first_section(rule).filter(|section| section.has_label_of(rule))?;
            let gauge = Gauge::<M>::of(rule, Some(section), now).ok()?;
            let retry_after = match gauge.fit(Ask { mode: Mode::Consume, cost, now }) {
                Fit::Now { delay } if block_end <= now => {
                    let (meter, at) = (gauge.meter, gauge.room(cost)?);
                    let standing = meter.take(rule, cost, now, &mut SectionMut::new(record, at));
                    return Some(Outcome { delay, cost, ..describe(Reason::Ok, 0, rule, standing, now) });
                }
                Fit::Now { .. } => 0,
                Fit::After(retry_after) if rule.block == 0 || block_end > now => retry_after,
                _ => return None,
            };
            let limited = Outcome { retry_after, ..describe(Reason::Limited, 0, rule, gauge.standing(), now) };
            Some(if block_end > now { blocked(limited, block_end - now) } else { limited })
        })
    }
}

impl FastPathRules for [Rule] {
    #[inline(always)]
    fn consume(&self, record: &mut impl RecordMut, cost: u64, now: u64) -> Option<Outcome> {
        if cost > MAX_COUNT {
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
