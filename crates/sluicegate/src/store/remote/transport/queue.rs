//! A server's async requests, and the thread that sends whatever is waiting as one batch.
//!
//! A request has no time-out while it waits its turn. The thread times the server: when that has been silent for a
//! whole time-out, every request in the queue fails with the batch that was waiting for it.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_channel::oneshot;

use super::{Action, Request, Response, SendError, Server};
use crate::os::process;
use crate::os::sync::{Condvar, Mutex};
use crate::store::backend::ServerFailure;

/// The most calls that wait for one server.
pub(crate) const MAX_QUEUED: usize = 1 << 20;
/// A server does nothing else during a batch, and one of this size takes it a few milliseconds.
///
/// Only one batch is sent at a time, so this also bounds the async calls that are in doubt when a server falls silent.
const MAX_BATCH: usize = 256;
/// With nothing to send for this long, the thread ends.
const IDLE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<State>,
    arrived: Condvar,
}

#[derive(Default)]
struct State {
    /// These go first, and are never turned away.
    urgent: VecDeque<Job>,
    jobs: VecDeque<Job>,
    thread: Thread,
}

impl State {
    fn is_empty(&self) -> bool {
        self.urgent.is_empty() && self.jobs.is_empty()
    }

    fn take(&mut self, most: usize) -> Vec<Job> {
        let mut taken: Vec<_> = self.urgent.drain(..self.urgent.len().min(most)).collect();
        taken.extend(self.jobs.drain(..self.jobs.len().min(most - taken.len())));
        taken
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Thread {
    #[default]
    Absent,
    Asleep,
    Busy,
}

struct Job {
    request: Arc<Request>,
    sender: oneshot::Sender<Response>,
    /// When its caller stops waiting, if it does. After that it fails without being sent.
    deadline: Option<Instant>,
}

/// The last batch's responses. If another batch is waiting, they are handed over while the server works on that.
#[derive(Default)]
struct Answered(Vec<(Job, Response)>);

impl Answered {
    fn unsent(jobs: Vec<Job>, failure: &ServerFailure) -> Self {
        Self(jobs.into_iter().map(|job| (job, SendError::Misplaced(failure.clone()).into())).collect())
    }

    fn hand_over(&mut self) {
        for (job, response) in self.0.drain(..) {
            drop(job.request);
            // The caller may have given up.
            let _ = job.sender.send(response);
        }
    }
}

impl Server {
    pub(super) fn enqueue(
        self: &Arc<Self>,
        request: Arc<Request>,
        deadline: Option<Instant>,
    ) -> Result<oneshot::Receiver<Response>, ServerFailure> {
        let ((sender, receiver), is_urgent) = (oneshot::channel(), request.is_urgent());
        let mut state = self.queue.state.lock();
        if state.jobs.len() >= MAX_QUEUED && !is_urgent {
            return Err(ServerFailure::Overloaded(MAX_QUEUED));
        }
        if state.thread == Thread::Absent {
            let server = self.clone();
            process::spawn("sluicegate-send", move || server.keep_sending())
                .map_err(|error| self.describe(&error))?;
        }
        if is_urgent { &mut state.urgent } else { &mut state.jobs }.push_back(Job {
            request,
            sender,
            deadline,
        });
        let was_asleep = std::mem::replace(&mut state.thread, Thread::Busy) == Thread::Asleep;
        drop(state);
        if was_asleep {
            self.queue.arrived.notify_one();
        }
        Ok(receiver)
    }

    fn keep_sending(self: Arc<Self>) {
        let mut answered = Answered::default();
        while let Some(jobs) = self.queue.next_batch(answered.0.is_empty()) {
            // A panic drops the batch's senders, which fails its calls. Later ones still need this thread.
            let _ = catch_unwind(AssertUnwindSafe(|| {
                let next = self.send_batch(jobs, &mut answered);
                std::mem::replace(&mut answered, next).hand_over();
                self.fail_all_if_silent(&mut answered);
            }));
        }
    }

    fn fail_all_if_silent(&self, answered: &mut Answered) {
        let silence = answered.0.iter().find_map(|(_, response)| response.result.as_ref().err()?.silence());
        if let Some(silence) = silence.cloned() {
            let jobs = self.queue.state.lock().take(usize::MAX);
            answered.hand_over();
            Answered::unsent(jobs, &silence).hand_over();
        }
    }

    fn remove_unwanted(&self, jobs: &mut Vec<Job>) {
        jobs.retain(|job| !job.sender.is_canceled());
        for job in jobs.extract_if(.., |job| job.deadline.is_some_and(|it| it <= Instant::now())) {
            Answered::unsent(vec![job], &self.silence()).hand_over();
        }
    }

    fn send_batch(self: &Arc<Self>, mut jobs: Vec<Job>, last: &mut Answered) -> Answered {
        self.remove_unwanted(&mut jobs);
        if jobs.is_empty() {
            return Answered::default();
        }
        let link = match self.breaker.check() {
            Err(cause) if !jobs.iter().any(|job| matches!(job.request.action, Action::Ping)) => Err(cause),
            _ => self.idle_link().map(Ok).unwrap_or_else(|| {
                last.hand_over();
                self.new_link(self.timeout)
            }),
        };
        let link = match link {
            Ok(link) => link,
            Err(failure) => return Answered::unsent(jobs, &failure),
        };
        // Again, because connecting takes time.
        self.remove_unwanted(&mut jobs);
        let requests: Vec<_> = jobs.iter().map(|job| job.request.clone()).collect();
        if !link.overlaps(&requests) {
            last.hand_over();
        }
        let responses = self.exchange(link, &requests, self.timeout, &mut || last.hand_over());
        Answered(jobs.into_iter().zip(responses).collect())
    }
}

impl Queue {
    /// `None` when the thread is to end.
    fn next_batch(&self, may_sleep: bool) -> Option<Vec<Job>> {
        let mut state = self.state.lock();
        if may_sleep && state.is_empty() {
            state.thread = Thread::Asleep;
            // The room that a burst took is given back.
            state.jobs.shrink_to(MAX_BATCH);
            state = self.arrived.wait_timeout_while(state, IDLE, |state| state.is_empty());
        }
        if may_sleep && state.is_empty() {
            *state = State::default();
            return None;
        }
        Some(state.take(MAX_BATCH))
    }
}
