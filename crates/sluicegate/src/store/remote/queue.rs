//! A server's async requests, and the thread that sends whatever is waiting as one batch.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures_channel::oneshot;

use super::{Action, Request, Response, Server, Setback};
use crate::os::process;
use crate::store::backend::Failure;
use crate::task::lock;

const MOST_WAITING: usize = 65_536;
/// A server does nothing else during a batch, and one of this size takes it a few milliseconds.
const MOST_IN_BATCH: usize = 256;
/// With nothing to send for this long, the thread ends.
const IDLE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<State>,
    arrived: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    thread: Thread,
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
    deadline: Instant,
    sender: oneshot::Sender<Response>,
}

/// The last batch's responses. If another batch is waiting, they are handed over while the server works on that.
#[derive(Default)]
struct Answered(Vec<(Job, Response)>);

impl Answered {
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
        deadline: Instant,
    ) -> Result<oneshot::Receiver<Response>, Failure> {
        let (sender, receiver) = oneshot::channel();
        let mut state = lock(&self.queue.state);
        if state.jobs.len() >= MOST_WAITING {
            return Err(Failure::server(
                self.address(),
                format_args!("has {MOST_WAITING} calls waiting already"),
            ));
        }
        if state.thread == Thread::Absent {
            let server = self.clone();
            process::spawn("sluicegate-send", move || server.keep_sending())
                .map_err(|error| Failure::io(self.address(), &error, self.timeout))?;
        }
        state.jobs.push_back(Job { request, deadline, sender });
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
            }));
        }
    }

    fn send_batch(self: &Arc<Self>, mut jobs: Vec<Job>, last: &mut Answered) -> Answered {
        let is_wanted = |job: &Job, now| now < job.deadline && !job.sender.is_canceled();
        let start = Instant::now();
        if !jobs.iter().any(|job| is_wanted(job, start)) {
            return Answered::default();
        }
        // Each call times out by itself. The batch gets the whole time, to judge the server fairly.
        let link = match self.breaker.check() {
            Err(cause) if !jobs.iter().any(|job| matches!(job.request.action, Action::Ping)) => {
                Err(Setback::Misplaced(cause))
            }
            _ => self.idle_link().map(Ok).unwrap_or_else(|| {
                last.hand_over();
                self.new_link(Instant::now() + self.timeout)
            }),
        };
        let responses = link.and_then(|link| {
            if !link.overlaps(&requests_of(&jobs)) {
                last.hand_over();
            }
            // Only now, because connecting and handing over take time.
            let now = Instant::now();
            jobs.retain(|job| is_wanted(job, now));
            if jobs.is_empty() {
                self.keep(link);
                return Ok(Vec::new());
            }
            self.exchange(link, &requests_of(&jobs), now, now + self.timeout, &mut || last.hand_over())
        });
        let responses =
            responses.unwrap_or_else(|setback| jobs.iter().map(|_| Err(setback.clone())).collect());
        Answered(jobs.into_iter().zip(responses).collect())
    }
}

fn requests_of(jobs: &[Job]) -> Vec<&Request> {
    jobs.iter().map(|job| &*job.request).collect()
}

impl Queue {
    /// `None` when the thread is to end.
    fn next_batch(&self, may_sleep: bool) -> Option<Vec<Job>> {
        let mut state = lock(&self.state);
        if may_sleep && state.jobs.is_empty() {
            state.thread = Thread::Asleep;
            let waited = self.arrived.wait_timeout_while(state, IDLE, |state| state.jobs.is_empty());
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        if may_sleep && state.jobs.is_empty() {
            *state = State::default();
            return None;
        }
        let count = state.jobs.len().min(MOST_IN_BATCH);
        Some(state.jobs.drain(..count).collect())
    }
}
