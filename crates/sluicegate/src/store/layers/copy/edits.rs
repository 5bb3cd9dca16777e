//! Refunds, blocks, resets and reads, and sending a record's backlog.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sluicegate_core::Rule;
use sluicegate_core::backlog::Backlog;
use sluicegate_core::edit::Taken;

use super::LocalCopy;
use super::record_entry::RecordEntry;
use crate::model::OnError;
use crate::model::identity::{Id, OwnedId};
use crate::runtime::task;
use crate::store::backend::{Call, Context, Doubt, Edit, Failure, Findings, Reply, Snapshot, TableFailure};

/// One for a backlog that is sealed already, and one for what has been added since.
const SENDS: usize = 2;
/// Once a store answers again, this is how often, and how many times, a call looks whether a late reply has been read.
const LATE_REPLY_POLLS: (Duration, u32) = (Duration::from_millis(2), 125);

impl LocalCopy {
    pub(super) async fn edit(
        &self,
        id: Id<'_>,
        edit: Edit<'_>,
        mut context: Context<'_>,
    ) -> Result<Reply, Failure> {
        let (asked_at, is_unsettled) = (self.clock.now(), self.has_unsettled(id));
        self.end_streak(id);
        self.void_stock(id, edit);
        let is_pardon = matches!(edit, Edit::Reset | Edit::Block(0));
        if let Edit::Refund { rules, cost, taken } = edit
            && is_unsettled
            && self.refund_doubt(id, rules, cost, taken)
        {
            return Ok(Reply::Done);
        }
        let sent = if is_unsettled { Box::pin(self.send_backlog(id, 0, &mut context)).await } else { Ok(()) };
        let result = match sent {
            // A store that has no room for the backlog can still pardon the key.
            Err(failure) if !is_pardon || failure.is_outage() => Err(failure),
            _ => self.store.run(Call::Edit(id, edit), context.reborrow()).await,
        };
        if result.is_ok() && is_pardon && is_unsettled {
            let _ = self.update(id, |entry, _| entry.pardon(matches!(edit, Edit::Reset)));
        }
        if result.is_err() || self.store.is_remote() {
            self.note(id, context.findings, asked_at);
        }
        let Err(failure) = result else { return result };
        let noted = match (edit, context.on_error) {
            (_, OnError::Raise) => return Err(failure),
            (Edit::Refund { rules, cost, taken }, _) => {
                self.refund_here(id, rules, cost, taken, context.findings.doubt.take())
            }
            (Edit::Block(duration @ 1..), OnError::Local) => {
                self.update(id, |entry, now| entry.apply(Backlog::of_block(now + duration), now))
            }
            (Edit::BlockUntil(end), OnError::Local) => {
                self.update(id, |entry, now| entry.apply(Backlog::of_block(end), now))
            }
            _ => return Err(failure),
        };
        match noted {
            Ok(()) => context.findings.failure = Some(failure),
            Err(TableFailure::Full) => {
                return Err(Failure::LocalCopy(format!("is full, after this: {failure}")));
            }
            Err(_) => return Err(failure),
        }
        Ok(Reply::Done)
    }

    /// Under `on_error=local`, the copy answers for a store that fails.
    pub(super) async fn read(&self, id: Id<'_>, mut context: Context<'_>) -> Result<Reply, Failure> {
        let asked_at = self.clock.now();
        let sent = if self.has_unsettled(id) {
            Box::pin(self.send_backlog(id, 0, &mut context)).await
        } else {
            Ok(())
        };
        let (result, is_up_to_date) = match sent {
            Ok(()) => (self.store.run(Call::Read(id), context.reborrow()).await, false),
            // The store has no room for the backlog, but has shown its record.
            Err(failure) => (Err(failure), context.findings.snapshot(0).is_some()),
        };
        let may_stand_in =
            |failure| context.on_error == OnError::Local && self.can_stand_in(failure, context.findings, 1);
        let stands_in = result.as_ref().is_err_and(|failure| is_up_to_date || may_stand_in(failure));
        if stands_in || self.store.is_remote() {
            self.note(id, context.findings, asked_at);
        }
        let own = || {
            self.cache.with(id, |locked| {
                let entry = RecordEntry::load(&locked, 0)?;
                Ok(Reply::Record { now: entry.freshness.store_time(locked.now), words: entry.record })
            })
        };
        if stands_in { own().or(result) } else { result }
    }

    /// Whether a record has a backlog, or calls in doubt. If its entry can't be read, it may while any record does.
    pub(super) fn has_unsettled(&self, id: Id) -> bool {
        self.store.may_have_backlog()
            && self
                .cache
                .with(id, |locked| RecordEntry::has_more_than_a_record(&locked, 0))
                .unwrap_or_else(|_| self.may_hide_backlog())
    }

