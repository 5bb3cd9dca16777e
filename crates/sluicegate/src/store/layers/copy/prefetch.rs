//! Prefetch. A call on a busy key takes the cost of the next few milliseconds' calls too. The machine's processes spend that
//! **stock** without asking the store, and what they don't spend in time is [given back](super::give_back).

use std::time::Duration;

use sluicegate_core::record::Record;
use sluicegate_core::{Algorithm, Mode, Outcome, Reason, Rule, report};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::LocalCopy;
use super::record_entry::RecordEntry;
use super::stock::Stock;
use crate::model::OnError;
use crate::model::identity::Id;
use crate::runtime::task::Via;
use crate::store::backend::{Context, Decided, Edit, Failure, Findings, Item, Reply};

/// A key is busy with this many calls in one span.
const BUSY: u64 = 4;
/// A stock is at most this share of what the key has left. So near its limit a key is exact, and other machines have the rest.
const SHARE_OF_ROOM: u64 = 16;
/// A stock lasts for at most this share of a rule's period.
const SHARE_OF_PERIOD: u64 = 10;

/// What to do with a call.
pub(super) enum Plan {
    /// Send it as it is.
    Exact,
    /// The stock has paid for it.
    Spent(Decided),
    Fetch(Order),
    /// Send it, and see that this machine's stock is not what refuses it.
    BesideStock,
}

#[derive(Clone, Copy)]
pub(super) struct Order {
    /// The cost to take beyond the call's own.
    extra: u64,
    at: u64,
}

impl LocalCopy {
    pub(super) fn plan_prefetch(&self, mode: Mode, items: &[Item]) -> Plan {
        // Another machine's stock could start a block too early, and a call's delay depends on its own place in a queue.
        let is_plain = |rule: &Rule| rule.block == 0 && rule.queue == 0;
        match (mode, items) {
            _ if self.prefetch == 0 || !self.may_spare_store() => Plan::Exact,
            (Mode::Consume, [item]) if item.cost > 0 && item.rules.iter().all(is_plain) => {
                self.spend_or_order(item).unwrap_or(Plan::BesideStock)
            }
            _ => Plan::BesideStock,
        }
    }

    fn spend_or_order(&self, item: &Item) -> Option<Plan> {
        let (span, rules) = (self.span(item.rules), digest(item.rules));
        let may_order = |stock: &Stock, now: u64| now.abs_diff(stock.ordered_at) >= span;
        let (spent, demand) = self.change_stock(item.id, |stock, now| {
            let demand = stock.note_demand(item.cost, span, now);
            if let Some(outcome) = spend(stock, item, rules, now) {
                return (Some(outcome), 0);
            }
            let is_abandoned =
                stock.rules == rules && stock.left > 0 && now.abs_diff(stock.good_until) > span;
            (
                None,
                if may_order(stock, now) && (demand >= BUSY * item.cost || is_abandoned) {
                    demand
                } else {
                    0
                },
            )
        })?;
        if let Some(outcome) = spent {
            return Some(Plan::Spent(Decided::of_one(outcome)));
        }
        (demand > 0).then_some(())?;
        let extra = demand.min(self.room(item)? / SHARE_OF_ROOM) / item.cost * item.cost;
        let is_worth_it = extra >= BUSY * item.cost;
        let (order, rest) = self.change_stock(item.id, |stock, now| {
            // The last stock makes way for the next. Under other rules it is left to the process that fetched it.
            let is_over =
                stock.rules == rules && (!stock.is_good(now) || is_worth_it && stock.left < item.cost);
            let rest = (if is_over { std::mem::take(&mut stock.left) } else { 0 }, stock.at);
            let order =
                (is_worth_it && stock.left == 0 && may_order(stock, now)).then_some(Order { extra, at: now });
            stock.ordered_at = order.map_or(stock.ordered_at, |order| order.at);
            (order, rest)
        })?;
        self.give_back_soon(item, rest);
        order.map(Plan::Fetch)
    }

