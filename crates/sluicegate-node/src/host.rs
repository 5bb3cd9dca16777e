//! One JavaScript thread's side of the library: it runs or submits operations, and collects their replies.

use std::cell::Cell;

use napi::bindgen_prelude::{External, ToNapiValue, Unknown, panic_to_error};
use napi::{Env, JsError};
use napi_derive::napi;
use sluicegate::host::{CompletionQueue, Operation, Reply, ResourceTable};

use crate::error::Result;
use crate::reply;
use crate::slots::{Numbers, ReplyKind, Slots};
use crate::waker::LoopWaker;

pub struct Host {
    /// JavaScript keeps the array for as long as it uses the host, and its memory never moves.
    slots: *mut Slots,
    pub resources: ResourceTable,
    completions: CompletionQueue,
    waker: LoopWaker,
    /// The operations that have been submitted and not collected. They keep the event loop alive.
    pending: Cell<usize>,
}

impl Host {
    /// Submits a remote operation if the slots have a ticket for it, and otherwise runs it now. The slots then say what
    /// kind of reply there is.
    pub fn perform<'env>(&self, env: &'env Env, operation: Operation) -> Result<Unknown<'env>> {
        // SAFETY: only this thread uses the slots, and no JavaScript runs before this returns.
        let slots = unsafe { &mut *self.slots };
        let Some(ticket) = slots.ticket().filter(|_| operation.is_remote()) else {
            return Ok(reply::convert(env, operation.run()?, slots)?);
        };
        self.set_pending(env, self.pending.get() + 1)?;
        self.completions.submit(ticket, operation);
        slots.set_kind(ReplyKind::Pending);
        Ok(().into_unknown(env)?)
    }

    fn set_pending(&self, env: &Env, pending: usize) -> napi::Result<()> {
        let has_changed = (self.pending.replace(pending) == 0) != (pending == 0);
        if has_changed { self.waker.keep_loop_alive(env, pending > 0) } else { Ok(()) }
    }
}

/// The host is shut down when Node ends its thread, even if that is a worker which is terminated.
#[napi(catch_unwind)]
pub fn open_host(env: &Env, slots: Numbers) -> Result<External<Host>> {
    let (resources, waker) = (ResourceTable::default(), LoopWaker::default());
    env.add_env_cleanup_hook(resources.clone(), |resources| resources.shutdown())?;
    let wake = waker.clone();
    let completions = CompletionQueue::new(move || wake.wake());
    Ok(External::new(Host { slots: Slots::of(slots), resources, completions, waker, pending: Cell::new(0) }))
}

/// Must come before the first operation on a remote store, and the first pause. `listener` must call `collect` once.
#[napi(catch_unwind)]
pub fn listen(env: &Env, host: &External<Host>, listener: Unknown) -> Result<()> {
    Ok(host.waker.listen(env, listener)?)
}

/// Writes the slots of each reply that fits in `rows`. Returns how many, and the values of those that aren't decisions.
#[napi(catch_unwind)]
pub fn collect<'env>(
    env: &'env Env,
    host: &External<Host>,
    rows: Numbers,
) -> Result<(u32, Vec<Unknown<'env>>)> {
    let completions = host.completions.drain(rows.len() / Slots::COUNT);
    let (count, mut values) = (completions.len(), Vec::new());
    host.set_pending(env, host.pending.get() - count)?;
    for ((ticket, result), row) in
        completions.into_iter().zip(rows.chunks_exact_mut(Slots::COUNT).map(Slots::of))
    {
        row.set_ticket(ticket);
        match result.map_or_else(|panic| Err(panic_to_error(panic).into()), |result| Ok(result?)) {
            Ok(Reply::Decision(decision)) => {
                row.put(&decision);
                row.set_kind(ReplyKind::Decision);
            }
            Ok(reply) => values.push(reply::convert(env, reply, row)?),
            Result::Err(thrown) => {
                row.set_kind(ReplyKind::Error);
                values.push(JsError::from(thrown).into_unknown(*env));
            }
        }
    }
    Ok((count as u32, values))
}

/// Releases all that the thread holds. `process.exit()` needs this, because it runs no cleanup hook.
#[napi(catch_unwind)]
pub fn shutdown(host: &External<Host>) {
    host.resources.shutdown();
}
