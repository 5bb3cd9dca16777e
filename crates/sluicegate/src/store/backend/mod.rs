//! The one trait that every store implements, and so does every layer that wraps a store.

mod call;
mod failure;
mod findings;

use std::pin::Pin;
use std::task::{self, Poll};

use futures_util::TryFutureExt;
use sluicegate_core::{FastPathRules, Outcome};

pub(crate) use self::call::{
    Call, Cursor, Decided, Edit, Hit, Holding, Item, LeaseCall, Leased, Listed, Reply, Selection, Swap,
};
pub(crate) use self::failure::{Failure, ServerFailure, TableFailure, misconfigured};
pub(crate) use self::findings::{Content, Doubt, Findings, LateReply, Snapshot};
use crate::model::OnError;
use crate::runtime::task::{Via, finish};

pub(crate) trait Backend: Send + Sync {
    fn run<'a>(&'a self, call: Call<'a>, context: Context<'a>) -> Running<'a>;

    /// Whether calls wait for the network. If not, [`run`](Self::run) has finished by the time it returns.
    fn is_remote(&self) -> bool;

    /// Whether each of its servers answered when it was last asked.
    fn is_well(&self) -> bool {
        true
    }

    /// Whether every one of its servers is known to be down. Asking keeps them probed.
    fn is_down(&self) -> bool {
        false
    }

    /// Whether its file has been deleted, so that the next call will make another.
    fn is_deleted(&self) -> bool {
        false
    }

    /// False if no local copy has a backlog for this store, so that a call needn't look for one.
    fn may_have_backlog(&self) -> bool {
        true
    }

    /// Tells every process that uses the store what [`may_have_backlog`](Self::may_have_backlog) is to say, if the
    /// store has a place for that.
    fn flag_backlog(&self, _has_backlog: bool) {}
}

/// A local store's shortest way through a `consume`, past the layers.
pub(crate) trait FastPath {
    /// `None` if the call has to be made in full. Nothing has changed then.
    fn consume(&self, hit: Hit<impl FastPathRules>) -> Option<Outcome>;

    /// A number that changes whenever one of the store's documents does. It is 0 while there has been none.
    fn documents_changed(&self) -> u64;
}

/// What goes with a call through the layers.
pub(crate) struct Context<'a> {
    pub(crate) via: Via,
    pub(crate) on_error: OnError,
    /// Whether the caller has waited out a silent server already, so that any other gets only a moment to answer.
    pub(crate) is_overdue: bool,
    pub(crate) findings: &'a mut Findings,
}

impl<'a> Context<'a> {
    pub(crate) fn new(via: Via, on_error: OnError, findings: &'a mut Findings) -> Self {
        Self { via, on_error, is_overdue: false, findings }
    }

    pub(crate) fn reborrow(&mut self) -> Context<'_> {
        Context { findings: self.findings, ..*self }
    }
}

/// The future of a call. A local store's takes no allocation.
pub(crate) enum Running<'a> {
    Finished(Option<Result<Reply, Failure>>),
    Waiting(Pin<Box<dyn Future<Output = Result<Reply, Failure>> + Send + 'a>>),
}

impl<'a> Running<'a> {
    #[inline]
    pub(crate) fn finished(result: Result<Reply, impl Into<Failure>>) -> Self {
        Self::Finished(Some(result.map_err(Into::into)))
    }

    /// For `work` that waits for nothing but `store`.
    #[inline]
    pub(crate) fn on<E: Into<Failure> + 'a>(
        store: &dyn Backend,
        work: impl Future<Output = Result<Reply, E>> + Send + 'a,
    ) -> Self {
        let work = work.err_into();
        if store.is_remote() { Self::Waiting(Box::pin(work)) } else { Self::finished(finish(work)) }
    }
}

impl Future for Running<'_> {
    type Output = Result<Reply, Failure>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Self::Output> {
        match &mut *self {
            Self::Finished(result) => {
                Poll::Ready(result.take().expect("a future is not polled after its end"))
            }
            Self::Waiting(work) => work.as_mut().poll(context),
        }
    }
}
