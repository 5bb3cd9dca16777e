//! Waiting, with no runtime.
//!
//! An operation that may wait is written once, as a future that is told how: see [`Via`].

mod detached;
mod timer;

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::Thread;
use std::time::{Duration, Instant};

pub(crate) use detached::{start, to_its_end};
pub(crate) use timer::start_timer;

use self::timer::Sleep;
use crate::os::countdown::Countdown;

/// How an operation waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Via {
    /// It blocks the caller's thread, so its future is ready at once: see [`finish`].
    Thread,
    /// It returns `Pending`, and one of the library's threads wakes it.
    Waker,
}

impl Via {
    pub(crate) async fn sleep_until(self, time: Instant) {
        self.until(time, std::future::pending::<()>()).await;
    }

    /// The future's output, or `None` if this process has waited for it for that long.
    pub(crate) async fn within<F: Future + Unpin>(
        self,
        timeout: Duration,
        mut future: F,
    ) -> Option<F::Output> {
        let mut countdown = Countdown::new(timeout);
        while let Some(slice) = countdown.next_slice() {
            if let Some(output) = self.until(Instant::now() + slice, &mut future).await {
                return Some(output);
            }
        }
        None
    }

    /// The future's output, or `None` if it has none by the deadline.
    pub(crate) async fn until<F: Future + Unpin>(
        self,
        deadline: Instant,
        mut future: F,
    ) -> Option<F::Output> {
        if self == Self::Thread {
            return block_until(deadline, future);
        }
        let mut sleep = Sleep::until(deadline);
        std::future::poll_fn(move |context| match Pin::new(&mut future).poll(context) {
            Poll::Ready(output) => Poll::Ready(Some(output)),
            Poll::Pending => Pin::new(&mut sleep).poll(context).map(|slept| match slept {
                Ok(()) => None,
                // With no thread to wake this one, blocking it is the only way to keep to the time.
                Err(_) => block_until(deadline, &mut future),
            }),
        })
        .await
    }
}

/// Sleeps on the library's own timer, which needs no runtime.
pub(crate) async fn sleep(duration: Duration) {
    Via::Waker.sleep_until(Instant::now() + duration).await;
}

/// Runs an operation that waits [`Via::Thread`].
#[inline]
pub(crate) fn finish<T>(operation: impl Future<Output = T>) -> T {
    match pin!(operation).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => unreachable!("an operation that blocks its thread is never pending"),
    }
}

/// Runs an operation that waits [`Via::Waker`], on a thread that may sleep until it is done.
pub(crate) fn block_on<T>(operation: impl Future<Output = T>) -> T {
    let mut operation = pin!(operation);
    loop {
        if let Some(output) = block_until(Instant::now() + Duration::from_secs(3600), &mut operation) {
            return output;
        }
    }
}

fn block_until<F: Future + Unpin>(deadline: Instant, mut future: F) -> Option<F::Output> {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let waker = Waker::from(Arc::new(Unpark(std::thread::current())));
    loop {
        let left = deadline.checked_duration_since(Instant::now());
        if let Poll::Ready(output) = Pin::new(&mut future).poll(&mut Context::from_waker(&waker)) {
            return Some(output);
        }
        std::thread::park_timeout(left?);
    }
}
