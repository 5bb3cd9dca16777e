//! The check of a middleware's limits when it is set up, for every language.

use sluicegate_core::bounds::MAX_ITEMS;
use sluicegate_core::quote;

use super::gate::Gate;
use super::request::{AnyLimiter, Part, RequestInfo};
use crate::model::{Error, argument};

/// Stands for any client.
const SOME_PEER: &str = "192.0.2.1";

impl Gate {
    /// Refuses a number of limits that no middleware takes.
    pub fn check_count(count: usize) -> Result<(), Error> {
        if (1..=MAX_ITEMS).contains(&count) {
            return Ok(());
        }
        Err(Error::config(format!("a middleware takes 1 to {MAX_ITEMS} limits, not {count}")))
    }

    /// Refuses limits that would fail every request. It calls no store.
    ///
    /// A limit whose limiter is chosen for each request has none here. A `key` is any bytes that stand for the function
    /// which gives the key, so limits that share that function have the same.
    pub fn check(limits: Vec<Part<Option<AnyLimiter>>>) -> Result<(), Error> {
        Self::check_count(limits.len())?;
        let mut request = RequestInfo::default();
        request.addresses.peer = SOME_PEER.into();
        for Part { limiter, key, cost, per_route } in limits {
            let cost = argument::cost(cost)?;
            request.parts.extend(limiter.map(|limiter| Part { limiter, key, cost, per_route }));
        }
        let keys = request.take_keys(None);
        let rates: Vec<_> = std::iter::zip(&request.parts, keys)
            .filter_map(|(part, key)| {
                if let AnyLimiter::Rate(limiter) = &part.limiter { Some((limiter, key?)) } else { None }
            })
            .collect();
        for (index, (limiter, key)) in rates.iter().enumerate() {
            if let Some(stores) = rates[0].0.store.difference_from(&limiter.store) {
                return Err(Error::config(format!(
                    "a middleware's rate limiters must use one store, not {stores}"
                )));
            }
            if rates[..index]
                .iter()
                .any(|(other, other_key)| other.name() == limiter.name() && other_key == key)
            {
                return Err(Error::config(format!(
                    "two of a middleware's limiters have the same key under the name {}: give them different names, or put \
                     their rules in one limiter",
                    quote(limiter.name())
                )));
            }
        }
        Ok(())
    }
}
