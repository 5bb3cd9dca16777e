//! From a call's descriptors to what must be counted, checked and refunded.

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;

use sluicegate::host::gate::Gate;
use sluicegate::{Limiter, Store};
use tonic::Status;

use super::proto::{RateLimit, RateLimitDescriptor, RateLimitRequest};
use crate::config::MAX_ENTRIES;
use crate::matching::{DescriptorLimit, Domain, Unit, counted_value, join, limiter_name};

const MAX_DESCRIPTORS: usize = 64;
/// The library's largest cost, which is past any limit of Envoy's.
pub(super) const MAX_COST: u64 = 1_000_000_000_000;

#[derive(Default)]
pub(super) struct Plan<'a> {
    pub(super) hits: Vec<Hit<'a>>,
    pub(super) refunds: Vec<Hit<'a>>,
    /// For each descriptor, its position among the hits.
    pub(super) positions: Vec<Option<usize>>,
}

/// All that a call asks of one limiter and key.
pub(super) struct Hit<'a> {
    pub(super) limit: Cow<'a, DescriptorLimit>,
    pub(super) key: Vec<u8>,
    /// 0 only checks that something is left.
    pub(super) cost: u64,
    /// Whether the cost is of work that a check has let in. Envoy's `apply_on_stream_done` sends such costs, and nothing in
    /// the call marks them. They must count even if they don't fit, or a key with a little left would never run out.
    pub(super) is_done: bool,
}

pub(super) fn validate(request: &RateLimitRequest) -> Result<(), Status> {
    let problem = match request.descriptors.len() {
        _ if request.domain.is_empty() => "the domain is empty".into(),
        count if !(1..=MAX_DESCRIPTORS).contains(&count) => {
            format!("a call has 1 to {MAX_DESCRIPTORS} descriptors, not {count}")
        }
        _ if request.descriptors.iter().any(|descriptor| descriptor.entries.len() > MAX_ENTRIES) => {
            format!("a descriptor has at most {MAX_ENTRIES} entries")
        }
        _ => return Ok(()),
    };
    Err(Status::invalid_argument(problem))
}

impl<'a> Plan<'a> {
    pub(super) fn new(request: &RateLimitRequest, domain: &'a Domain, store: &Store) -> Result<Self, Status> {
        let find = |descriptor| limit_of(descriptor, &request.domain, domain, store);
        let found = request.descriptors.iter().map(find).collect::<Result<Vec<_>, _>>()?;
        let replaced: Vec<_> = found.iter().flatten().flat_map(|(limit, _)| limit.replaces.clone()).collect();

        let mut plan = Self::default();
        for (descriptor, found) in request.descriptors.iter().zip(found) {
            let hit = found.filter(|(limit, _)| !replaced.contains(&limit.name)).map(|(limit, key)| {
                let cost = descriptor.hits_addend.unwrap_or(request.hits_addend.max(1).into()).min(MAX_COST);
                let may_be_done =
                    cost > 0 && descriptor.hits_addend.is_some() && !descriptor.is_negative_hits;
                let close_check = || limit.open_checks.fetch_update(Relaxed, Relaxed, |it| it.checked_sub(1));
                Hit { is_done: may_be_done && close_check().is_ok(), limit, key, cost }
            });
            let position = match hit {
                Some(hit) if !descriptor.is_negative_hits => Some(plan.add(hit)),
                refund => {
                    plan.refunds.extend(refund);
                    None
                }
            };
            plan.positions.push(position);
        }
        match plan.hits.len() {
            count @ 1.. if Gate::check_count(count).is_err() => {
                Err(Status::invalid_argument(format!("a call can meet at most 16 limits, not {count}")))
            }
            _ => Ok(plan),
        }
    }

    /// Descriptors with one limiter and key add their costs. If each brings its own limit, the lower holds.
    fn add(&mut self, hit: Hit<'a>) -> usize {
        let is_same =
            |other: &Hit| other.key == hit.key && other.limit.limiter.name() == hit.limit.limiter.name();
        let Some(position) = self.hits.iter().position(is_same) else {
            self.hits.push(hit);
            return self.hits.len() - 1;
        };
        let (earlier, capacity) =
            (&mut self.hits[position], |it: &Hit| it.limit.quotas.first().map(|it| it.0));
        earlier.cost = (earlier.cost + hit.cost).min(MAX_COST);
        earlier.is_done |= hit.is_done;
        if capacity(&hit) < capacity(earlier) {
            earlier.limit = hit.limit;
        }
        position
    }
}

type Found<'a> = (Cow<'a, DescriptorLimit>, Vec<u8>);

fn limit_of<'a>(
    descriptor: &RateLimitDescriptor,
    domain_name: &str,
    domain: &'a Domain,
    store: &Store,
) -> Result<Option<Found<'a>>, Status> {
    let entries: Vec<_> = descriptor.entries.iter().map(|entry| (&entry.key[..], &entry.value[..])).collect();
    let Some(RateLimit { requests_per_unit, unit, .. }) = descriptor.limit else {
        return Ok(domain.find(&entries).map(|(limit, key)| (Cow::Borrowed(limit), key)));
    };
    let unknown = || Status::invalid_argument(format!("a descriptor's limit has the unknown unit {unit}"));
    let unit = Unit::ALL.into_iter().find(|known| known.number == unit).ok_or_else(unknown)?;
    // Names are metric labels, so all that the caller chose goes in the key.
    let limiter =
        Limiter::new(&limiter_name(&[(domain_name, unit.name)]), &unit.rule(requests_per_unit), store);
    let limit = DescriptorLimit::new(limiter.map_err(|error| Status::invalid_argument(error.to_string()))?);
    let limit = DescriptorLimit { open_checks: domain.open_checks.clone(), ..limit };
    let counted = Vec::from_iter(entries.iter().map(|&(key, value)| (key, counted_value(key, value))));
    Ok(Some((Cow::Owned(limit), join(counted.iter().map(|(key, value)| (*key, &**value))).into())))
}
