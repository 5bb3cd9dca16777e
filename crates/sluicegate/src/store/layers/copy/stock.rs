//! The copy's entry for what a machine has prefetched for one key, and for how busy that key is. `docs/internals/formats.md` has its
//! layout. Its times are this machine's, unless they say otherwise.

use sluicegate_core::bounds::SECOND;

use super::cache::Locked;
use super::priority::IMPORTANT;
use crate::store::backend::TableFailure;
use crate::store::local::table::cache::Retention;

/// Cost that a killed process has left is given back by the key's next call on the machine, if that comes this soon.
pub(super) const KEPT_FOR: u64 = 60 * SECOND;

#[derive(Clone, Copy, Default)]
pub(super) struct Stock {
    /// Stands for the rules that counted it.
    pub(super) rules: u64,
    /// The cost that the store has counted, and that no call has used yet.
    pub(super) left: u64,
    /// When the store counted it, by the store's clock.
    pub(super) at: u64,
    /// It may be used from when it was asked for, and until `good_until`.
    pub(super) asked_at: u64,
    pub(super) good_until: u64,
    /// The rest of the store's decision, for the calls that use it.
    pub(super) rule: u64,
    pub(super) remaining: u64,
    pub(super) reset_after: u64,
    pub(super) more_after: u64,
    /// When some call went to fetch more; 0 if none is doing that.
    pub(super) ordered_at: u64,
    /// The cost of the calls since `counting_since`, and of those in the span before that.
    pub(super) demand: u64,
    pub(super) earlier_demand: u64,
    pub(super) counting_since: u64,
}

macro_rules! layout {
    ($($field:ident),*) => {
        impl Stock {
            pub(super) fn load(locked: &Locked) -> Result<Option<Self>, TableFailure> {
                Ok(match locked.values.get(0)? {
                    Some(&[$($field),*]) => Some(Self { $($field),* }),
                    _ => None,
                })
            }

            pub(super) fn save(&self, locked: &mut Locked) -> Result<(), TableFailure> {
                let (life, priority) = if self.left > 0 { (KEPT_FOR, IMPORTANT) } else { (2 * SECOND, 0) };
                let retention = Retention::new(locked.now + life, priority);
                locked.values.put(0, &[&[$(self.$field),*]], retention)
            }
        }
    };
}

layout!(
    rules,
    left,
    at,
    asked_at,
    good_until,
    rule,
    remaining,
    reset_after,
    more_after,
    ordered_at,
    demand,
    earlier_demand,
    counting_since
);

impl Stock {
    /// Adds a call, and gives about how much cost comes in one `span`.
    pub(super) fn note_demand(&mut self, cost: u64, span: u64, now: u64) -> u64 {
        let age = now.abs_diff(self.counting_since);
        if age >= span {
            (self.earlier_demand, self.demand, self.counting_since) =
                (if age < 2 * span { self.demand } else { 0 }, 0, now);
        }
        self.demand = self.demand.saturating_add(cost);
        self.demand.max(self.earlier_demand)
    }

    /// A time from before it was asked for means that the clock has stepped back.
    pub(super) fn is_good(&self, now: u64) -> bool {
        (self.asked_at..self.good_until).contains(&now)
    }
}
