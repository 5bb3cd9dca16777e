//! Running calls on a table: lock, find the record, and hand it to the core.

use arrayvec::ArrayVec;
use sluicegate_core::Shape;
use sluicegate_core::bounds::MAX_ITEMS;
use sluicegate_core::decide::{Verdict, apply, assess};
use sluicegate_core::lease::{self, Plan, Tally};
use sluicegate_core::{Ask, FastPathRules, Mode, Outcome, document, edit, group};

use super::group::Group;
use super::node::{Node, Place};
use super::overflow::Write;
use super::region::{lock, lock_if_free};
use super::room::{Caller, Need};
use super::scan::Wanted;
use super::shard::{Shard, State};
use super::{Host, scan, size_of_table};
use crate::model::OnError;
use crate::model::identity::Id;
use crate::runtime::clock::Clock;
use crate::store::backend::{Call, Context, Decided, Edit, Hit, Item, Reply, Swap, TableFailure};

/// A call that an overflow record decides has [`TableFailure::Overflowed`] among its findings.
pub(crate) fn run(
    host: &impl Host,
    clock: &Clock,
    call: Call,
    context: &mut Context,
) -> Result<Reply, TableFailure> {
    match call {
        Call::Decide(mode, &[item]) => {
            decide(host, clock, mode, item, context).map(|outcome| Reply::Decided(Decided::of_one(outcome)))
        }
        Call::Decide(mode, items) => decide_all(host, clock, mode, items, context).map(Reply::Decided),
        Call::Edit(id, change) => edit(host, clock, id, change, context),
        Call::Lease(id, call) => lease(host, clock, id, call.ask).map(Reply::from),
        Call::Read(id) => {
            let (shard, own) = lock_for(host, id)?;
            let now = shard.now(clock);
            Ok(Reply::Record { words: shard.record_words(shard.find_usage(own, now)?).to_vec(), now })
        }
        Call::Document(id, swap) => exchange_document(host, clock, id, swap),
        Call::List(selection, cursor) => scan::list(host, clock, Wanted::Keys(selection), cursor)
            .map(|(records, next)| Reply::Listed { records, next }),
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
    Hit { id, rules, cost }: Hit<impl FastPathRules>,
    is_current: impl FnOnce(u64) -> bool,
) -> Option<Outcome> {
    let hash = host.hash(id);
    let mut shard = lock_if_free(host, host.region().shard_of(hash))?;
    if H::JOURNAL > 0 && shard.latch.flags_backlog() {
        return None;
    }
    let first = shard.first_of(hash as u32).ok()?;
    // The node arrives while the clock is read. Most lie across two cache lines.
    shard.prefetch(first, if rules.has_long_record() { 8 } else { 2 });
    let now = shard.now(clock);
    let node = shard.find_from(first, Place::new(hash as u32, id)).ok()??;
    if !is_current(now) {
        return None;
    }
    let outcome = rules.consume(&mut shard.record_mut(node), cost, now)?;
    shard.commit();
    Some(outcome)
}

/// `Call::Decide` for one item.
fn decide(
    host: &impl Host,
    clock: &Clock,
    mode: Mode,
    item: Item,
    context: &mut Context,
) -> Result<Outcome, TableFailure> {
    let (mut shard, own) = lock_for(host, item.id)?;
    let ask = Ask { mode, cost: item.cost, now: shard.now(clock) };
    let node = shard.find_usage(own, ask.now)?;
    let verdict = assess(item.rules, shard.record(node)?, ask)?;
    let node = prepare(&mut shard, own.hash, node, item, &verdict, &[], context)?;
    carry_out(&mut shard, node, item, ask, &verdict)
}

/// Finds all the room before it changes any count.
fn decide_all<H: Host>(
    host: &H,
    clock: &Clock,
    mode: Mode,
    items: &[Item],
    context: &mut Context,
) -> Result<Decided, TableFailure> {
    type Each<T> = ArrayVec<T, MAX_ITEMS>;
    let mut group = Group::lock(host, items.iter().map(|item| item.id))?;
    let (now, hashes) = (group.now(clock), group.hashes.clone());
    let ask = |item: &Item| Ask { mode, cost: item.cost, now };

    // An item that is decided apart must not fail the others, so it drops out instead.
    let is_aside = |index: usize| Item::is_aside(items, index);
    let (mut nodes, mut verdicts) = (Each::new(), Each::new());
    for (index, item) in items.iter().enumerate() {
        let shard = group.shard(index);
        let node = shard.find_usage(Place::new(hashes[index], item.id), now)?;
        nodes.push(node);
        verdicts.push(
            match shard.record(node).and_then(|record| Ok(assess(item.rules, record, ask(item))?)) {
                Err(_) if is_aside(index) => Verdict::default(),
                verdict => verdict?,
            },
        );
    }
    group::all_or_nothing(&mut verdicts, |index| items[index].apart);
    let mut prepare = |shard: &mut Shard<H>, index: usize, node| match prepare(
        shard,
        hashes[index],
        node,
        items[index],
        &verdicts[index],
        &hashes,
        context,
    ) {
        Err(TableFailure::Full | TableFailure::Record(_)) if is_aside(index) => {
            shard.roll_back().map(|()| None)
        }
        node => node,
    };
    let enforced_first =
        (0..items.len()).filter(|&i| !is_aside(i)).chain((0..items.len()).filter(|&i| is_aside(i)));
    for index in enforced_first {
        nodes[index] = prepare(group.shard_mut(index), index, nodes[index])?;
    }

    let mut outcomes = Each::new();
    for (index, item) in items.iter().enumerate() {
        let shard = group.shard_mut(index);
        // Another item may share an overflow record, and have moved it or taken its room.
        let node = match nodes[index] {
            Some(node) if node.is_overflow() => prepare(shard, index, Some(node))?,
            node => node,
        };
        outcomes.push(carry_out(shard, node, *item, ask(item), &verdicts[index])?);
    }
    Ok(Decided::among(items, &outcomes))
}

/// The node that a verdict writes to, with the room that it needs; `None` if it writes nothing. `node` is the one that
/// it was made on.
fn prepare<H: Host>(
    shard: &mut Shard<H>,
    hash: u32,
    node: Option<Node>,
    item: Item,
    verdict: &Verdict,
    in_use: &[u32],
    context: &mut Context,
) -> Result<Option<Node>, TableFailure> {
    let is_ready = !verdict.writes() || !verdict.needs_room() && node.is_some_and(|node| !node.is_overflow());
    let caller = Caller { now: verdict.outcome.at, in_use };
    let node = if is_ready {
        node
    } else if verdict.only_relabels() {
        note_overflow(node, context);
        let Some(own) = node.filter(|node| !node.is_overflow()) else { return Ok(None) };
        let shape = Shape::Hit(item.rules, 0);
        match shard.reshape(Place::new(hash, item.id), Some(own), shape, Need::NewKey, caller) {
            Err(TableFailure::Full) => None,
            node => Some(node?),
        }
    } else {
        let may_overflow = context.on_error == OnError::Local;
        let write = Write { rules: item.rules, cost: item.cost, need: Need::NewKey, may_overflow };
        Some(shard.record_for(Place::new(hash, item.id), write, caller)?)
    };
    note_overflow(node, context);
    Ok(node.filter(|_| verdict.writes()))
}

fn note_overflow(node: Option<Node>, context: &mut Context) {
    if node.is_some_and(Node::is_overflow) {
        context.findings.failure = Some(TableFailure::Overflowed.into());
    }
}

fn carry_out<H: Host>(
    shard: &mut Shard<H>,
    node: Option<Node>,
    item: Item,
    ask: Ask,
    verdict: &Verdict,
) -> Result<Outcome, TableFailure> {
    let Some(node) = node else { return Ok(verdict.outcome) };
    let outcome = apply(item.rules, &mut shard.record_mut(node), ask, verdict)?;
    shard.commit();
    Ok(outcome)
}

fn edit(
    host: &impl Host,
    clock: &Clock,
    id: Id,
    change: Edit,
    context: &mut Context,
) -> Result<Reply, TableFailure> {
    let (mut shard, own) = lock_for(host, id)?;
    let now = shard.now(clock);
    let (node, caller) = (shard.find_usage(own, now)?, Caller { now, in_use: &[] });
    match (change, node) {
        (Edit::Refund { .. } | Edit::Reset | Edit::Block(0), None) => {}
        // The newest usage of an overflow record may be another key's.
        (Edit::Refund { taken, .. }, Some(node)) if node.is_overflow() && taken.at().is_none() => {}
        (Edit::Refund { rules, cost, taken }, Some(node)) => {
            edit::refund(rules, &mut shard.record_mut(node), cost, taken, now)?;
        }
        (Edit::Reset, Some(_)) => shard.reset(own, caller)?,
        (Edit::Block(duration), _) => block(&mut shard, own, duration, true, caller, context)?,
        (Edit::BlockUntil(end), _) => {
            block(&mut shard, own, end.saturating_sub(now).max(1), false, caller, context)?
        }
        (Edit::Merge(backlog, receipt), node) => {
            let mut merged = shard.record_words(node).to_vec();
            backlog.merge_into(&mut merged, Some(receipt), now)?;
            if merged != shard.record_words(node) {
                shard.put(own, node.filter(|node| !node.is_overflow()), &merged, Need::Essential, caller)?;
            }
        }
    }
    shard.commit();
    Ok(Reply::Done)
}

fn block<H: Host>(
    shard: &mut Shard<H>,
    own: Place,
    duration: u64,
    may_shorten: bool,
    caller: Caller,
    context: &mut Context,
) -> Result<(), TableFailure> {
    let (write, now) =
        (Write { rules: &[], cost: 0, need: Need::Essential, may_overflow: duration > 0 }, caller.now);
    let node = shard.record_for(own, write, caller)?;
    // An overflow record may have another key's block.
    if may_shorten && !node.is_overflow() || shard.record(Some(node))?.block_end() < now + duration {
        edit::block(&mut shard.record_mut(node), duration, now)?;
    }
    note_overflow(Some(node), context);
    Ok(())
}

/// Leases have no overflow records: there are only as many as there is work under way.
fn lease(host: &impl Host, clock: &Clock, id: Id, ask: lease::Ask) -> Result<Tally, TableFailure> {
    let (mut shard, own) = lock_for(host, id)?;
    let (now, mut node) = (shard.now(clock), shard.find(own)?);
    loop {
        match lease::plan(shard.record(node)?, ask, now)? {
            Plan::Leave(tally) => return Ok(tally),
            Plan::Grow(slots) => {
                let shape = Shape::Leases(slots);
                node = Some(shard.reshape(own, node, shape, Need::Essential, Caller { now, in_use: &[] })?);
            }
            Plan::Write(change) => {
                let tally = change.apply(&mut shard.record_mut(node.expect("a slot is in a record")));
                shard.commit();
                return Ok(tally);
            }
        }
    }
}

fn exchange_document(
    host: &impl Host,
    clock: &Clock,
    id: Id,
    swap: Option<&Swap>,
) -> Result<Reply, TableFailure> {
    let (mut shard, own) = lock_for(host, id)?;
    let (now, mut node) = (shard.now(clock), shard.find(own)?);
    if let Some(swap) = swap.filter(|swap| swap.replaces == document::revision(shard.record_words(node))) {
        host.region().control().note_document();
        node = Some(shard.put(own, node, &swap.document, Need::Essential, Caller { now, in_use: &[] })?);
    }
    Ok(Reply::Record { words: shard.record_words(node).to_vec(), now })
}

fn measure(host: &impl Host) -> Result<Reply, TableFailure> {
    let (mut records, mut bytes_used) = (0, 0);
    for number in 0..host.region().layout().shards {
        let shard = lock(host, number)?;
        let count = |state| u64::from(shard.state(state) as u32);
        if shard.used_end() > shard.heap_end()?
            || count(State::Records) > count(State::HeapUsed)
            || shard.buckets() > shard.index.len() * 2
        {
            return Err(TableFailure::Damaged);
        }
        records += count(State::Records);
        bytes_used += count(State::HeapUsed) * 8 + count(State::Splits) * 4;
    }
    Ok(Reply::Measured { records, bytes_used, size: size_of_table(host) })
}

#[inline(always)]
fn lock_for<'a, 'i, H: Host>(host: &'a H, id: Id<'i>) -> Result<(Shard<'a, H>, Place<'i>), TableFailure> {
    let hash = host.hash(id);
    Ok((lock(host, host.region().shard_of(hash))?, Place::new(hash as u32, id)))
}
