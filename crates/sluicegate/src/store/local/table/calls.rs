//! Running calls on a table: lock, find the record, and hand it to the core.

use arrayvec::ArrayVec;
use sluicegate_core::bounds::MAX_ITEMS;
use sluicegate_core::decide::{Verdict, apply, assess};
use sluicegate_core::lease::{self, Plan, Tally};
use sluicegate_core::record::Shape;
use sluicegate_core::{Ask, AtOnce, Mode, Outcome, edit, group};

use super::Host;
use super::group::Group;
use super::index::FIRST_BUCKETS;
use super::layout::{lock, lock_if_free};
use super::node::Node;
use super::shard::{Shard, State};
use crate::clock::Clock;
use crate::identity::{Id, Name};
use crate::store::backend::{Call, Cursor, Decided, Edit, Failure, Hit, Item, Listed, Reply};

pub(crate) fn run(host: &impl Host, clock: &Clock, call: Call) -> Result<Reply, Failure> {
    match call {
        Call::Decide(mode, &[item]) => decide(host, clock, mode, item).map(|outcome| {
            Reply::Decided(Decided { index: 0, outcome, taken: u16::from(outcome.cost > 0), degraded: false })
        }),
        Call::Decide(mode, items) => decide_all(host, clock, mode, items).map(Reply::Decided),
        Call::Edit(id, change) => edit(host, clock, id, change),
        Call::Lease(id, call) => lease(host, clock, id, call.ask).map(Reply::from),
        Call::Read(id) => {
            let (shard, hash) = lock_for(host, id)?;
            Ok(Reply::Record {
                words: shard.record_words(shard.find(hash, id)?).to_vec(),
                now: shard.now(clock),
            })
        }
        Call::List(name, cursor) => list(host, clock, name, cursor.part),
        Call::Measure | Call::Ping => measure(host),
    }
}

/// A `consume` in the fewest steps. `None` if it needs [`run`]: nothing was written then.
///
/// `is_current` is told the time, and says whether the table may still be used.
#[inline(always)]
pub(crate) fn consume<H: Host>(
    host: &H,
    clock: &Clock,
    Hit { id, rules, cost }: Hit<impl AtOnce + ?Sized>,
    is_current: impl FnOnce(u64) -> bool,
) -> Option<Outcome> {
    let hash = host.hash(id);
    let mut shard = lock_if_free(host, host.region().shard_of(hash))?;
    if H::JOURNAL > 0 && shard.latch.flags_backlog() {
        return None;
    }
    let first = shard.first_of(hash as u32).ok()?;
    // The node arrives while the clock is read. Most lie across two cache lines.
    shard.prefetch(first);
    let now = shard.now(clock);
    let node = shard.find_from(first, hash as u32, id).ok()??;
    if !is_current(now) {
        return None;
    }
    let outcome = rules.consume(&mut shard.record_mut(node), cost, now)?;
    shard.commit();
    Some(outcome)
}

/// `Call::Decide` for one item.
fn decide(host: &impl Host, clock: &Clock, mode: Mode, item: Item) -> Result<Outcome, Failure> {
    let (mut shard, hash) = lock_for(host, item.id)?;
    let ask = Ask { mode, cost: item.cost, now: shard.now(clock) };
    let node = shard.find(hash, item.id)?;
    let verdict = assess(item.rules, shard.record(node)?, ask)?;
    let node = prepare(&mut shard, hash, node, item, &verdict, &[hash])?;
    carry_out(&mut shard, node, item, ask, &verdict)
}

/// Finds all the room before it changes any count.
fn decide_all<H: Host>(host: &H, clock: &Clock, mode: Mode, items: &[Item]) -> Result<Decided, Failure> {
    type Each<T> = ArrayVec<T, MAX_ITEMS>;
    let mut group = Group::lock(host, items.iter().map(|item| item.id))?;
    let (now, hashes) = (group.now(clock), group.hashes.clone());
    let ask = |item: &Item| Ask { mode, cost: item.cost, now };

    // An item that is decided apart must not fail the others, so it drops out instead.
    let is_aside = |index: usize| Item::is_aside(items, index);
    let (mut nodes, mut verdicts) = (Each::new(), Each::new());
    for (index, item) in items.iter().enumerate() {
        let shard = group.shard(index);
        let node = shard.find(hashes[index], item.id)?;
        nodes.push(node);
        verdicts.push(
            match shard.record(node).and_then(|record| Ok(assess(item.rules, record, ask(item))?)) {
                Err(_) if is_aside(index) => Verdict::default(),
                verdict => verdict?,
            },
        );
    }
    group::all_or_nothing(&mut verdicts, |index| items[index].apart);
    let enforced_first =
        (0..items.len()).filter(|&i| !is_aside(i)).chain((0..items.len()).filter(|&i| is_aside(i)));
    for index in enforced_first {
        let shard = group.shard_mut(index);
        nodes[index] =
            match prepare(shard, hashes[index], nodes[index], items[index], &verdicts[index], &hashes) {
                Err(Failure::Full | Failure::Record(_)) if is_aside(index) => {
                    shard.roll_back().map(|()| None)?
                }
                node => node?,
            };
    }

    let mut outcomes = Each::new();
    for (index, item) in items.iter().enumerate() {
        let shard = group.shard_mut(index);
        outcomes.push(carry_out(shard, nodes[index], *item, ask(item), &verdicts[index])?);
    }
    Ok(Decided::among(items, &outcomes))
}

