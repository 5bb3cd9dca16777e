//! Leases: remembering which slots are held, granting them in an outage, and giving the store those that it lacks.

use futures_util::future::try_join_all;
use sluicegate_core::bounds::MAX_LEASES;
use sluicegate_core::lease::{Action, Ask, Tally};

use super::LocalCopy;
use super::edits::of_the_copy;
use super::lease_entry::LeaseEntry;
use crate::model::OnError;
use crate::model::identity::{Id, OwnedId};
use crate::runtime::task;
use crate::store::backend::{Call, Context, Failure, Findings, LateReply, LeaseCall, Reply, TableFailure};

impl LocalCopy {
    pub(super) async fn lease(
        &self,
        id: Id<'_>,
        call: LeaseCall,
        mut context: Context<'_>,
    ) -> Result<Reply, Failure> {
        let asked_at = self.clock.now();
        let failure = match self.lease_in_store(id, call.ask, &mut context).await {
            Ok(tally) => return Ok(tally.into()),
            Err(failure) => failure,
        };
        let (findings, is_release) = (context.findings, call.ask.action == Action::Release);
        let doubt = findings.doubt.take();
        let stands_in = context.on_error == OnError::Local && self.can_stand_in(&failure, findings, 1);
        // Under any policy, the store is told of a release, and of a lease that it granted to a caller who has given up.
        let ask = match call.ask.action {
            _ if stands_in || is_release => call.ask,
            Action::Acquire { time, .. } => Ask { action: Action::Acquire { limit: 0, time }, ..call.ask },
            _ => return Err(failure),
        };
        let tally = self.update_leases(id, |entry| {
            findings.snapshot(0).inspect(|snapshot| _ = entry.observe(snapshot, asked_at, 0, false));
            entry.run(ask, call.held_until, doubt.is_some())
        });
        if let (Some(doubt), Action::Acquire { time, .. }) = (doubt, ask.action) {
            self.note_late_grant(id, ask, self.clock.now() + time, doubt.late_reply);
        }
        match tally {
            Ok(tally) if stands_in => {
                findings.failure = Some(failure);
                Ok(tally.into())
            }
            _ => Err(failure),
        }
    }

    /// Any number of callers may do this at once.
    pub(super) async fn send_leases(&self, id: Id<'_>, context: &mut Context<'_>) -> Result<(), Failure> {
        let unsent =
            self.cache.with(id, |locked| Ok(LeaseEntry::load(&locked)?.unsent(MAX_LEASES))).or_else(
                |failure| if self.may_hide_backlog() { Err(of_the_copy(failure)) } else { Ok(Vec::new()) },
            )?;
        let Some((&first, rest)) = unsent.split_first() else { return Ok(()) };
        // One goes first, so that a server which is still silent costs one time-out and not one for each.
        self.send_lease(id, first, context.reborrow()).await?;
        let via = context.via;
        let send = |&call| async move {
            self.send_lease(id, call, Context::new(via, OnError::Raise, &mut Findings::default())).await
        };
        try_join_all(rest.iter().map(send)).await.map(drop)
    }

    /// The entry of a key that has nothing to send is up to date only for a remote store.
    async fn lease_in_store(
        &self,
        id: Id<'_>,
        ask: Ask,
        context: &mut Context<'_>,
    ) -> Result<Tally, Failure> {
        let call = Call::Lease(id, ask.into());
        if !self.store.may_have_backlog() {
            return Ok(self.store.run(call, context.reborrow()).await?.tally());
        }
        if ask.action == Action::Release {
            let _ = self.update_leases(id, |entry| entry.begin_release(ask.id));
        } else if self.may_have_backlog() {
            Box::pin(self.send_leases(id, context)).await?;
        }
        let (tally, has_lost) = self.ask_store(id, ask, context).await?;
        if !(has_lost && tally.is_done && matches!(ask.action, Action::Acquire { .. })) {
            return Ok(tally);
        }
        // The store granted it without knowing of the slots that are held, so it is asked again when it does.
        Box::pin(self.send_leases(id, context)).await?;
        let again = self.ask_store(id, ask, context).await?.0;
        if !again.is_done {
            let _ = self.ask_store(id, Ask { action: Action::Release, ..ask }, context).await;
        }
        Ok(again)
    }

    /// Also says whether the store turned out to have lost leases.
    async fn ask_store(
        &self,
        id: Id<'_>,
        ask: Ask,
        context: &mut Context<'_>,
    ) -> Result<(Tally, bool), Failure> {
        let asked_at = self.clock.now();
        let call = Call::Lease(id, ask.into());
        let tally = self.store.run(call, context.reborrow()).await?.tally();
        let change = match ask.action {
            Action::Acquire { .. } if tally.is_done => 1,
            Action::Release if tally.is_done => -1,
            _ => 0,
        };
        let has_lost = self.update_leases(id, |entry| {
            let snapshot = context.findings.snapshot(0).filter(|_| self.store.is_remote());
            entry.answered(ask, tally.is_done, snapshot.map(|snapshot| snapshot.now));
            snapshot.is_some_and(|snapshot| entry.observe(snapshot, asked_at, change, true))
        });
        Ok((tally, has_lost.unwrap_or(false)))
    }

    async fn send_lease(
        &self,
        id: Id<'_>,
        (ask, expiry): (Ask, u64),
        mut context: Context<'_>,
    ) -> Result<(), Failure> {
        let asked_at = self.clock.now();
        let result = self.store.run(Call::Lease(id, ask.into()), context.reborrow()).await;
        let doubt = context.findings.doubt.take();
        if result.is_ok() || doubt.is_some() {
            let _ = self.update_leases(id, |entry| {
                entry.sent(ask, expiry, result.is_ok());
                let snapshot = context.findings.snapshot(0).filter(|_| self.store.is_remote());
                snapshot.inspect(|snapshot| _ = entry.observe(snapshot, asked_at, 0, false));
            });
        }
        doubt.into_iter().for_each(|doubt| self.note_late_grant(id, ask, expiry, doubt.late_reply));
        result.map(drop)
    }

    /// A request that is held up in the network may reach the store after the lease's release has.
    fn note_late_grant(&self, id: Id, ask: Ask, expiry: u64, late_reply: LateReply) {
        let (this, id) = (self.this.clone(), OwnedId::new(id));
        let note = async move {
            if let (Ok([Some(_)]), Some(this)) = (late_reply.await.as_deref(), this.upgrade()) {
                let _ = this.update_leases(id.borrow(), |entry| entry.sent(ask, expiry, false));
            }
        };
        drop(task::start(note, drop));
    }

    fn update_leases<T>(
        &self,
        id: Id,
        mut work: impl FnMut(&mut LeaseEntry) -> T,
    ) -> Result<T, TableFailure> {
        let (result, owes_until) = self.cache.with(id, |mut locked| {
            let mut entry = LeaseEntry::load(&locked)?;
            let result = work(&mut entry);
            entry.save(&mut locked)?;
            Ok((result, entry.owes_until()))
        })?;
        owes_until.into_iter().for_each(|until| self.announce_backlog(until));
        Ok(result)
    }
}
