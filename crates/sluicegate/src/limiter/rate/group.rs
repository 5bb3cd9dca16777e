//! Several limits on one call, all or nothing.

use std::iter::zip;

use arrayvec::ArrayVec;
use sluicegate_core::bounds::MAX_ITEMS;
use sluicegate_core::{Mode, Outcome, Reason, quote};

use crate::limiter::Limiter;
use crate::model::identity::{HashedKey, Id, copy_key};
use crate::model::{Decision, Error, argument};
use crate::runtime::task::{Via, finish};
use crate::store::{Call, Decided, Item, Store};

/// Consumes from 1 to 16 different records of one store: from all of them, or from none.
///
/// Each item is a limiter, a key and a cost. The decision is the deciding item's, with its
/// [`index`](Decision::index) and the longest wait and delay of all; its [`at`](Decision::at) refunds any
/// item. A shadow limiter's item is decided apart, and never refuses or delays the others.
///
/// On Memcached, and across a Cluster's slots, the items are taken one after another and given back on
/// a refusal. For a moment that may refuse too much, but it never admits too much.
///
/// ```
/// # use sluicegate::{Limiter, Store, consume_all};
/// let store = Store::open("memory://")?;
/// let per_user = Limiter::new("user", "1/minute", &store)?;
/// let overall = Limiter::new("all", "1000/minute", &store)?;
/// let items = [(&overall, "", 1), (&per_user, "user_123", 1)];
///
/// assert!(consume_all(&items)?.allowed());
/// assert_eq!(consume_all(&items)?.index(), 1);
/// assert_eq!(overall.usage("")?[0].used, 1);
/// # Ok::<(), sluicegate::Error>(())
/// ```
pub fn consume_all<K: AsRef<[u8]>>(items: &[(&Limiter, K, u64)]) -> Result<Decision, Error> {
    Ok(finish(decide_all(Mode::Consume, &borrowed(items)?, Via::Thread))?.decision)
}

/// [`consume_all`], without blocking on the network.
pub async fn consume_all_async<K: AsRef<[u8]>>(items: &[(&Limiter, K, u64)]) -> Result<Decision, Error> {
    Ok(decide_all(Mode::Consume, &borrowed(items)?, Via::Waker).await?.decision)
}

/// The items of a call that outlives its caller's arguments.
pub struct Items(Vec<(Limiter, Vec<u8>, u64)>);

impl Items {
    /// Takes 1 to 16 items.
    pub fn new(items: Vec<(Limiter, Vec<u8>, u64)>) -> Result<Self, Error> {
        check_item_count(items.len()).map(|()| Self(items))
    }

    /// Copies 1 to 16 items.
    pub fn copy<K: AsRef<[u8]>>(items: &[(&Limiter, K, u64)]) -> Result<Self, Error> {
        let copy = |&(limiter, key, cost): &Request| Ok((limiter.clone(), copy_key(key)?, cost));
        borrowed(items)?.iter().map(copy).collect::<Result<_, _>>().map(Self)
    }

    pub(crate) async fn consume(self, via: Via) -> Result<Decision, Error> {
        Ok(decide_all(Mode::Consume, &self.requests(), via).await?.decision)
    }

    /// The first item tells, because a call refuses items on different stores before it asks any.
    pub(crate) fn store(&self) -> &Store {
        &self.0[0].0.store
    }

    /// Refuses items that no call takes together.
    pub(crate) fn check(&self) -> Result<(), Error> {
        to_ids(&self.requests(), &mut [None; MAX_ITEMS][..self.0.len()]).map(drop)
    }

    /// The items that can refuse a call: those that are not in shadow mode.
    pub(crate) fn enforced(&self) -> impl Iterator<Item = Request<'_>> + Send {
        self.requests().into_iter().filter(|(limiter, ..)| !limiter.shadow)
    }

    pub(crate) fn requests(&self) -> ArrayVec<Request<'_>, MAX_ITEMS> {
        self.0.iter().map(|(limiter, key, cost)| (limiter, &key[..], *cost)).collect()
    }
}

pub(crate) type Request<'a> = (&'a Limiter, &'a [u8], u64);

pub(crate) struct GroupDecision {
    pub(crate) decision: Decision,
    /// The positions of the requests whose cost was taken.
    pub(crate) taken: ArrayVec<usize, MAX_ITEMS>,
    /// What each request would have been told alone.
    pub(crate) reasons: [Reason; MAX_ITEMS],
    /// If the call is itemised, each request's own decision, where the store has made one.
    pub(crate) each: Vec<Option<Decision>>,
}

impl GroupDecision {
    /// Adds it to the metrics. Unless the call `goes_ahead`, a limit that had room for it has decided nothing.
    pub(crate) fn count(&self, requests: &[Request], goes_ahead: bool) {
        for (&(limiter, key, _), &reason) in zip(requests, &self.reasons) {
            if limiter.shadow || goes_ahead || reason != Reason::Ok {
                limiter.count(key, reason, self.decision.degraded, self.decision.at());
            }
        }
    }
}

