//! Prefetch. A call on a busy key takes the cost of the next few milliseconds' calls too. The machine's processes spend that
//! **stock** without asking the store, and what they don't spend in time is given back.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use slab::Slab;
use sluicegate_core::edit::Taken;
use sluicegate_core::record::Record;
use sluicegate_core::{Algorithm, Mode, Outcome, Reason, Rule, report};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::LocalCopy;
use super::record_entry::RecordEntry;
use super::stock::Stock;
use crate::model::OnError;
use crate::model::identity::{Id, OwnedId};
use crate::os::process::{self, PerProcess};
use crate::os::sync::Mutex;
use crate::runtime::task::{self, Via, finish};
use crate::store::backend::{Content, Context, Decided, Edit, Failure, Findings, Item, Reply};

/// A key is busy with this many calls in one span.
const BUSY: u64 = 4;
/// A stock is at most this share of what the key has left. So near its limit a key is exact, and other machines find room.
const SHARE_OF_ROOM: u64 = 16;
/// A stock lasts for at most this share of a rule's period.
const SHARE_OF_PERIOD: u64 = 10;

/// What to do with a call.
#[derive(Clone, Copy)]
pub(super) enum Plan {
    /// Send it as it is.
    Exact,
    /// The stock has paid for it.
    Spent(Decided),
    Fetch(Order),
}

#[derive(Clone, Copy)]
pub(super) struct Order {
    /// The cost to take beyond the call's own.
    extra: u64,
    at: u64,
}

/// A stock that this process has fetched, and so is to give back the rest of.
struct Fetched {
    copy: Weak<LocalCopy>,
    id: OwnedId,
    rules: Arc<[Rule]>,
    at: u64,
}

impl LocalCopy {
    pub(super) fn plan_prefetch(&self, mode: Mode, items: &[Item]) -> Plan {
        // Another machine's stock could start a block too early, and a call's delay depends on its own place in a queue.
        let is_plain = |rule: &Rule| rule.block == 0 && rule.queue == 0;
        match (self.prefetch, mode, items) {
            (1.., Mode::Consume, [item])
                if item.cost > 0 && item.rules.iter().all(is_plain) && self.may_spare_store() =>
            {
                self.spend_or_order(item).unwrap_or(Plan::Exact)
            }
            _ => Plan::Exact,
        }
    }

    fn spend_or_order(&self, item: &Item) -> Option<Plan> {
        let (span, rules) = (self.span(item.rules), digest(item.rules));
        let may_order = |stock: &Stock, now: u64| now.abs_diff(stock.ordered_at) >= span;
        let (spent, demand) = self.change_stock(item.id, |stock, now| {
            let demand = stock.note_demand(item.cost, span, now);
            if stock.rules == rules && stock.is_good(now) && stock.left >= item.cost {
                stock.left -= item.cost;
                return (Some(outcome_of(stock, item, now)), 0);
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
            let is_own = stock.rules == rules && !(stock.is_good(now) && stock.left >= item.cost);
            let rest = (if is_own { std::mem::take(&mut stock.left) } else { 0 }, stock.at);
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
                self.keep_stock(order, item, outcome, &findings);
                let outcome =
                    Outcome { cost: item.cost, remaining: outcome.remaining + order.extra, ..outcome };
                return Ok(Reply::Decided(Decided::of_one(outcome)));
            }
            Ok(_) => {}
            Err(failure) => context.is_overdue |= failure.is_timeout(),
        }
        self.decide(Mode::Consume, std::slice::from_ref(item), context).await
    }

    /// A block or a reset holds at once on this machine, whether or not this process prefetches.
    pub(super) fn void_stock(&self, id: Id, edit: Edit) {
        if self.may_spare_store() && matches!(edit, Edit::Reset | Edit::Block(1..) | Edit::BlockUntil(_)) {
            let _ = self.cache.with_stock(id, |mut locked| {
                let Some(stock) = Stock::load(&locked)? else { return Ok(()) };
                let left = if matches!(edit, Edit::Reset) { 0 } else { stock.left };
                Stock { left, good_until: 0, ordered_at: 0, ..stock }.save(&mut locked)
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
        let fetched = Fetched {
            copy: self.this.clone(),
            id: OwnedId::new(item.id),
            rules: item.rules.clone(),
            at: outcome.at,
        };
        let place = outstanding().lock().insert(Arc::new(fetched));
        let wait = Duration::from_micros((order.at + life).saturating_sub(self.clock.now()).min(life));
        let end = async move {
            task::sleep(wait).await;
            let fetched = outstanding().lock().remove(place);
            fetched.end(Via::Waker).await;
        };
        drop(task::start(end, drop));
    }

    fn give_back_soon(&self, item: &Item, (cost, at): (u64, u64)) {
        if let Some(copy) = self.this.upgrade().filter(|_| cost > 0) {
            let (id, rules) = (OwnedId::new(item.id), item.rules.clone());
            drop(task::start(
                async move { copy.give_back(id.borrow(), &rules, (cost, at), Via::Waker).await },
                drop,
            ));
        }
    }

    /// If the store fails, this joins the key's backlog.
    async fn give_back(&self, id: Id<'_>, rules: &Arc<[Rule]>, (cost, at): (u64, u64), via: Via) {
        let refund = Edit::Refund { rules, cost, taken: Taken::Unserved(at) };
        let _ = self.edit(id, refund, Context::new(via, OnError::Local, &mut Findings::default())).await;
    }

    /// `work` is given this machine's time. `None` if the copy fails.
    fn change_stock<T>(&self, id: Id, mut work: impl FnMut(&mut Stock, u64) -> T) -> Option<T> {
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

impl Fetched {
    /// Gives back what is left, unless a later stock has taken its place.
    async fn end(&self, via: Via) {
        let Some(copy) = self.copy.upgrade() else { return };
        let take =
            |stock: &mut Stock, _| if stock.at == self.at { std::mem::take(&mut stock.left) } else { 0 };
        if let Some(left @ 1..) = copy.change_stock(self.id.borrow(), take) {
            copy.give_back(self.id.borrow(), &self.rules, (left, self.at), via).await;
        }
    }
}

/// The stocks whose time hasn't run out. A process that exits ends them first.
fn outstanding() -> &'static Mutex<Slab<Arc<Fetched>>> {
    static OUTSTANDING: PerProcess<Mutex<Slab<Arc<Fetched>>>> = PerProcess::new();
    extern "C" fn end_all() {
        let _ = std::panic::catch_unwind(|| {
            let all = Vec::from_iter(outstanding().lock().iter().map(|(_, fetched)| fetched.clone()));
            all.iter().for_each(|fetched| finish(fetched.end(Via::Thread)));
        });
    }
    static HAS_HANDLER: AtomicBool = AtomicBool::new(false);
    if !HAS_HANDLER.swap(true, Relaxed) {
        process::at_exit(end_all);
    }
    OUTSTANDING.get_or_init(Mutex::default)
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
    let rest = findings.snapshot(0).and_then(|snapshot| {
        let Content::Record(words) = &snapshot.content else { return None };
        let usage = report::usage(rules, Record::new(words).ok()?, snapshot.now).zip(rules);
        let windows = usage.filter(|(_, rule)| rule.algorithm == Algorithm::FixedWindow);
        Some(windows.map(|(usage, _)| usage.map_or(0, |it| it.reset_after)).min().unwrap_or(u64::MAX))
    });
    rest.unwrap_or(0)
}

fn digest(rules: &[Rule]) -> u64 {
    rules.iter().fold(0, |digest, rule| xxh3_64_with_seed(rule.text.as_bytes(), digest))
}
