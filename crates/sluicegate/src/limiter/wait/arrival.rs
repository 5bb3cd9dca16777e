//! Who a waiter is: its order among the others, and how it is woken.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_util::task::AtomicWaker;
use sluicegate_core::bounds::MILLISECOND;

use crate::os;
use crate::runtime::clock::Clock;
use crate::runtime::task::Via;

/// The least goes first: the highest priority, and then the earliest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Order {
    pub(super) priority: Reverse<i32>,
    serial: u64,
}

/// A waiter keeps this for as long as it lives, so it gets its old place back whenever it joins a queue again.
#[derive(Clone)]
pub(crate) struct Arrival {
    pub(super) order: Order,
    /// In Unix milliseconds, which other processes can compare with their own.
    ///
    /// Each machine reads its own clock, so clock skew shifts the order between machines.
    pub(super) time: u64,
    pub(crate) signal: Arc<Signal>,
}

impl Arrival {
    pub(crate) fn now(priority: i32) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let order = Order { priority: Reverse(priority), serial: NEXT.fetch_add(1, Relaxed) };
        Self { order, time: Clock::Wall.now() / MILLISECOND, signal: Arc::default() }
    }
}

/// Tells one waiter that it should take another step. It has no lock, so a forked child may use its parent's.
#[derive(Default)]
pub(crate) struct Signal {
    is_set: AtomicBool,
    waker: AtomicWaker,
    /// If the waiter is first in a queue, it should have been heard from again by this [`os::coarse_millis`].
    expected_by: AtomicU64,
}

impl Signal {
    /// No lock may be held, since this can run the waiter's task.
    pub(crate) fn set(self: Arc<Self>) {
        thread_local! {
            /// The signals that this thread has yet to wake, while it is waking any.
            static PENDING: RefCell<Option<VecDeque<Arc<Signal>>>> = const { RefCell::new(None) };
        }
        struct Waking;
        impl Drop for Waking {
            fn drop(&mut self) {
                PENDING.set(None);
            }
        }
        self.is_set.store(true, SeqCst);
        // A waiter that is woken may go and wake the next, and so on. A loop keeps that from overflowing the stack.
        let is_outermost = PENDING.try_with(|pending| {
            let mut pending = pending.borrow_mut();
            let is_outermost = pending.is_none();
            pending.get_or_insert_default().push_back(self.clone());
            is_outermost
        });
        match is_outermost {
            Ok(true) => {
                let _waking = Waking;
                while let Some(signal) = PENDING.with_borrow_mut(|pending| pending.as_mut()?.pop_front()) {
                    signal.waker.wake();
                }
            }
            Ok(false) => {}
            // The thread is ending.
            Err(_) => self.waker.wake(),
        }
    }

    pub(crate) fn is_set(&self) -> bool {
        self.is_set.load(SeqCst)
    }

    /// Clears it, and says whether it was set.
    pub(crate) fn take(&self) -> bool {
        self.is_set.swap(false, SeqCst)
    }

    /// Sleeps until `time` or `limit`, or until it is set. True if `time` came.
    pub(crate) async fn sleep_until(&self, time: Instant, limit: Option<Instant>, via: Via) -> bool {
        let set = poll_fn(|context| {
            self.waker.register(context.waker());
            if self.is_set() { Poll::Ready(()) } else { Poll::Pending }
        });
        let end = limit.map_or(time, |limit| limit.min(time));
        let has_ended = end <= Instant::now() || via.until(end, set).await.is_none();
        // The waker keeps a task, which keeps this.
        drop(self.waker.take());
        has_ended && end == time
    }

    /// Says how soon the waiter will be heard from. See the [watchdog](super::watchdog).
    pub(crate) fn expect_within(&self, duration: Duration) {
        self.expected_by.store(os::coarse_millis() + duration.as_millis() as u64, Relaxed);
    }

    pub(super) fn expected_by(&self) -> u64 {
        self.expected_by.load(Relaxed)
    }
}
