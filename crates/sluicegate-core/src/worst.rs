//! The most that a rule lets through, for a caller who picks the moments.

use crate::rule::{Kind, Rule};

/// In calls of cost 1, each counted when its delay ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Worst {
    /// Back to back.
    pub at_once: u64,
    /// In any span as long as the rule's period.
    pub in_a_period: u64,
}

impl Rule {
    /// A window or a step can be met from both sides. Unless a calendar sets it, one call is spent on starting it.
    pub fn worst(&self) -> Worst {
        let (count, burst) = (self.count, self.burst);
        let [at_once, in_a_period] = match self.kind {
            _ if count == 0 => [0; 2],
            Kind::Log => [count; 2],
            Kind::FixedWindow => [2 * count - 1; 2],
            Kind::AlignedWindow => [2 * count; 2],
            Kind::SlidingWindow => [count, 2 * count - 1],
            Kind::Bucket => [burst, burst + count - 1],
            Kind::SteppedBucket => [burst - 1 + count.min(self.capacity); 2],
        };
        Worst { at_once, in_a_period }
    }
}
