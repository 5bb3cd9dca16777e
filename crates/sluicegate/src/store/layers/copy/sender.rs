//! The thread that sends backlogs which no call has sent.
//!
//! Any process that uses the store may send them, so none is lost with the process that made it. They take turns through
//! the store's [`Status`].

use std::sync::Weak;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use sluicegate_core::bounds::SECOND;

use super::LocalCopy;
use super::cache::Locked;
use super::status::Status;
use crate::model::OnError;
use crate::model::identity::Id;
use crate::os;
use crate::os::process::SingleThread;
use crate::runtime::clock::Clock;
use crate::runtime::task::{Via, block_on};
use crate::store::backend::{Context, Failure, Findings, TableFailure};
use crate::store::local::table::cache::PINNED;

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A pause is this many times as long as the round before it, so that a long outage takes little CPU.
const PAUSE_RATIO: u32 = 3;
/// How often a process that is making calls looks for backlogs that other processes have left.
const LOOK_EVERY_MILLIS: u64 = 250;
/// How long the others wait for a sender that has been killed or stopped.
const CLAIM: u64 = SECOND;
/// How many records are sent at once. A round ends early if all of them fail.
const BATCH: usize = 128;
/// A process that is about to end begins no batch after sending for this long. The next process goes on.
const LAST_ROUND: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Sender {
    thread: SingleThread,
    next_look: AtomicU64,
}

enum Turn {
    Finished,
    Elsewhere,
    /// With the number of announcements so far.
    Ours(u64),
}

impl LocalCopy {
    /// Follows the saving of an entry that has something to send `until` that time.
    pub(super) fn announce_backlog(&self, until: u64) {
        let _ = self.cache.with_status(|mut locked| {
            self.flag_backlog(Some(until));
            let new = Status { announcements: Clock::Wall.now(), ..Status::default() };
            let old = Status::load(&locked)?.unwrap_or(new);
            Status { announcements: old.announcements.wrapping_add(1), expiry: old.expiry.max(until), ..old }
                .save(&mut locked)
        });
        self.start_sender();
    }

    pub(super) fn look_for_backlogs(&self) {
        let now = os::coarse_millis();
        if now >= self.sender.next_look.load(Relaxed) {
            self.sender.next_look.store(now + LOOK_EVERY_MILLIS, Relaxed);
            if self.is_announced() {
                self.start_sender();
            }
        }
    }

    /// Sends on this thread, for a process that will end before the sender's first round.
    pub(in crate::store) fn send_before_exit(&self) {
        if self.store.is_well()
            && self.cache.has_live_status()
            && let Ok(Turn::Ours(announcements)) = self.take_turn()
        {
            let is_complete = self.send_round(&mut 0, LAST_ROUND);
            self.set_claim(0, is_complete.then_some(announcements));
        }
    }

    /// Whether any record may have a backlog. This takes no lock.
    pub(super) fn may_have_backlog(&self) -> bool {
        self.store.may_have_backlog() && self.cache.hints_at_backlog()
    }

    /// Whether a record whose entry can't be read may have a backlog.
    pub(super) fn may_hide_backlog(&self) -> bool {
        self.store.may_have_backlog() && self.cache.has_live_status()
    }

    /// Called with the status locked, so that the flags agree with it.
    fn flag_backlog(&self, until: Option<u64>) {
        self.cache.set_hint(until);
        self.store.flag_backlog(until.is_some());
    }

    /// If nothing is, this also takes down the flags.
    fn is_announced(&self) -> bool {
        let look = |locked: Locked| {
            let until = Status::load(&locked)?.map(|status| status.expiry);
            self.flag_backlog(until);
            Ok(until.is_some())
        };
        self.cache.with_status(look).unwrap_or(false)
    }

    /// With no thread, a backlog still goes before the next call on its key.
    fn start_sender(&self) {
        self.sender.thread.ensure("sluicegate-sync", || {
            let this = self.this.clone();
            move || keep_sending(&this)
        });
    }

