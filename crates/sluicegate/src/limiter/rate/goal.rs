//! Rate limits as something to wait for.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use sluicegate_core::bounds::MILLISECOND;
use sluicegate_core::decide::{apply_growing, assess, is_too_large};
use sluicegate_core::record::Record;
use sluicegate_core::waiting::{Pace, least_delay};
use sluicegate_core::{Ask, Mode, Outcome, Reason, Rule};

use super::Limiter;
use super::group::{GroupDecision, Items, Request, ask_all};
use crate::limiter::wait::{Asked, Goal, Need, Obstacle, Room};
use crate::model::argument::micros;
use crate::model::identity::Id;
use crate::model::{Decision, Error, argument};
use crate::runtime::task::Via;
use crate::store::Store;

pub(super) struct Rates {
    pub(super) items: Arc<Items>,
    /// For each item that can refuse, in order.
    needs: Arc<[Need]>,
    timeout: u64,
    /// The shadow items that have been counted, each with the time. They count once, however often the others try again.
    pub(super) shadow_charges: Vec<(usize, u64)>,
    pub(super) has_counted_shadows: bool,
}

impl Rates {
    /// Also gives the needs to wait in turn for.
    pub(super) fn new(items: Items, timeout: Duration) -> Result<(Self, Arc<[Need]>), Error> {
        items.check()?;
        let (needs, timeout) = (needs_of(&items)?, micros(timeout));
        let rates = Self {
            items: items.into(),
            needs,
            timeout,
            shadow_charges: Vec::new(),
            has_counted_shadows: false,
        };
        let queued = rates.queued_needs();
        Ok((rates, queued))
    }

    /// A call that no wait helps has none, so that it is refused at once.
    fn queued_needs(&self) -> Arc<[Need]> {
        let is_hopeless =
            self.needs.iter().any(|need| is_too_large(&need.rules, Mode::Reserve(self.timeout), need.cost));
        if is_hopeless { Arc::default() } else { self.needs.clone() }
    }

    /// Decides on the items, less the shadow ones unless `with_shadows`. Its positions are among all the items.
    ///
    /// The metrics count the shadow ones here, and the others when the wait ends.
    async fn decide(&self, mode: Mode, with_shadows: bool, via: Via) -> Result<GroupDecision, Error> {
        let items = self.items.requests();
        let positions: Vec<usize> =
            (0..items.len()).filter(|&i| with_shadows || !items[i].0.shadow).collect();
        let requests: Vec<Request> = positions.iter().map(|&i| items[i]).collect();
        let mut decided = ask_all(mode, &requests, via).await?;
        for (&(limiter, key, _), &reason) in
            requests.iter().zip(&decided.reasons).filter(|(it, _)| it.0.shadow)
        {
            limiter.count(key, reason, decided.decision.degraded, decided.decision.at());
        }
        decided.decision.index = positions[decided.decision.index()] as u8;
        decided.taken.iter_mut().for_each(|index| *index = positions[*index]);
        Ok(decided)
    }
}

impl Goal for Rates {
    type Answer = Decision;
    type Room = Records;

    fn store(&self) -> &Store {
        self.items.store()
    }

    async fn changed_needs(&mut self, via: Via) -> Option<Arc<[Need]>> {
        self.store().follow_overrides(via).await;
        let is_same = |((limiter, key, _), need): (Request, &Need)| {
            let (spec, texts) = (limiter.spec_for(key), need.rules.iter().map(|rule| &rule.text));
            Arc::ptr_eq(&spec.rules, &need.rules)
                || spec.is_override() == need.is_overridden
                    && spec.rules.iter().map(|rule| &rule.text).eq(texts)
        };
        if self.items.enforced().zip(&*self.needs).all(is_same) {
            return None;
        }
        self.needs = needs_of(&self.items).ok()?;
        Some(self.queued_needs())
    }

    async fn ask(&mut self, left: Duration, lookahead: Duration, via: Via) -> Result<Asked<Decision>, Error> {
        let max_wait = max_wait(&self.needs, lookahead).min(micros(left));
        let with_shadows = !self.has_counted_shadows || self.needs.is_empty();
        let GroupDecision { mut decision, taken, .. } =
            self.decide(Mode::Reserve(max_wait), with_shadows, via).await?;
        let items = self.items.requests();
        self.shadow_charges.extend(taken.iter().filter(|&&i| items[i].0.shadow).map(|&i| (i, decision.at())));
        self.has_counted_shadows = true;
        if decision.allowed || decision.reason() == Reason::TooLarge {
            return Ok(Asked::Answered(decision));
        }
        let need = items[..decision.index()].iter().filter(|(limiter, ..)| !limiter.shadow).count();
        let obstacle = obstacle(need, &self.needs[need].rules, decision.outcome, max_wait);
        if obstacle.ready_in <= left {
            return Ok(Asked::HeldUp(obstacle));
        }
        decision.outcome.retry_after = micros(obstacle.ready_in);
        Ok(Asked::Answered(decision))
    }

