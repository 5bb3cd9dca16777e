//! A shard's lock: one word, which holds its holder's token.
//!
//! It is held for tens of nanoseconds, so a waiter polls rather than queues, and releasing is one
//! store. A waiter that has slept asks whether the holder has died, and if so takes the lock over.

use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use sluicegate_core::bounds::MILLISECOND;

use super::Host;
use crate::runtime::blocking;
use crate::store::backend::TableFailure;

const MARK: u64 = u64::from_le_bytes(*b"sg-shard");
const SHORTEST_NAP: Duration = Duration::from_micros(20);
const LONGEST_NAP: Duration = Duration::from_micros(500);
/// The most that one nap counts towards the time-out. Any longer, and it was the waiter that was paused.
const LONGEST_ROUND: Duration = Duration::from_millis(20);

#[repr(C)]
pub(crate) struct Latch {
    holder: AtomicU64,
    /// The wall-clock time of the last call.
    time: AtomicU64,
    /// How many words of the journal are in use.
    pub(super) journal_len: AtomicU64,
    mark: AtomicU64,
    /// How many units of room the shard has.
    units: AtomicU32,
    /// Not 0 while a local copy may have a backlog for the table.
    backlog: AtomicU32,
    /// In a cache, for its user.
    pub(super) hints: [AtomicU64; 3],
}

impl Latch {
    /// The words of a new shard's latch.
    pub(crate) const NEW: [u64; 8] = [0, 0, 0, MARK, 1, 0, 0, 0];

    /// The holder's token and the journal's length, from a copy of a latch. Both are 0 if it isn't one.
    pub(crate) fn read(words @ [holder, _, journal_len, ..]: [u64; 8]) -> (u64, usize) {
        if Self::is_in(words) { (holder, journal_len as usize) } else { (0, 0) }
    }

    pub(crate) fn is_in([_, _, _, mark, ..]: [u64; 8]) -> bool {
        mark == MARK
    }

    #[inline(always)]
    pub(crate) fn units(&self) -> u32 {
        self.units.load(Relaxed)
    }

    pub(crate) fn set_units(&self, units: u32) {
        self.units.store(units, SeqCst);
    }

    pub(super) fn journal_len(&self) -> usize {
        self.journal_len.load(SeqCst) as usize
    }

    /// By the wall clock.
    pub(crate) fn last_call(&self) -> u64 {
        self.time.load(SeqCst)
    }

    /// Whether a shared file still has the mark that it was made with.
    pub(crate) fn is_marked(&self) -> bool {
        self.mark.load(Relaxed) == MARK
    }

    #[inline(always)]
    pub(crate) fn flags_backlog(&self) -> bool {
        self.backlog.load(Relaxed) != 0
    }

    pub(crate) fn flag_backlog(&self, has_backlog: bool) {
        if self.flags_backlog() != has_backlog {
            self.backlog.store(has_backlog.into(), SeqCst);
        }
    }

    /// Its holder's token.
    pub(crate) fn holder(&self) -> Option<u64> {
        Some(self.holder.load(SeqCst)).filter(|&token| token != 0)
    }

    #[inline(always)]
    pub(crate) fn acquire(&self, host: &impl Host) -> Result<(), TableFailure> {
        if self.try_acquire(host) { Ok(()) } else { self.contend(host) }
    }

    /// Waits only for as long as a holder that is running would take.
    #[inline(always)]
    pub(crate) fn try_acquire(&self, host: &impl Host) -> bool {
        self.take_from(0, host) || self.spin(host)
    }

    #[inline(always)]
    pub(crate) fn release(&self) {
        self.holder.store(0, Release);
    }

    /// Threads' and processes' readings of the wall clock differ by a microsecond or so. This keeps
    /// them in order, and lets a real step back through.
    #[inline(always)]
    pub(super) fn steady(&self, now: u64) -> u64 {
        let last = self.time.load(Relaxed);
        let now = if last.wrapping_sub(now) < MILLISECOND { last } else { now };
        self.time.store(now, Relaxed);
        now
    }

    /// `SeqCst`, so that the taker sees a change to [`Host::is_intact`], or its maker sees the taker.
    #[inline(always)]
    fn take_from(&self, holder: u64, host: &impl Host) -> bool {
        self.holder.compare_exchange(holder, host.token(), SeqCst, Relaxed).is_ok()
    }

    #[cold]
    fn spin(&self, host: &impl Host) -> bool {
        (0..24).any(|attempt| {
            (0..2 << attempt.min(3)).for_each(|_| std::hint::spin_loop());
            self.holder.load(Relaxed) == 0 && self.take_from(0, host)
        })
    }

    #[cold]
    fn contend(&self, host: &impl Host) -> Result<(), TableFailure> {
        let (mut waited, mut nap) = (Duration::ZERO, SHORTEST_NAP);
        loop {
            let (holder, last_call) = (self.holder.load(Relaxed), self.time.load(Relaxed));
            // Waiting out one stopped holder again and again would hold up the thread that renews every lease.
            let stall =
                host.stalls().iter().zip(host.region().latches()).find(|pair| std::ptr::eq(pair.1, self));
            let is_stalled = holder != 0
                && last_call != 0
                && stall.is_some_and(|(at, _)| at.load(Relaxed) == last_call ^ holder);
            let is_suspect = (is_stalled || !waited.is_zero()) && holder != 0 && holder != host.token();
            if is_suspect && host.is_dead(holder) {
                if self.take_from(holder, host) {
                    return Ok(());
                }
            } else if is_stalled || waited >= host.timeout() {
                stall.inspect(|(at, _)| at.store(last_call ^ holder, Relaxed));
                return Err(TableFailure::LockHeld(host.timeout()));
            }
            let start = Instant::now();
            // The first naps are too short to be worth handing the thread's work to another.
            if nap < LONGEST_NAP {
                std::thread::sleep(nap)
            } else {
                blocking::sleep(nap)
            }
            waited += start.elapsed().min(LONGEST_ROUND);
            nap = LONGEST_NAP.min(nap * 2);
            if self.try_acquire(host) {
                return Ok(());
            }
        }
    }
}