    fn take_turn(&self) -> Result<Turn, TableFailure> {
        self.cache.with_status(|mut locked| {
            let (status, now) = (Status::load(&locked)?, Clock::Wall.now());
            self.flag_backlog(status.map(|status| status.expiry));
            match status {
                None => Ok(Turn::Finished),
                Some(status) if (now..=now + CLAIM).contains(&status.claimed_until) => Ok(Turn::Elsewhere),
                Some(status) => {
                    Status { claimed_until: now + CLAIM, ..status }.save(&mut locked)?;
                    Ok(Turn::Ours(status.announcements))
                }
            }
        })
    }

    /// Extends or gives up the claim. If all of the first `sent` announcements have been dealt with, and there are no
    /// more, nothing is left to claim.
    fn set_claim(&self, claimed_until: u64, sent: Option<u64>) {
        let _ = self.cache.with_status(|mut locked| match Status::load(&locked)? {
            Some(status) if Some(status.announcements) != sent => {
                Status { claimed_until, ..status }.save(&mut locked)
            }
            _ => {
                self.flag_backlog(None);
                locked.values.remove(0)
            }
        });
    }

    /// Goes once round the cache from the batch `cursor`, which it moves. It stops at the first batch that ends after
    /// `time_limit`. True if every backlog was sent.
    fn send_round(&self, cursor: &mut usize, time_limit: Duration) -> bool {
        let (first, start, mut keys, mut is_complete) = (*cursor, Instant::now(), Vec::new(), true);
        loop {
            let (found, next) = self.cache.ids(PINNED, *cursor).unwrap_or_else(|_| {
                is_complete = false;
                (Vec::new(), Some(*cursor + 1).filter(|&next| next < usize::from(u16::MAX)))
            });
            keys.extend(found);
            // A file that was replaced meanwhile may have fewer batches.
            let is_last = next.unwrap_or(0) == first || next.is_none() && *cursor < first;
            *cursor = next.unwrap_or(0);
            while keys.len() >= if is_last { 1 } else { BATCH } {
                let batch = keys.split_off(keys.len().saturating_sub(BATCH));
                let results = block_on(join_all(batch.iter().map(|id| self.send_one(id.borrow()))));
                if results.iter().all(Result::is_err) || start.elapsed() > time_limit {
                    return false;
                }
                is_complete &= results.iter().all(Result::is_ok);
                self.set_claim(Clock::Wall.now() + CLAIM, None);
            }
            if is_last {
                return is_complete;
            }
        }
    }

    async fn send_one(&self, id: Id<'_>) -> Result<(), Failure> {
        let mut findings = Findings::default();
        let mut context = Context::new(Via::Waker, OnError::Raise, &mut findings);
        if id.name.is_of_leases() {
            self.send_leases(id, &mut context).await
        } else {
            self.send_backlog(id, 0, &mut context).await
        }
    }
}

/// The thread pauses before its first round. So a process that exits within `SHORTEST_PAUSE` sends only the backlogs of the
/// keys that it calls on, unless it uses [`LocalCopy::send_before_exit`].
fn keep_sending(copy: &Weak<LocalCopy>) {
    let (mut cursor, mut pause) = (0, SHORTEST_PAUSE);
    loop {
        std::thread::sleep(pause);
        let (Some(copy), start) = (copy.upgrade(), Instant::now()) else { return };
        match copy.take_turn() {
            // Only a call may bring a deleted store back.
            Ok(Turn::Ours(_)) if copy.store.is_deleted() => copy.set_claim(0, None),
            // Searching a large copy takes far longer than a call takes to fail.
            Ok(Turn::Ours(_)) if copy.store.is_down() => copy.set_claim(0, None),
            Ok(Turn::Ours(announcements)) => {
                let is_complete = copy.send_round(&mut cursor, Duration::MAX);
                copy.set_claim(0, is_complete.then_some(announcements));
            }
            Ok(Turn::Elsewhere) | Err(TableFailure::LockHeld(_)) => {}
            Ok(Turn::Finished) | Err(_) => {
                copy.sender.thread.note_end();
                // An announcement that came just before that has started no thread.
                if copy.is_announced() {
                    copy.start_sender();
                }
                return;
            }
        }
        pause = (start.elapsed() * PAUSE_RATIO).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
    }
}
