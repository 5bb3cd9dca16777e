//! Order between processes.
//!
//! The first waiter of a queue that has to wait keeps a [ticket](sluicegate_core::lease::ticket) in the store, with its time of
//! arrival. Every waiter gives way to the tickets of those that arrived well before it.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use sluicegate_core::lease::ticket;
use sluicegate_core::lease::{Action, Ask};

use super::need::RecordKey;
use crate::model::OnError;
use crate::model::identity::Id;
use crate::os::process::PerProcess;
use crate::os::sync::Mutex;
use crate::runtime::task::{self, Via};
use crate::store::{Call, Store};

/// How long a process that has died or stalled holds up the others.
const LIFE: Duration = Duration::from_millis(750);
/// A ticket is renewed, and the others are read again, only this often.
const FRESH_FOR: Duration = Duration::from_millis(100);
/// Waiters of different processes that arrived within this many milliseconds go in any order. With strict order, every turn
/// would have to be handed from one process to the next.
const TOLERANCE_MILLIS: u64 = 250;

/// Dropping it gives the ticket up.
pub(super) struct HeldTicket {
    store: Store,
    record: RecordKey,
    renewed_at: Instant,
}

impl HeldTicket {
    /// Whether it is time to take or renew a queue's ticket. The caller must then do so.
    pub(super) fn claim_renewal(held: &mut Option<Self>, store: &Store, record: &RecordKey) -> bool {
        let now = Instant::now();
        match held {
            Some(held) if now < held.renewed_at + FRESH_FOR => return false,
            Some(held) => held.renewed_at = now,
            None => *held = Some(Self { store: store.clone(), record: record.clone(), renewed_at: now }),
        }
        true
    }
}

impl Drop for HeldTicket {
    fn drop(&mut self) {
        let (store, record) = (self.store.clone(), self.record.clone());
        drop(task::start(
            async move { exchange(&store, &record, 0, Duration::ZERO, Via::Waker).await },
            drop,
        ));
    }
}

/// What this process last read of some records' tickets.
struct Sightings {
    hasher: RandomState,
    /// By the record's hash: that hash, the time of the reading, and the earliest arrival.
    recent: Mutex<[Option<(u64, Instant, u64)>; 256]>,
    /// The standard library's hashers are the same in a forked child.
    seed: u64,
}

fn sightings() -> &'static Sightings {
    static SIGHTINGS: PerProcess<Sightings> = PerProcess::new();
    SIGHTINGS.get_or_init(|| Sightings {
        hasher: RandomState::new(),
        recent: Mutex::new([None; 256]),
        seed: getrandom::u64().expect("the system has random numbers"),
    })
}

/// Takes or renews this process's ticket, for a waiter of that `arrival`.
pub(super) async fn renew(store: &Store, record: &RecordKey, arrival: u64, via: Via) {
    exchange(store, record, arrival, LIFE, via).await;
}

/// Whether a waiter of that `arrival` must give way to another process's. It calls `before_call` if it has to ask the store.
pub(super) async fn has_earlier(
    store: &Store,
    record: &RecordKey,
    arrival: u64,
    holds_ticket: bool,
    before_call: impl FnOnce(),
    via: Via,
) -> bool {
    let is_earlier = |other: u64| other != 0 && other + TOLERANCE_MILLIS < arrival;
    let hash = sightings().hasher.hash_one(record);
    let seen = sightings().recent.lock()[usize::from(hash as u8)];
    let seen = seen.filter(|&(other, at, _)| other == hash && at.elapsed() < FRESH_FOR);
    if seen.is_some_and(|(.., earliest)| !is_earlier(earliest)) {
        return false;
    }
    before_call();
    is_earlier(if holds_ticket {
        exchange(store, record, arrival, LIFE, via).await
    } else {
        read(store, record, via).await
    })
}

/// Gives up a ticket that no process has, which changes nothing. This process's own ticket is then among the others.
async fn read(store: &Store, record: &RecordKey, via: Via) -> u64 {
    call(store, record, Ask { id: 0, action: Action::Ticket(0) }, via).await
}

async fn exchange(store: &Store, record: &RecordKey, arrival: u64, life: Duration, via: Via) -> u64 {
    // Each store has its own queues, even if another in this process has the same records.
    let tag = sightings().hasher.hash_one((sightings().seed, record.store)) | 1;
    let ask = Ask { id: ticket::id(arrival, tag), action: Action::Ticket(life.as_micros() as u64) };
    call(store, record, ask, via).await
}

/// Gives the earliest arrival of the other tickets. If there are none, or the store fails, that is 0.
async fn call(store: &Store, record: &RecordKey, ask: Ask, via: Via) -> u64 {
    let id = Id { name: &record.tickets_name(), key: &record.key };
    let reply = store.run(Call::Lease(id, ask.into()), OnError::Raise, via).await;
    let (earliest, hash) =
        (reply.map_or(0, |reply| reply.tally().count), sightings().hasher.hash_one(record));
    sightings().recent.lock()[usize::from(hash as u8)] = Some((hash, Instant::now(), earliest));
    earliest
}
