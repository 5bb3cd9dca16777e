//! Running a future on whichever thread wakes it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

use futures_channel::oneshot;

use crate::os::sync::Mutex;

/// Starts an operation. If it has no need to wait, this returns its output and `done` is never called.
///
/// Otherwise `done` is called once, on one of the library's threads, with no lock held, and perhaps
/// before this returns. It should be quick, because other calls wait for that thread. An `Err` is a panic.
pub(crate) fn start<F, D>(operation: F, done: D) -> Option<thread::Result<F::Output>>
where
    F: Future + Send + 'static,
    D: FnOnce(thread::Result<F::Output>) + Send + 'static,
{
    let task = Arc::new(Task { wakes: 1.into(), work: Mutex::new(Some((Box::pin(operation), done))) });
    task.run().map(|(output, _)| output)
}

/// Runs an operation to its end, even if this future is dropped first. Its output is then dropped too.
pub(crate) async fn to_its_end<T: Send + 'static>(operation: impl Future<Output = T> + Send + 'static) -> T {
    let (sender, receiver) = oneshot::channel();
    let output = match start(operation, |output| drop(sender.send(output))) {
        Some(output) => output,
        None => receiver.await.expect("a started operation always ends"),
    };
    output.unwrap_or_else(|panic| resume_unwind(panic))
}

struct Task<F, D> {
    /// The wakes that no poll has answered yet. Whoever raises it from 0 does the polling.
    wakes: AtomicUsize,
    work: Mutex<Option<(Pin<Box<F>>, D)>>,
}

impl<F, D> Task<F, D>
where
    F: Future + Send + 'static,
    D: FnOnce(thread::Result<F::Output>) + Send + 'static,
{
    /// Polls until the future is ready, or nothing has woken it.
    fn run(self: Arc<Self>) -> Option<(thread::Result<F::Output>, D)> {
        let waker = Waker::from(self.clone());
        loop {
            let answered = self.wakes.load(Acquire);
            let mut work = self.work.lock();
            let (future, _) = work.as_mut()?;
            let poll = || future.as_mut().poll(&mut Context::from_waker(&waker));
            let output = match catch_unwind(AssertUnwindSafe(poll)) {
                Ok(Poll::Ready(output)) => Ok(output),
                Err(panic) => Err(panic),
                Ok(Poll::Pending) => {
                    drop(work);
                    if self.wakes.fetch_sub(answered, AcqRel) == answered {
                        return None;
                    }
                    continue;
                }
            };
            return work.take().map(|(_, done)| (output, done));
        }
    }
}

impl<F, D> Wake for Task<F, D>
where
    F: Future + Send + 'static,
    D: FnOnce(thread::Result<F::Output>) + Send + 'static,
{
    fn wake(self: Arc<Self>) {
        if self.wakes.fetch_add(1, AcqRel) == 0
            && let Some((output, done)) = self.run()
        {
            done(output);
        }
    }
}
