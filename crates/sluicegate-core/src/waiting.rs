//! What a waiter needs to know about a rule, beyond a decision.

use crate::algorithm::{Gauge, Meter, with_meter};
use crate::bounds::MAX_DURATION;
use crate::record::{Record, Unreadable};
use crate::rule::{Kind, Rule};

/// How fast room comes back to a rule that is used up.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    count: u64,
    period: u64,
    /// Whether it comes back little by little. If not, a whole count may come back at once.
    is_steady: bool,
}

impl Pace {
    /// The pace of `rule`.
    pub fn of(rule: &Rule) -> Self {
        Self { count: rule.count.max(1), period: rule.period, is_steady: rule.kind == Kind::Bucket }
    }

    /// The least time between a call that only just fits, and the moment when a further `cost` has passed too.
    pub fn time_for(self, cost: u128) -> u64 {
        let (count, period) = (u128::from(self.count), u128::from(self.period));
        let time = if self.is_steady {
            cost.saturating_mul(period) / count
        } else {
            (cost / count).saturating_mul(period)
        };
        time.min((2 * MAX_DURATION).into()) as u64
    }
}

/// How long even unused buckets delay a call, because its cost is above their burst.
pub fn least_delay(rules: &[Rule], cost: u64) -> u64 {
    let delay =
        |rule: &Rule| with_meter!(rule, M => Gauge::<M>::unused(rule, 0).meter.held_until(rule, cost));
    rules.iter().filter(|rule| rule.keeps_state() && cost <= rule.capacity).map(delay).max().unwrap_or(0)
}

/// When the last call that a bucket has queued is due. It is 0 if none is queued, and for any other rule.
pub fn last_turn(rule: &Rule, record: Record, now: u64) -> Result<u64, Unreadable> {
    Ok(with_meter!(rule, M => Gauge::<M>::read(rule, record, now)?.meter.held_until(rule, 0)))
}