    /// Any number of callers may do this at once, because the store takes each backlog only once.
    ///
    /// If it fails, a record that the store has shown is added to the findings as that of `item`.
    pub(super) async fn send_backlog(
        &self,
        id: Id<'_>,
        item: usize,
        context: &mut Context<'_>,
    ) -> Result<(), Failure> {
        self.await_late_replies(id, context).await?;
        let mut next = self.change(id, |entry, _| Ok(entry.seal())).map_err(of_the_copy)?.0;
        for _ in 0..SENDS {
            let Some((backlog, receipt)) = next else { break };
            let (asked_at, mut findings) = (self.clock.now(), Findings::default());
            let merge = Call::Edit(id, Edit::Merge(&backlog, receipt));
            if let Err(failure) =
                self.store.run(merge, Context { findings: &mut findings, ..context.reborrow() }).await
            {
                context
                    .findings
                    .add(Vec::from_iter(findings.snapshot(0).map(|it| Snapshot { item, ..it.clone() })));
                return Err(failure);
            }
            let confirmed = self.change(id, |entry, _| {
                entry.confirm(receipt);
                findings.snapshot(0).inspect(|snapshot| entry.observe(snapshot, asked_at, self.clock.now()));
                Ok(entry.seal())
            });
            next = confirmed.map_or(None, |(sealed, _)| sealed);
        }
        Ok(())
    }

    /// A call in doubt joins the backlog only when its late reply has been read. Until then the store must not decide on
    /// the key, or it would grant that call's cost again.
    ///
    /// A server that wakes sends those replies before any other. If they haven't come soon after it has answered a new
    /// request, their connection or their process is gone.
    async fn await_late_replies(&self, id: Id<'_>, context: &mut Context<'_>) -> Result<(), Failure> {
        let is_awaited =
            || self.cache.with(id, |locked| Ok(RecordEntry::load(&locked, 0)?.awaits_late_reply()));
        if !is_awaited().map_err(of_the_copy)? {
            return Ok(());
        }
        let findings = &mut Findings::default();
        self.store.run(Call::Read(id), Context { findings, ..context.reborrow() }).await?;
        let (pause, polls) = LATE_REPLY_POLLS;
        for _ in 0..polls {
            if !is_awaited().map_err(of_the_copy)? {
                return Ok(());
            }
            context.via.sleep_until(Instant::now() + pause).await;
        }
        self.give_up_on_late_reply(id, None);
        Ok(())
    }

    pub(super) fn give_up_on_late_reply(&self, id: Id, at: Option<u64>) {
        let _ = self.change(id, |entry, _| {
            entry.give_up_on_late_reply(at);
            Ok(())
        });
    }

    /// [`change`](Self::change), and then has any backlog sent.
    pub(super) fn update<T>(
        &self,
        id: Id,
        work: impl FnMut(&mut RecordEntry, u64) -> Result<T, TableFailure>,
    ) -> Result<T, TableFailure> {
        let (result, owes_until) = self.change(id, work)?;
        owes_until.into_iter().for_each(|until| self.announce_backlog(until));
        Ok(result)
    }

    /// Hands `work` an entry and the store's time, and saves the entry. Also gives [`RecordEntry::owes_until`].
    fn change<T>(
        &self,
        id: Id,
        mut work: impl FnMut(&mut RecordEntry, u64) -> Result<T, TableFailure>,
    ) -> Result<(T, Option<u64>), TableFailure> {
        self.cache.with(id, |mut locked| {
            let mut entry = RecordEntry::load(&locked, 0)?;
            let now = entry.freshness.store_time(locked.now);
            let result = work(&mut entry, now)?;
            entry.save(&mut locked, 0, &[])?;
            Ok((result, entry.owes_until(locked.now)))
        })
    }

    fn note(&self, id: Id, findings: &Findings, asked_at: u64) {
        if let Some(snapshot) = findings.snapshot(0) {
            let _ = self
                .cache
                .with(id, |mut locked| RecordEntry::note(&mut locked, 0, (snapshot, asked_at), &[], false));
        }
    }

    /// Whether the refund is of a call in doubt. The store isn't told of that, since it may never have had the call.
    fn refund_doubt(&self, id: Id, rules: &[Rule], cost: u64, taken: Taken) -> bool {
        let refund = |entry: &mut RecordEntry, now| match entry.take_from_doubts(cost, taken.at()) {
            0 => Ok(false),
            in_doubt => entry.refund(rules, cost, cost - in_doubt, taken, now).map(|()| true),
        };
        taken != Taken::Lately && self.update(id, refund).unwrap_or(false)
    }

    /// A refund that is itself in `doubt` is owed only once the store turns out not to have made it.
    fn refund_here(
        &self,
        id: Id,
        rules: &Arc<[Rule]>,
        cost: u64,
        taken: Taken,
        doubt: Option<Doubt>,
    ) -> Result<(), TableFailure> {
        self.update(id, |entry, now| {
            let owed = if doubt.is_some() { 0 } else { cost - entry.take_from_doubts(cost, taken.at()) };
            entry.refund(rules, cost, owed, taken, now)
        })?;
        if let Some(Doubt { late_reply, .. }) = doubt {
            let (this, id, rules) = (self.this.clone(), OwnedId::new(id), rules.clone());
            let settle = async move {
                if let (Ok([None]), Some(this)) = (late_reply.await.as_deref(), this.upgrade()) {
                    let _ = this.update(id.borrow(), |entry, now| entry.refund(&rules, 0, cost, taken, now));
                }
            };
            drop(task::start(settle, drop));
        }
        Ok(())
    }
}

/// A failure of the copy's own file, which must not pass for the store's.
pub(super) fn of_the_copy(failure: TableFailure) -> Failure {
    Failure::LocalCopy(format!("has something to send, but {failure}"))
}