    async fn look(&self, via: Via) -> Option<Records> {
        let copies = join_all(self.items.enforced().map(|(limiter, key, _)| limiter.read(key, via))).await;
        Some(Records { needs: self.needs.clone(), copies: copies.into_iter().collect::<Option<_>>()? })
    }

    async fn refusal(&self, wait: Duration, via: Via) -> Result<Decision, Error> {
        let mut decision = self.decide(Mode::Peek, false, via).await?.decision;
        let outcome = decision.outcome;
        let retry_after = micros(wait).max(outcome.retry_after + outcome.delay).max(MILLISECOND);
        // Any room that there is belongs to the waiters before this one.
        let (reason, remaining) =
            if decision.allowed { (Reason::Limited, 0) } else { (outcome.reason, outcome.remaining) };
        (decision.allowed, decision.outcome) =
            (false, Outcome { reason, remaining, retry_after, delay: 0, ..outcome });
        Ok(decision)
    }
}

/// Copies of a waiter's records, each with the store's time.
pub(super) struct Records {
    needs: Arc<[Need]>,
    copies: Vec<(Vec<u64>, u64)>,
}

impl Room for Records {
    /// A record that it has no copy of, or can't read, is taken to have room. Asking the store then tells.
    fn take(&mut self, needs: &[Need], lookahead: Duration) -> Result<(), Obstacle> {
        let max_wait = max_wait(needs, lookahead);
        let mut longest = None::<Obstacle>;
        for (index, need) in needs.iter().enumerate() {
            let Some(copy) = self.needs.iter().position(|own| own.is_of_the_record_of(need)) else {
                continue;
            };
            // A waiter further back learns of an override only when it is woken.
            let ((words, now), first) = (&mut self.copies[copy], &self.needs[copy]);
            let rules = if first.is_overridden || need.is_overridden { &first.rules } else { &need.rules };
            let ask = Ask {
                mode: Mode::Reserve(max_wait),
                cost: if rules.is_empty() { 0 } else { need.cost },
                now: *now,
            };
            let verdict = Record::new(words).and_then(|record| assess(rules, record, ask));
            let outcome = verdict.and_then(|verdict| apply_growing(rules, words, ask, &verdict));
            if let Some(outcome) = outcome.ok().filter(|outcome| outcome.reason != Reason::Ok) {
                let found = obstacle(index, rules, outcome, max_wait);
                longest = longest.filter(|other| other.ready_in >= found.ready_in).or(Some(found));
            }
        }
        longest.map_or(Ok(()), Err)
    }
}

impl Limiter {
    /// A copy of a key's record, and the store's time. `None` if the store fails and nothing stands in for it.
    pub(crate) async fn read(&self, key: &[u8], via: Via) -> Option<(Vec<u64>, u64)> {
        let mut spare = None;
        let id = Id::new(&self.spec.name, key, &mut spare).ok()?;
        self.store.read_words(id, self.on_error, via).await.ok()
    }
}

/// Under `unlimited` a waiter needs only that its key isn't blocked.
fn needs_of(items: &Items) -> Result<Arc<[Need]>, Error> {
    let need = |(limiter, key, cost): Request| {
        let spec = limiter.spec_for(key);
        let cost = if spec.rules.is_empty() { 0 } else { cost };
        let need = Need::new(&limiter.store, Id::new(&spec.name, key, &mut None)?, spec.rules.clone(), cost);
        Ok(need.with_override(spec.is_override()))
    };
    items.enforced().map(need).collect()
}

/// The longest delay to accept from a bucket.
///
/// Even an unused bucket delays a cost above its `burst`, so such a cost is counted before its wait.
fn max_wait(needs: &[Need], lookahead: Duration) -> u64 {
    let least = needs.iter().map(|need| least_delay(&need.rules, need.cost)).max().unwrap_or(0);
    micros(lookahead).saturating_add(least).min(micros(argument::MAX_WAIT))
}

/// From the refusal of a reservation with that `max_wait`.
fn obstacle(need: usize, rules: &[Rule], refusal: Outcome, max_wait: u64) -> Obstacle {
    let rule = rules.get(usize::from(refusal.rule)).filter(|_| refusal.reason == Reason::Limited);
    let delay = if rule.is_some_and(Rule::is_bucket) { max_wait } else { 0 };
    let retry_in = Duration::from_micros(refusal.retry_after);
    Obstacle {
        need,
        retry_in: Some(retry_in),
        ready_in: retry_in + Duration::from_micros(delay),
        pace: rule.map(Pace::of),
    }
}