pub(super) fn borrowed<'a, K: AsRef<[u8]>>(
    items: &'a [(&Limiter, K, u64)],
) -> Result<ArrayVec<Request<'a>, MAX_ITEMS>, Error> {
    check_item_count(items.len())?;
    Ok(items.iter().map(|(limiter, key, cost)| (*limiter, key.as_ref(), *cost)).collect())
}

/// Refuses a number of items that no call takes. A bridge asks before it converts them.
pub fn check_item_count(count: usize) -> Result<(), Error> {
    if (1..=MAX_ITEMS).contains(&count) {
        return Ok(());
    }
    Err(Error::config(format!("one call takes 1 to {MAX_ITEMS} items, not {count}")))
}

/// Checks the requests. `spares` has a place for each one's key.
fn to_ids<'a>(
    requests: &[Request<'a>],
    spares: &'a mut [Option<HashedKey>],
) -> Result<ArrayVec<Id<'a>, MAX_ITEMS>, Error> {
    let store = &requests[0].0.store;
    let mut ids = ArrayVec::<Id, MAX_ITEMS>::new();
    for (index, (&(limiter, key, cost), spare)) in requests.iter().zip(spares).enumerate() {
        if let Some(stores) = store.difference_from(&limiter.store) {
            return Err(Error::config(format!("items 0 and {index} must use one store, not {stores}")));
        }
        let id = Id::new(&limiter.spec.name, key, spare)?;
        argument::cost(cost)?;
        if let Some(duplicate) = ids.iter().position(|other| other.is(&id)) {
            return Err(Error::config(format!(
                "items {duplicate} and {index} have the same key under the name {}: add their costs, or put their rules in one limiter",
                quote(limiter.name())
            )));
        }
        ids.push(id);
    }
    Ok(ids)
}

/// [`ask_all`], counted in the metrics.
pub(crate) async fn decide_all(
    mode: Mode,
    requests: &[Request<'_>],
    via: Via,
) -> Result<GroupDecision, Error> {
    ask_all(mode, requests, via).await.inspect(|decided| decided.count(requests, decided.decision.allowed))
}

/// Takes from 1 to `MAX_ITEMS` requests.
pub(crate) fn ask_all(
    mode: Mode,
    requests: &[Request<'_>],
    via: Via,
) -> impl Future<Output = Result<GroupDecision, Error>> {
    ask(mode, requests, false, via)
}

/// [`ask_all`], which also gives [each request's decision](GroupDecision::each) if it `is_itemised`.
pub(crate) async fn ask(
    mode: Mode,
    requests: &[Request<'_>],
    is_itemised: bool,
    via: Via,
) -> Result<GroupDecision, Error> {
    type Each<T> = ArrayVec<T, MAX_ITEMS>;
    let store = &requests[0].0.store;
    let mut spares: Each<_> = requests.iter().map(|_| None).collect();
    let ids = to_ids(requests, &mut spares)?;
    store.follow_overrides(via).await;
    let specs: Each<_> = zip(requests, &ids).map(|((limiter, ..), &id)| limiter.spec_of(id)).collect();
    let item = |index: usize| requests[index].0.item(ids[index], &specs[index], requests[index].2);
    let items: Each<Item> = (0..requests.len()).map(|index| Item { is_itemised, ..item(index) }).collect();

    // The failure policy of an `unlimited` item matters only if no other item has a say.
    let with_a_say = (0..items.len()).filter(|&index| !Item::is_aside(&items, index));
    let strictest = with_a_say
        .max_by_key(|&index| (!items[index].rules.is_empty(), requests[index].0.on_error.strictness()));
    let on_error = requests[strictest.unwrap_or(0)].0.on_error;
    let decided = store.run(Call::Decide(mode, &items), on_error, via).await?.decided();
    let (limiter, _, cost) = requests[decided.index];
    let taken = (0..items.len()).filter(|index| decided.taken >> index & 1 == 1).collect();
    let own = |index: usize| {
        let outcome = match &decided.outcomes {
            Some(outcomes) => Some(outcomes[index]).filter(|own| *own != Outcome::default())?,
            None => Some(decided.outcome).filter(|_| index == decided.index)?,
        };
        let (limiter, _, cost) = requests[index];
        let alone = Decided { degraded: decided.degraded, ..Decided::of_one(outcome) };
        let mut own = limiter.answer(&specs[index], mode, cost, &alone);
        // Its outcome is that of a call which took the cost, and another item has prevented that.
        if decided.outcome.reason != Reason::Ok && !items[index].apart {
            let Outcome { limit, remaining, cost, .. } = &mut own.outcome;
            *remaining = (*remaining + std::mem::take(cost)).min(*limit);
        }
        Some(own)
    };
    Ok(GroupDecision {
        each: if is_itemised { (0..items.len()).map(own).collect() } else { Vec::new() },
        decision: limiter.answer(&specs[decided.index], mode, cost, &decided),
        taken,
        reasons: decided.reasons,
    })
}
