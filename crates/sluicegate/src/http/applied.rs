//! What the gates that a request has already passed have counted, so that a limit which it meets again counts only once.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::LazyLock;

use super::Count;
use super::request::AnyLimiter;
use crate::model::POLICY_HEADER;

/// An adapter keeps this on the request as text. Its lines are a word of `ID:COST` for each limit and key, the policy header so
/// far, and then what the tightest limit has left and that limit's headers.
#[derive(Default)]
pub(super) struct Applied {
    costs: Vec<(u64, u64)>,
    /// The value of `RateLimit-Policy`.
    pub(super) policy: String,
    tightest: Option<(u64, String)>,
}

impl Applied {
    pub(super) fn read(text: &str) -> Self {
        let mut lines = text.splitn(4, '\n');
        let [costs, policy, remaining, headers] = std::array::from_fn(|_| lines.next().unwrap_or_default());
        let entry = |word: &str| {
            let (id, cost) = word.split_once(':')?;
            Some((id.parse().ok()?, cost.parse().ok()?))
        };
        let tightest = remaining.parse().ok().map(|remaining| (remaining, headers.into()));
        Self { costs: costs.split(' ').filter_map(entry).collect(), policy: policy.into(), tightest }
    }

    pub(super) fn text(&self) -> String {
        let (mut text, mut digits) = (String::with_capacity(256), itoa::Buffer::new());
        for &(id, cost) in &self.costs {
            text.extend([digits.format(id), ":"]);
            text.extend([digits.format(cost), " "]);
        }
        text.extend(["\n", &self.policy]);
        if let Some((remaining, headers)) = &self.tightest {
            text.extend(["\n", digits.format(*remaining), "\n", headers]);
        }
        text
    }

    /// Notes a limit, and gives what is still to be counted. A request costs the most that any of its gates says.
    ///
    /// A gate that may refund the request stands in only for those that count the same responses.
    pub(super) fn add(&mut self, limiter: &AnyLimiter, key: &[u8], cost: u64, count: Count) -> Option<u64> {
        let (cost, count) = if let AnyLimiter::Rate(_) = limiter { (cost, count) } else { (1, Count::All) };
        let id = id(limiter, key);
        let ids = [Count::All, count].map(|count| id.wrapping_add(count as u64));
        let Some((_, counted)) = self.costs.iter_mut().find(|(other, _)| ids.contains(other)) else {
            self.costs.push((ids[1], cost));
            return Some(cost);
        };
        let more = cost.checked_sub(*counted).filter(|&more| more > 0)?;
        *counted = cost;
        Some(more)
    }

    /// Makes an admitted request's `headers` describe the limit with the least left, of this gate's and the earlier ones'.
    pub(super) fn describe_tightest(&mut self, remaining: u64, headers: &mut [(&'static str, String)]) {
        let own = headers.iter_mut().filter(|(name, _)| *name != POLICY_HEADER);
        match &self.tightest {
            Some((least, lines)) if *least < remaining => {
                for (name, value) in own {
                    let earlier = lines.lines().find_map(|line| line.strip_prefix(*name)?.strip_prefix(':'));
                    earlier.into_iter().for_each(|earlier| earlier.clone_into(value));
                }
            }
            _ => {
                let lines: String = own.flat_map(|(name, value)| [*name, ":", value, "\n"]).collect();
                if !lines.is_empty() {
                    self.tightest = Some((remaining, lines));
                }
            }
        }
    }
}

/// Limiters that were made apart are one limit if they count the same thing in the same way.
fn id(limiter: &AnyLimiter, key: &[u8]) -> u64 {
    // A secret seed keeps a client from choosing a key that passes for another.
    static SEED: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let mut hasher = SEED.build_hasher();
    match limiter {
        AnyLimiter::Rate(it) => {
            (it.store.address(), it.name()).hash(&mut hasher);
            it.spec.rules.iter().for_each(|rule| rule.text.hash(&mut hasher));
        }
        AnyLimiter::InFlight(it) => (it.store().address(), it.name(), it.limit()).hash(&mut hasher),
    }
    (limiter.is_shadow(), key).hash(&mut hasher);
    hasher.finish()
}
