//! The failure policy: what a call is told when neither the store nor the local copy has an answer.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use sluicegate_core::bounds::SECOND;
use sluicegate_core::decide::unlimited;
use sluicegate_core::record::Unreadable;
use sluicegate_core::{Outcome, Reason};

use super::outage_log::OutageLog;
use crate::model::OnError;
use crate::runtime::clock::Clock;
use crate::runtime::counters::StoreMetrics;
use crate::store::backend::{
    Backend, Call, Context, Decided, Edit, Failure, Item, Leased, Reply, Running, ServerFailure, TableFailure,
};

pub(in crate::store) struct FailurePolicy {
    inner: Arc<dyn Backend>,
    clock: Clock,
    log: OutageLog,
    metrics: Option<StoreMetrics>,
    degraded: AtomicU64,
}

impl Backend for FailurePolicy {
    fn run<'a>(&'a self, call: Call<'a>, mut context: Context<'a>) -> Running<'a> {
        let has_policy = match call {
            Call::Decide(..) | Call::Edit(..) => true,
            Call::Lease(_, lease) => !lease.is_ticket(),
            _ => false,
        };
        if !has_policy {
            return self.inner.run(call, context);
        }
        Running::on(self, async move {
            let start = self.is_remote().then(Instant::now);
            let result = self.inner.run(call, context.reborrow()).await;
            match (result, context.findings.failure.take()) {
                (Ok(reply), None) if context.findings.has_spared_store => Ok(reply),
                (Ok(reply), None) => {
                    self.metrics.iter().for_each(|it| it.note_answer(start.map(|start| start.elapsed())));
                    if !matches!(call, Call::Edit(..)) {
                        self.note_success();
                    }
                    Ok(reply)
                }
                (Ok(reply), Some(failure)) => {
                    self.note_failure(&failure);
                    Ok(self.degrade(call, reply))
                }
                (Err(failure), _) => self.answer(call, failure, &context),
            }
        })
    }

    #[inline]
    fn is_remote(&self) -> bool {
        self.inner.is_remote()
    }
}

impl FailurePolicy {
    /// `url` is for the log.
    pub(in crate::store) fn new(
        inner: Arc<dyn Backend>,
        clock: Clock,
        url: &str,
        metrics: Option<StoreMetrics>,
    ) -> Self {
        Self { inner, clock, log: OutageLog::new(url), metrics, degraded: 0.into() }
    }

    #[inline(always)]
    pub(in crate::store) fn metrics(&self) -> Option<&StoreMetrics> {
        self.metrics.as_ref()
    }

    /// How many of this process's decisions the store did not make.
    pub(in crate::store) fn degraded(&self) -> u64 {
        self.degraded.load(Relaxed)
    }

    /// The store has made a decision.
    #[inline(always)]
    pub(in crate::store) fn note_success(&self) {
        self.log.note_success(&self.clock, || self.inner.is_well());
    }

    /// What a call that has failed is told.
    ///
    /// A refusal that follows from the records which the store did show stands under every policy. For example, a key that
    /// is blocked on one master refuses a call whose other key is on a dead master.
    #[cold]
    pub(in crate::store) fn answer(
        &self,
        call: Call,
        failure: Failure,
        context: &Context,
    ) -> Result<Reply, Failure> {
        let failure = match (call, failure) {
            (
                Call::Lease(..),
                Failure::Table(TableFailure::Record(Unreadable::Damaged))
                | Failure::Server(ServerFailure::Record(Unreadable::Damaged)),
            ) => Failure::DamagedLeases,
            (_, failure) => failure,
        };
        self.note_failure(&failure);
        if let Call::Decide(mode, items) = call
            && let Some(refusal) = context.findings.refusal(mode, items)
        {
            return Ok(Reply::Decided(refusal));
        }
        let reason = match context.on_error {
            _ if matches!(call, Call::Decide(_, items) if counted_item(items).is_none()) => Reason::Ok,
            _ if failure.is_overload() && !matches!(call, Call::Edit(..)) => Reason::StoreError,
            OnError::Raise => return Err(failure),
            OnError::Allow => Reason::Ok,
            // Under `local`, the copy has had its turn.
            OnError::Deny | OnError::Local => Reason::StoreError,
        };
        let reply = match call {
            Call::Decide(_, items) => Reply::Decided(self.uncounted(reason, items)),
            Call::Lease(_, lease) if lease.is_acquire() => Reply::Leased(Leased::Uncounted(reason)),
            Call::Edit(_, Edit::Refund { .. }) => Reply::Done,
            _ => return Err(failure),
        };
        Ok(self.degrade(call, reply))
    }

    fn note_failure(&self, failure: &Failure) {
        // The store is well, and only one key is busy.
        if !matches!(failure, Failure::Server(ServerFailure::Contended)) {
            self.metrics.iter().for_each(|metrics| metrics.note_failure(failure));
            self.log.note_failure(failure, &self.clock);
        }
    }

    fn uncounted(&self, reason: Reason, items: &[Item]) -> Decided {
        let (at, retry_after) = (self.clock.now(), if reason == Reason::Ok { 0 } else { SECOND });
        let (index, outcome) = match counted_item(items) {
            Some(index) => (
                index,
                Outcome {
                    reason,
                    retry_after,
                    limit: items[index].rules[0].capacity,
                    at,
                    ..Outcome::default()
                },
            ),
            None => (items.iter().position(|item| !item.apart).unwrap_or(0), unlimited(at)),
        };
        let reasons = std::array::from_fn(|item| match items.get(item) {
            Some(own) if own.rules.is_empty() => Reason::Ok,
            Some(_) if Item::is_aside(items, item) => Reason::StoreError,
            _ => reason,
        });
        Decided { index, outcome, reasons, outcomes: None, taken: 0, degraded: true }
    }

    fn degrade(&self, call: Call, mut reply: Reply) -> Reply {
        if let Reply::Decided(Decided { degraded, .. }) | Reply::Leased(Leased::Counted { degraded, .. }) =
            &mut reply
        {
            *degraded = true;
        }
        if call.admits() {
            self.degraded.fetch_add(1, Relaxed);
        }
        reply
    }
}

/// The first item that has rules and a say in the call. With none the call is `unlimited`, which no failure refuses.
fn counted_item(items: &[Item]) -> Option<usize> {
    (0..items.len()).find(|&index| !items[index].rules.is_empty() && !Item::is_aside(items, index))
}
