//! The process's queues, and a waiter's place in one.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::arrival::Signal;
use super::need::{QueueKey, RecordKey};
use super::queue::{Member, Queue, Wakes};
use super::watchdog;
use crate::model::identity::Id;
use crate::os::process::PerProcess;
use crate::os::sync::Mutex;
use crate::runtime::task;
use crate::store::Store;

#[derive(Default)]
struct Queues {
    by_key: Mutex<HashMap<QueueKey, Queue>>,
    /// Whether the watchdog is running, which it does while any queue is contended. Changed only under the lock.
    is_watched: AtomicBool,
}

fn queues() -> &'static Queues {
    static QUEUES: PerProcess<Queues> = PerProcess::new();
    QUEUES.get_or_init(Queues::default)
}

impl Queues {
    fn with<R>(&self, work: impl FnOnce(&mut HashMap<QueueKey, Queue>, &mut Wakes) -> R) -> R {
        let mut wakes = Wakes::new();
        let result = work(&mut self.by_key.lock(), &mut wakes);
        wakes.into_iter().for_each(Signal::set);
        result
    }

    async fn watch(&self) {
        let mut is_needed = true;
        while is_needed {
            task::sleep(watchdog::INTERVAL).await;
            self.with(|queues, wakes| {
                let contended = queues.values_mut().filter(|queue| queue.is_contended);
                is_needed = contended.map(|queue| watchdog::check(queue, wakes)).count() > 0;
                self.is_watched.store(is_needed, Relaxed);
                // A burst of keys shouldn't keep its memory, or slow every later round.
                queues.shrink_to(2 * queues.len());
            });
        }
    }
}

/// Dropping it leaves the queue. In a forked child the queue is always empty.
pub(super) struct Place {
    queues: &'static Queues,
    key: QueueKey,
    pub(super) member: Member,
    /// See [`Queue::insert`].
    pub(super) mark: u128,
}

impl Place {
    pub(super) fn join(key: QueueKey, member: Member) -> Self {
        let queues = queues();
        let mark = queues.with(|queues, _| {
            let queue = queues.entry(key.clone()).or_default();
            queue.places += 1;
            queue.insert(&member)
        });
        Self { queues, key, member, mark }
    }

    /// Whether a waiter would have to stand behind others in a queue that it isn't in.
    pub(super) fn would_wait(key: &QueueKey, member: &Member) -> bool {
        queues().with(|queues, _| queues.get(key).is_some_and(|queue| !queue.may_ask(member.order)))
    }

    /// Comes back into the queue first, if the watchdog has taken the waiter out.
    pub(super) fn attend<R>(&self, work: impl FnOnce(&mut Queue, &mut Wakes) -> R) -> R {
        self.with(|queue, wakes| {
            watchdog::readmit(queue, &self.member);
            work(queue, wakes)
        })
    }

    pub(super) fn with<R>(&self, work: impl FnOnce(&mut Queue, &mut Wakes) -> R) -> R {
        if !self.is_of_this_process() {
            return work(&mut Queue::default(), &mut Wakes::new());
        }
        let (result, needs_watchdog) = self.queues.with(|queues, wakes| {
            let queue = queues.get_mut(&self.key).expect("a queue lasts as long as its places");
            (
                work(queue, wakes),
                queue.is_contended && queue.len() > 1 && !self.queues.is_watched.swap(true, Relaxed),
            )
        });
        if needs_watchdog && task::start_timer().is_ok() {
            drop(task::start(self.queues.watch(), drop));
        }
        result
    }

    fn is_of_this_process(&self) -> bool {
        std::ptr::eq(self.queues, queues())
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        if self.is_of_this_process() {
            // Dropping a queue gives up its ticket, so that is done outside the lock.
            drop(self.queues.with(|queues, wakes| {
                let queue = queues.get_mut(&self.key)?;
                queue.remove(self.member.order, wakes);
                queue.places -= 1;
                (queue.places == 0).then(|| queues.remove(&self.key))
            }));
        }
    }
}

pub(super) fn queue_count() -> usize {
    queues().with(|queues, _| queues.len())
}

/// Has the first waiter for a record ask again at once, because this process has made room there.
pub(crate) fn wake_first(store: &Store, id: Id) {
    if HAS_HAD_TO_WAIT.load(Relaxed) {
        let key = QueueKey::Record(RecordKey::new(store, id));
        queues().with(|queues, wakes| {
            let first = queues.get(&key).and_then(Queue::first);
            wakes.extend(first.map(|first| first.signal.clone()));
        });
    }
}

/// Until it is set, a release has nobody to wake, and takes no lock.
pub(super) static HAS_HAD_TO_WAIT: AtomicBool = AtomicBool::new(false);