    /// Makes a call together with its order. If the store refuses that or fails, the call is made by itself.
    pub(super) async fn fetch(
        &self,
        order: Order,
        item: &Item<'_>,
        mut context: Context<'_>,
    ) -> Result<Reply, Failure> {
        let (both, mut findings) = ([Item { cost: item.cost + order.extra, ..*item }], Findings::default());
        // Under `deny` the copy doesn't stand in, and has the store give back whatever it takes too late.
        let own = Context { on_error: OnError::Deny, findings: &mut findings, ..context.reborrow() };
        match self.decide(Mode::Consume, &both, own).await.map(Reply::decided) {
            Ok(Decided { outcome, .. }) if outcome.reason == Reason::Ok => {
                self.mark_record(item.id, outcome.at, &findings, context.via).await;
                self.keep_stock(order, item, outcome, &findings);
                let outcome =
                    Outcome { cost: item.cost, remaining: outcome.remaining + order.extra, ..outcome };
                return Ok(Reply::Decided(Decided::of_one(outcome)));
            }
            Ok(_) => {}
            Err(failure) => context.is_overdue |= failure.is_timeout(),
        }
        self.decide_beside_stock(Mode::Consume, std::slice::from_ref(item), context).await
    }

    /// Makes a call that spends no stock. Stock counts as usage in the store, so it is given back if the call needs its room.
    pub(super) async fn decide_beside_stock(
        &self,
        mode: Mode,
        items: &[Item<'_>],
        mut context: Context<'_>,
    ) -> Result<Reply, Failure> {
        // This comes first for a call that can't be made twice: a charge, or one whose refusal starts a block.
        for item in items.iter().filter(|item| self.is_short_of_room(item)) {
            self.surrender_stock(item, context.via).await;
        }
        let reply = self.decide(mode, items, context.reborrow()).await?;
        let is_limited =
            matches!(&reply, Reply::Decided(it) if it.outcome.reason == Reason::Limited && it.taken == 0);
        if !is_limited {
            return Ok(reply);
        }
        // The stock may have come while the call was on its way, or other machines may have used the room.
        if let (Mode::Consume, [item]) = (mode, items)
            && let Some(Some(outcome)) =
                self.change_stock(item.id, |stock, now| spend(stock, item, digest(item.rules), now))
        {
            return Ok(Reply::Decided(Decided::of_one(outcome)));
        }
        let mut has_more_room = false;
        for item in items {
            has_more_room |= self.surrender_stock(item, context.via).await;
        }
        if !has_more_room {
            return Ok(reply);
        }
        *context.findings = Findings::default();
        self.decide(mode, items, context).await
    }

    /// Whether the key has stock, and the store seems to have no more than the item's cost beside that.
    pub(super) fn is_short_of_room(&self, item: &Item) -> bool {
        let left = self.cache.with_stock(item.id, |locked| Ok(Stock::load(&locked)?.map_or(0, |it| it.left)));
        left.is_ok_and(|left| left > 0) && self.room(item).is_some_and(|room| room <= item.cost)
    }

    /// Ends the key's stock, and says whether any was given back. Under other rules that is left to the process that fetched it.
    async fn surrender_stock(&self, item: &Item<'_>, via: Via) -> bool {
        let rest = self.change_stock(item.id, |stock, _| {
            stock.good_until = 0;
            (if stock.rules == digest(item.rules) { std::mem::take(&mut stock.left) } else { 0 }, stock.at)
        });
        let Some(rest @ (1.., _)) = rest else { return false };
        let is_done = self.give_back(item.id, item.rules, rest, via).await;
        if !is_done {
            self.give_back_soon(item, rest);
        }
        is_done
    }

    /// A block or a reset holds at once on this machine, whether or not this process prefetches.
    pub(super) fn void_stock(&self, id: Id, edit: Edit) {
        if self.may_spare_store() && matches!(edit, Edit::Reset | Edit::Block(1..) | Edit::BlockUntil(_)) {
            let _ = self.cache.with_stock(id, |mut locked| {
                let Some(stock) = Stock::load(&locked)? else { return Ok(()) };
                Stock { good_until: 0, ordered_at: 0, ..stock }.save(&mut locked)
            });
        }
    }

    fn keep_stock(&self, order: Order, item: &Item, outcome: Outcome, findings: &Findings) {
        let life = self.span(item.rules).min(rest_of_window(item.rules, findings));
        let is_kept = self.change_stock(item.id, |stock, _| {
            let is_wanted = stock.ordered_at == order.at && stock.left == 0;
            if is_wanted {
                *stock = Stock {
                    rules: digest(item.rules),
                    left: order.extra,
                    at: outcome.at,
                    asked_at: order.at,
                    good_until: order.at + life,
                    rule: outcome.rule.into(),
                    remaining: outcome.remaining,
                    reset_after: outcome.reset_after,
                    more_after: outcome.more_after,
                    ordered_at: 0,
                    ..*stock
                };
            }
            is_wanted
        });
        if is_kept != Some(true) {
            return self.give_back_soon(item, (order.extra, outcome.at));
        }
        let rest_of_life = (order.at + life).saturating_sub(self.clock.now()).min(life);
        self.end_stock_after(item, outcome.at, Duration::from_micros(rest_of_life));
    }

    /// `work` is given this machine's time. `None` if the copy fails.
    pub(super) fn change_stock<T>(&self, id: Id, mut work: impl FnMut(&mut Stock, u64) -> T) -> Option<T> {
        let changed = self.cache.with_stock(id, |mut locked| {
            let mut stock = Stock::load(&locked)?.unwrap_or_default();
            // The time is read under the lock, so that it is no earlier than any that the stock has.
            let result = work(&mut stock, self.clock.now().max(locked.now));
            stock.save(&mut locked).map(|()| result)
        });
        changed.ok()
    }

    /// The least that any rule had left when the store last showed the record. `None` in an outage.
    fn room(&self, item: &Item) -> Option<u64> {
        let room = self.cache.with(item.id, |locked| {
            let Some(seen) = RecordEntry::glance(&locked, 0)?.filter(|seen| !seen.has_more) else {
                return Ok(None);
            };
            let (record, now) = (Record::new(seen.record)?, seen.freshness.store_time(locked.now));
            let rooms = report::usage(item.rules, record, now).zip(item.rules.iter());
            let least =
                rooms.map(|(usage, rule)| usage.map_or(0, |it| rule.capacity.saturating_sub(it.used))).min();
            Ok(least.filter(|_| record.block_end() <= now).or(Some(0)))
        });
        room.ok().flatten()
    }

    fn span(&self, rules: &[Rule]) -> u64 {
        rules.iter().map(|rule| rule.period / SHARE_OF_PERIOD).fold(self.prefetch, u64::min)
    }
}

/// Pays for a call from the stock, if that can. `rules` is the digest of the item's.
fn spend(stock: &mut Stock, item: &Item, rules: u64, now: u64) -> Option<Outcome> {
    stock.left = stock.left.checked_sub(item.cost).filter(|_| stock.rules == rules && stock.is_good(now))?;
    Some(outcome_of(stock, item, now))
}

/// What a call that spends stock is told. Its time is the stock's, so that a refund finds its cost.
fn outcome_of(stock: &Stock, item: &Item, now: u64) -> Outcome {
    let (rule, age) = (item.rules.get(stock.rule as usize), now - stock.asked_at);
    Outcome {
        rule: stock.rule as u8,
        limit: rule.map_or(0, |rule| rule.capacity),
        remaining: stock.remaining.saturating_add(stock.left),
        reset_after: stock.reset_after.saturating_sub(age),
        more_after: stock.more_after.saturating_sub(age),
        cost: item.cost,
        at: stock.at,
        ..Outcome::default()
    }
}

/// A fixed window's cost must not be spent in the next one.
fn rest_of_window(rules: &[Rule], findings: &Findings) -> u64 {
    let Some((record, now)) = findings.record(0) else { return 0 };
    let usage = report::usage(rules, record, now).zip(rules);
    let windows = usage.filter(|(_, rule)| rule.algorithm == Algorithm::FixedWindow);
    windows.map(|(usage, _)| usage.map_or(0, |it| it.reset_after)).min().unwrap_or(u64::MAX)
}

fn digest(rules: &[Rule]) -> u64 {
    rules.iter().fold(0, |digest, rule| xxh3_64_with_seed(rule.text.as_bytes(), digest))
}
