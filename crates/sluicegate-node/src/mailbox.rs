//! How a remote store's answers reach JavaScript.
//!
//! An export named `..._later` starts a call and returns its ticket. The library's threads post the
//! answers here, and only the first of them rings the bell, so one wake-up collects many.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use napi::bindgen_prelude::{External, ToNapiValue, Unknown, panic_to_error};
use napi::{Env, JsError};
use napi_derive::napi;
use sluicegate::{Decision, host};

use crate::bell::Bell;
use crate::error::Result;
use crate::slots::{Numbers, Slots};

/// Tickets are used again, so that JavaScript can keep its promises in an array. A `Map` that changes
/// this often keeps its old tables, and all that they held, from the young collector.
pub type Ticket = u32;

/// A ticket, the kind of its answer, and a decision's slots, as `bindings/node/src/mailbox.js` reads them.
const ROW: usize = 2 + Slots::COUNT;
const DECISION: f64 = 0.0;
const VALUE: f64 = 1.0;
const ERROR: f64 = 2.0;

/// Only the JavaScript thread can make a value.
type Conversion = dyn FnOnce(&Env) -> napi::Result<Unknown<'_>> + Send;

pub enum Answer {
    Decision(Decision),
    Value(Box<Conversion>),
}

impl Answer {
    pub fn value(value: impl ToNapiValue + Send + 'static) -> Self {
        Self::Value(Box::new(|env| value.into_unknown(env)))
    }
}

/// The JavaScript thread's end.
pub struct Mailbox {
    inbox: Arc<Mutex<Inbox>>,
    tickets: RefCell<Tickets>,
    /// The calls that have been started and not collected. They keep the event loop alive.
    pending: Cell<usize>,
}

#[derive(Default)]
struct Tickets {
    issued: Ticket,
    free: Vec<Ticket>,
    /// Those of the last collection, whose rows JavaScript may still be reading.
    spent: Vec<Ticket>,
}

impl Tickets {
    fn issue(&mut self) -> Ticket {
        self.free.pop().unwrap_or_else(|| {
            self.issued += 1;
            self.issued - 1
        })
    }

    fn collect(&mut self, tickets: impl Iterator<Item = Ticket>) {
        self.free.append(&mut self.spent);
        self.spent.extend(tickets);
    }
}

struct Inbox {
    /// The bell has been rung if and only if there are any.
    answers: VecDeque<(Ticket, Result<Answer>)>,
    /// `None` once the JavaScript thread has ended.
    bell: Option<Bell>,
}

impl Mailbox {
    /// Even an answer that is ready at once goes through the event loop, so that a caller who loops
    /// while the breaker is open lets timers and sockets run.
    pub fn start(
        &self,
        env: &Env,
        call: impl Future<Output = Result<Answer>> + Send + 'static,
    ) -> Result<Ticket> {
        self.set_pending(env, self.pending.get() + 1)?;
        let (inbox, ticket) = (self.inbox.clone(), self.tickets.borrow_mut().issue());
        if let Some(outcome) = host::start(call, move |outcome| post(&inbox, ticket, outcome)) {
            post(&self.inbox, ticket, outcome);
        }
        Ok(ticket)
    }

    fn set_pending(&self, env: &Env, pending: usize) -> napi::Result<()> {
        if (self.pending.replace(pending) == 0) != (pending == 0)
            && let Some(bell) = &lock(&self.inbox).bell
        {
            bell.hold_loop(env, pending > 0)?;
        }
        Ok(())
    }

    fn take(&self, most: usize) -> Vec<(Ticket, Result<Answer>)> {
        let Inbox { answers, bell } = &mut *lock(&self.inbox);
        let taken = answers.drain(..answers.len().min(most)).collect();
        if let Some(bell) = bell.as_mut().filter(|_| !answers.is_empty()) {
            bell.ring();
        }
        taken
    }
}

/// `listener` is called when there are answers, and must then call `collect` once.
#[napi(catch_unwind)]
pub fn open_mailbox(env: &Env, listener: Unknown) -> Result<External<Mailbox>> {
    let inbox =
        Arc::new(Mutex::new(Inbox { answers: VecDeque::new(), bell: Some(Bell::new(env, listener)?) }));
    // Hooks run last to first, so this one runs before those with which Node frees the bell's functions.
    env.add_env_cleanup_hook(inbox.clone(), |inbox| lock(&inbox).bell = None)?;
    Ok(External::new(Mailbox { inbox, tickets: RefCell::default(), pending: Cell::new(0) }))
}

/// Writes a row for each answer that fits, and rings again for the rest. Returns how many, and in the
/// rows' order the answers that aren't decisions.
#[napi(catch_unwind)]
pub fn collect<'env>(
    env: &'env Env,
    mailbox: &External<Mailbox>,
    rows: Numbers,
) -> Result<(u32, Vec<Unknown<'env>>)> {
    let answers = mailbox.take(rows.len() / ROW);
    let (count, mut others) = (answers.len(), Vec::new());
    mailbox.set_pending(env, mailbox.pending.get() - count)?;
    mailbox.tickets.borrow_mut().collect(answers.iter().map(|answer| answer.0));
    for ((ticket, answer), row) in answers.into_iter().zip(rows.chunks_exact_mut(ROW)) {
        row[0] = ticket.into();
        row[1] = match answer {
            Ok(Answer::Decision(decision)) => {
                Slots::of(&mut row[2..]).put(&decision);
                DECISION
            }
            Ok(Answer::Value(convert)) => {
                others.push(convert(env)?);
                VALUE
            }
            Err(thrown) => {
                others.push(JsError::from(thrown).into_unknown(*env));
                ERROR
            }
        };
    }
    Ok((count as u32, others))
}

fn post(inbox: &Mutex<Inbox>, ticket: Ticket, outcome: std::thread::Result<Result<Answer>>) {
    let answer = outcome.unwrap_or_else(|panic| Err(panic_to_error(panic).into()));
    if let Inbox { answers, bell: Some(bell) } = &mut *lock(inbox) {
        answers.push_back((ticket, answer));
        if answers.len() == 1 {
            bell.ring();
        }
    }
}

fn lock(inbox: &Mutex<Inbox>) -> MutexGuard<'_, Inbox> {
    inbox.lock().unwrap_or_else(PoisonError::into_inner)
}
