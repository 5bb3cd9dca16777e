//! Decisions: the store's, which are remembered, and those that the copy makes in its place.

use arrayvec::ArrayVec;
use sluicegate_core::backlog::Backlog;
use sluicegate_core::bounds::MAX_ITEMS;
use sluicegate_core::decide::{apply_growing, assess};
use sluicegate_core::record::Record;
use sluicegate_core::{Ask, Mode, Outcome, Reason, group};

use super::LocalCopy;
use super::cache::Locked;
use super::record_entry::RecordEntry;
use crate::model::OnError;
use crate::model::identity::OwnedId;
use crate::runtime::task;
use crate::store::backend::{Call, Context, Decided, Doubt, Failure, Findings, Item, Reply, TableFailure};

/// A decision that the copy made.
struct Local {
    outcomes: ArrayVec<Outcome, MAX_ITEMS>,
    /// For each item in doubt, the usage that the store is owed once it is known what the store did by itself.
    held_back: Vec<(usize, Backlog)>,
    owes_until: Option<u64>,
}

impl LocalCopy {
    pub(super) async fn decide(
        &self,
        mode: Mode,
        items: &[Item<'_>],
        mut context: Context<'_>,
    ) -> Result<Reply, Failure> {
        let mut asked_at = self.clock.now();
        let mut result = Ok(Reply::Done);
        if self.may_have_backlog() && items.iter().any(|item| self.has_unsettled(item.id)) {
            result = Box::pin(self.send_backlogs_first(items, &mut context)).await.map(|()| Reply::Done);
            asked_at = if result.is_ok() { self.clock.now() } else { asked_at };
        }
        if result.is_ok() {
            result = self.store.run(Call::Decide(mode, items), context.reborrow()).await;
        }
        let findings = context.findings;
        let failure = match result {
            Err(failure)
                if context.on_error == OnError::Local
                    && self.can_stand_in(&failure, findings, items.len()) =>
            {
                failure
            }
            result => {
                let reasons =
                    if let Ok(Reply::Decided(decided)) = &result { &decided.reasons[..] } else { &[] };
                self.remember(items, findings, asked_at, if mode == Mode::Peek { &[] } else { reasons });
                if let Some(doubt) =
                    findings.doubt.take().filter(|_| result.is_err() && context.on_error == OnError::Deny)
                {
                    self.settle_later(doubt, items, 0, Vec::new());
                }
                return result;
            }
        };
        let decided = self.decide_here(mode, items, findings, asked_at);
        match decided {
            Ok(decided) => {
                findings.failure = Some(failure);
                Ok(Reply::Decided(decided))
            }
            Err(_) => Err(failure),
        }
    }

    /// Whether the copy may answer for the first `items` of a call that has failed.
    ///
    /// It keeps nothing of a shared file that works, so there it needs to have been shown each record.
    pub(super) fn can_stand_in(&self, failure: &Failure, findings: &Findings, items: usize) -> bool {
        let is_unseen = matches!(
            failure,
            Failure::Table(TableFailure::LockHeld(_) | TableFailure::Full | TableFailure::BeingReplaced(_))
        ) && (0..items).any(|item| findings.snapshot(item).is_none());
        !failure.is_overload() && !is_unseen
    }

    /// The store must have what it is owed before it decides, or it would grant that again.
    async fn send_backlogs_first(
        &self,
        items: &[Item<'_>],
        context: &mut Context<'_>,
    ) -> Result<(), Failure> {
        for (index, item) in items.iter().enumerate() {
            let Err(failure) = self.send_backlog(item.id, index, context).await else { continue };
            context.is_overdue |= failure.is_timeout();
            if Item::is_aside(items, index) {
                continue;
            }
            // The other records may be on servers that work, and one of them may refuse the call.
            if items.len() > 1 {
                let _ = self.store.run(Call::Decide(Mode::Peek, items), context.reborrow()).await;
            }
            return Err(failure);
        }
        Ok(())
    }

    /// Nothing reports a failure here. The copy is then only out of date for that key.
    ///
    /// `reasons` are the store's, if it has decided.
    fn remember(&self, items: &[Item], findings: &Findings, asked_at: u64, reasons: &[Reason]) {
        // A shared file shows a record only when it fails, and will show it again.
        for (index, item) in items.iter().enumerate().filter(|_| self.store.is_remote()) {
            if let Some(snapshot) = findings.snapshot(index) {
                let is_refusal =
                    reasons.get(index).is_some_and(|&it| it != Reason::Ok) && self.may_spare_store();
                if is_refusal {
                    self.flood_watch.note_refusal(asked_at);
                }
                let note = |mut it: Locked| {
                    RecordEntry::note(&mut it, 0, (snapshot, asked_at), item.rules, is_refusal)
                };
                let _ = self.cache.with(item.id, note);
            }
        }
        for &(index, at) in &findings.stranded {
            let Item { id, rules, cost, .. } = items[index];
            let _ = self.update(id, |entry, now| entry.apply(Backlog::of_withdrawal(rules, cost, at), now));
        }
    }

    /// A server that is too full to write still shows its records. The decision is then made on the current count, plus what
    /// this machine has yet to send.
    #[cold]
    fn decide_here(
        &self,
        mode: Mode,
        items: &[Item],
        findings: &mut Findings,
        asked_at: u64,
    ) -> Result<Decided, TableFailure> {
        let local = self.cache.with_all(items.iter().map(|item| item.id), |mut locked| {
            decide_in(&mut locked, mode, items, findings, asked_at)
        });
        match &local {
            Ok(local) => local.owes_until.into_iter().for_each(|until| self.announce_backlog(until)),
            Err(_) => self.remember(items, findings, asked_at, &[]),
        }
        if let Some(doubt) = findings.doubt.take() {
            let (at, held_back) =
                local.as_ref().map_or((0, Vec::new()), |it| (it.outcomes[0].at, it.held_back.clone()));
            self.settle_later(doubt, items, at, held_back);
        }
        local.map(|local| Decided::among(items, &local.outcomes))
    }

    /// When the reply to a request that timed out comes after all, has the store count what the caller was told, in
    /// place of what the store did. If it never comes nothing is sent, so that nothing can be counted twice.
    fn settle_later(&self, doubt: Doubt, items: &[Item], at: u64, held_back: Vec<(usize, Backlog)>) {
        let own = |&index: &usize| {
            let usage = held_back.iter().find(|(item, _)| *item == index).map(|(_, usage)| usage.clone());
            (OwnedId::new(items[index].id), items[index].rules.clone(), items[index].cost, usage)
        };
        let (this, calls): (_, Vec<_>) = (self.this.clone(), doubt.items.iter().map(own).collect());
        let settle = async move {
            let (reply, Some(this)) = (doubt.late_reply.await, this.upgrade()) else { return };
            let Ok(taken) = reply else {
                for (id, ..) in calls.iter().filter(|(.., usage)| usage.is_some()) {
                    this.give_up_on_late_reply(id.borrow(), Some(at));
                }
                return;
            };
            for ((id, rules, cost, usage), taken_at) in calls.into_iter().zip(taken) {
                let _ = this.update(id.borrow(), |entry, _| {
                    taken_at.into_iter().for_each(|at| entry.owe(Backlog::of_withdrawal(&rules, cost, at)));
                    if let Some(usage) = &usage {
                        let unrefunded = entry.take_from_doubts(cost, Some(at));
                        entry.owe(usage.with_cost(unrefunded));
                    }
                    Ok(())
                });
            }
        };
        drop(task::start(settle, drop));
    }
}

fn decide_in(
    locked: &mut Locked,
    mode: Mode,
    items: &[Item],
    findings: &Findings,
    asked_at: u64,
) -> Result<Local, TableFailure> {
    let mut entries =
        (0..items.len()).map(|index| RecordEntry::load(locked, index)).collect::<Result<Vec<_>, _>>()?;
    for (index, entry) in entries.iter_mut().enumerate() {
        findings.snapshot(index).inspect(|snapshot| entry.observe(snapshot, asked_at, locked.now));
    }
    let seen = entries.iter().map(|entry| entry.freshness).find(|freshness| freshness.has_seen_store());
    let now = seen.unwrap_or_default().store_time(locked.now);
    for &(index, at) in &findings.stranded {
        entries[index].apply(Backlog::of_withdrawal(items[index].rules, items[index].cost, at), now)?;
    }

    let ask = |item: &Item| Ask { mode, cost: item.cost, now };
    let mut verdicts = ArrayVec::<_, MAX_ITEMS>::new();
    for (item, entry) in items.iter().zip(&entries) {
        verdicts.push(assess(item.rules, Record::new(&entry.record)?, ask(item))?);
    }
    group::all_or_nothing(&mut verdicts, |index| items[index].apart);

    let mut local = Local { outcomes: ArrayVec::new(), held_back: Vec::new(), owes_until: None };
    for (index, (item, entry)) in items.iter().zip(&mut entries).enumerate() {
        let old_block = Record::new(&entry.record)?.block_end();
        let outcome = apply_growing(item.rules, &mut entry.record, ask(item), &verdicts[index])?;
        let record = Record::new(&entry.record)?;
        let (block, usage) = (record.block_end(), Backlog::of_usage(item.rules, record, outcome.cost, now)?);
        if block > old_block {
            entry.owe(Backlog::of_started_block(record, now)?);
        }
        if !usage.is_empty() && findings.doubt.as_ref().is_some_and(|doubt| doubt.items.contains(&index)) {
            entry.add_doubt(now, outcome.cost, usage.expiry());
            local.held_back.push((index, usage));
        } else {
            entry.owe(usage);
        }
        local.outcomes.push(outcome);
    }

    let is_changed = |index: usize| verdicts[index].writes() || findings.snapshot(index).is_some();
    let mut saved = Vec::new();
    for index in (0..items.len()).filter(|&index| is_changed(index)) {
        let before = if items.len() > 1 { Some(RecordEntry::load(locked, index)?) } else { None };
        match entries[index].save(locked, index, items[index].rules) {
            Ok(()) => saved.extend(before.map(|before| (index, before))),
            // A refusal holds whether or not it is remembered, and an item that is aside drops out.
            Err(TableFailure::Full) if local.outcomes[index].cost == 0 || Item::is_aside(items, index) => {
                local.outcomes[index].cost = 0;
            }
            Err(failure) => {
                saved.into_iter().try_for_each(|(index, before)| before.save(locked, index, &[]))?;
                return Err(failure);
            }
        }
        local.owes_until = local.owes_until.max(entries[index].owes_until(locked.now));
    }
    Ok(local)
}
