//! What the gates that a request has already passed have counted, so that a limit which it meets again counts only once.

use std::fmt::Write;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::LazyLock;

use super::request::AnyLimiter;

/// An adapter keeps this on the request as text: a word of `ID:COST` for each limit and key, a line end, and the policy header so far.
#[derive(Default)]
pub(super) struct Applied {
    costs: Vec<(u64, u64)>,
    /// The value of `RateLimit-Policy`.
    pub(super) policy: String,
}

impl Applied {
    pub(super) fn read(text: &str) -> Self {
        let (costs, policy) = text.split_once('\n').unwrap_or_default();
        let entry = |word: &str| {
            let (id, cost) = word.split_once(':')?;
            Some((id.parse().ok()?, cost.parse().ok()?))
        };
        Self { costs: costs.split(' ').filter_map(entry).collect(), policy: policy.into() }
    }

    pub(super) fn text(&self) -> String {
        let mut text = String::with_capacity(32 * self.costs.len() + self.policy.len());
        for (id, cost) in &self.costs {
            write!(text, "{id}:{cost} ").expect("a string takes any text");
        }
        text + "\n" + &self.policy
    }

    /// Notes a limit, and gives what is still to be counted. A request costs the most that any of its gates says.
    pub(super) fn add(&mut self, limiter: &AnyLimiter, key: &[u8], cost: u64) -> Option<u64> {
        let (id, cost) = (id(limiter, key), if let AnyLimiter::Rate(_) = limiter { cost } else { 1 });
        let Some((_, counted)) = self.costs.iter_mut().find(|(other, _)| *other == id) else {
            self.costs.push((id, cost));
            return Some(cost);
        };
        let more = cost.checked_sub(*counted).filter(|&more| more > 0)?;
        *counted = cost;
        Some(more)
    }
}

/// Limiters that were made apart are one limit if they count the same thing in the same way.
fn id(limiter: &AnyLimiter, key: &[u8]) -> u64 {
    // A secret seed keeps a client from choosing a key that passes for another.
    static SEED: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let mut hasher = SEED.build_hasher();
    match limiter {
        AnyLimiter::Rate(it) => {
            (it.store.identity(), it.name()).hash(&mut hasher);
            it.spec.rules.iter().for_each(|rule| rule.text.hash(&mut hasher));
        }
        AnyLimiter::InFlight(it) => (it.store().identity(), it.name(), it.limit()).hash(&mut hasher),
    }
    (limiter.is_shadow(), key).hash(&mut hasher);
    hasher.finish()
}