/// The node that a verdict writes to, with the room that it needs; `None` if it writes nothing.
fn prepare<H: Host>(
    shard: &mut Shard<H>,
    hash: u32,
    node: Option<Node>,
    item: Item,
    verdict: &Verdict,
    in_use: &[u32],
) -> Result<Option<Node>, Failure> {
    if !verdict.writes() {
        Ok(None)
    } else if node.is_none() || verdict.needs_room() {
        shard
            .make_room(hash, item.id, node, Shape::Hit(item.rules, item.cost), verdict.outcome.at, in_use)
            .map(Some)
    } else {
        Ok(node)
    }
}

fn carry_out<H: Host>(
    shard: &mut Shard<H>,
    node: Option<Node>,
    item: Item,
    ask: Ask,
    verdict: &Verdict,
) -> Result<Outcome, Failure> {
    let Some(node) = node else { return Ok(verdict.outcome) };
    let outcome = apply(item.rules, &mut shard.record_mut(node), ask, verdict)?;
    shard.commit();
    Ok(outcome)
}

fn edit(host: &impl Host, clock: &Clock, id: Id, change: Edit) -> Result<Reply, Failure> {
    let (mut shard, hash) = lock_for(host, id)?;
    let now = shard.now(clock);
    let node = shard.find(hash, id)?;
    match (change, node) {
        (Edit::Refund { .. } | Edit::Reset | Edit::Block(0), None) => {}
        (Edit::Refund { rules, cost, taken }, Some(node)) => {
            edit::refund(rules, &mut shard.record_mut(node), cost, taken, now)?;
        }
        (Edit::Reset, Some(node)) => shard.remove(node)?,
        (Edit::Block(duration), node) => {
            let node =
                node.map_or_else(|| shard.make_room(hash, id, None, Shape::Hit(&[], 0), now, &[hash]), Ok)?;
            edit::block(&mut shard.record_mut(node), duration, now)?;
        }
        (Edit::Merge(backlog, receipt), node) => {
            let mut merged = shard.record_words(node).to_vec();
            backlog.merge_into(&mut merged, Some(receipt), now)?;
            let fill = |_: &[u64], words: &mut [u64]| {
                words.copy_from_slice(&merged);
                Ok(())
            };
            if merged != shard.record_words(node) {
                shard.replace(hash, id, node, (merged.len(), &fill), now, &[hash])?;
            }
        }
    }
    shard.commit();
    Ok(Reply::Done)
}

fn lease(host: &impl Host, clock: &Clock, id: Id, ask: lease::Ask) -> Result<Tally, Failure> {
    let (mut shard, hash) = lock_for(host, id)?;
    let (now, mut node) = (shard.now(clock), shard.find(hash, id)?);
    loop {
        match lease::plan(shard.record(node)?, ask, now)? {
            Plan::Leave(tally) => return Ok(tally),
            Plan::Grow(shape) => node = Some(shard.make_room(hash, id, node, shape, now, &[hash])?),
            Plan::Write(change) => {
                let tally = change.apply(&mut shard.record_mut(node.expect("a slot is in a record")));
                shard.commit();
                return Ok(tally);
            }
        }
    }
}

/// A batch is one part of one shard.
fn list(host: &impl Host, clock: &Clock, wanted: Option<&Name>, batch: usize) -> Result<Reply, Failure> {
    let (shards, mut records) = (host.region().layout.shards, Vec::new());
    let number = batch / FIRST_BUCKETS;
    // A file that was replaced during the listing may have fewer.
    if number < shards {
        let shard = lock(host, number)?;
        let now = shard.now(clock);
        shard.visit_part(batch % FIRST_BUCKETS, FIRST_BUCKETS, |node| {
            if !node.is_name()
                && shard.record(Some(node)).is_ok_and(|record| record.is_in_use(now) == Ok(true))
                && wanted.is_none_or(|name| shard.spells(node.reference(), name))
                && let Some(name) = Name::as_written(shard.key(shard.node(node.reference())?))
            {
                let (key, words) = (shard.key(node).to_vec(), shard.record_words(Some(node)).to_vec());
                records.push(Listed { name: name.to_owned(), key, words, now });
            }
            Ok(())
        })?;
    }
    Ok(Reply::Listed {
        records,
        next: (batch + 1 < shards * FIRST_BUCKETS).then_some(Cursor { part: batch + 1, position: 0 }),
    })
}

fn measure(host: &impl Host) -> Result<Reply, Failure> {
    let layout = host.region().layout;
    let (mut records, mut bytes_used) = (0, 0);
    for number in 0..layout.shards {
        let shard = lock(host, number)?;
        let count = |state| u64::from(shard.state(state) as u32);
        records += count(State::Records);
        bytes_used += count(State::HeapUsed) * 8 + count(State::Splits) * 4;
    }
    Ok(Reply::Measured { records, bytes_used, size: layout.bytes() as u64 })
}

#[inline(always)]
fn lock_for<'a, H: Host>(host: &'a H, id: Id) -> Result<(Shard<'a, H>, u32), Failure> {
    let hash = host.hash(id);
    Ok((lock(host, host.region().shard_of(hash))?, hash as u32))
}
