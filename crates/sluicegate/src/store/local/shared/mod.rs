//! `shared://`: a table in a file that the machine's processes all map.

mod attachment;
#[cfg(test)]
mod crash_tests;
mod descriptor;
mod header;
mod opening;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::time::{Duration, Instant};

use sluicegate_core::bounds::MILLISECOND;
use sluicegate_core::record::Record;
use sluicegate_core::{AtOnce, Outcome, lease};

pub(in crate::store) use self::attachment::Attachment;
pub(in crate::store) use self::opening::{Unopened, patiently};
use super::table::{self, Host};
use crate::clock::Clock;
use crate::identity::Id;
use crate::os::fork::{self, ForkAware, Gated};
use crate::store::backend::{
    Backend, Call, Content, Context, Edit, Failure, FastPath, Hit, Running, Snapshot,
};
use crate::store::url::SharedFile;
use crate::{Error, logbook};

/// How often a process checks that the path still leads to the file that it has mapped.
const CHECK_EVERY: u64 = 250 * MILLISECOND;
/// How many files a call tries, when each is taken away under it.
const ATTEMPTS: usize = 4;

pub(crate) struct Shared {
    /// The last of `attachments`.
    current: AtomicPtr<Attachment>,
    /// By the wall clock; 0 while there is no good file, or this process has no token for it.
    checked_at: AtomicU64,
    clock: Clock,
    /// Every file that has been at the path. A thread may still look at an earlier one, so those
    /// are released but not dropped: each keeps its addresses, and nothing of its file.
    attachments: Gated<Vec<Arc<Attachment>>>,
    /// When this process last left a file.
    left_at: Gated<Instant>,
    file: SharedFile,
    size: u64,
    timeout: Duration,
}

impl Shared {
    pub(in crate::store) fn open(
        file: SharedFile,
        size: u64,
        timeout: Duration,
        clock: Clock,
    ) -> Result<Arc<Self>, Unopened> {
        fork::without_fork(|| {
            let first = Arc::new(Attachment::open(&file, size, timeout)?);
            let current = AtomicPtr::new(Arc::as_ptr(&first).cast_mut());
            let (attachments, left_at) = (Gated::new(vec![first]), Gated::new(Instant::now()));
            let shared = Arc::new(Self {
                current,
                checked_at: 0.into(),
                clock,
                attachments,
                left_at,
                file,
                size,
                timeout,
            });
            fork::watch(&shared);
            Ok(shared)
        })
    }

    /// Makes sure that the file is still good, as opening it afresh would.
    pub(in crate::store) fn reopen(&self) -> Result<(), Unopened> {
        self.try_refresh().map(drop)
    }

    pub(in crate::store) fn path(&self) -> &Path {
        &self.file.path
    }

    /// Whether the file has been deleted or replaced.
    pub(in crate::store) fn is_gone(&self) -> bool {
        !self.current().is_at_its_path()
    }

    pub(in crate::store) fn audit(&self) -> Result<u64, Error> {
        let audited = table::audit(self.refresh()?);
        audited.map_err(|fault| Error::store(format!("{:?} failed its audit: {fault}", self.file.path)))
    }

    /// What a call did in a file that went meanwhile is lost with that file, so it is made again in the next.
    #[inline(always)]
    pub(in crate::store) fn in_table<T>(
        &self,
        mut call: impl FnMut(&Attachment) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        for _ in 0..ATTEMPTS {
            let attachment = self.attached()?;
            let result = call(attachment);
            if attachment.is_intact() {
                return result;
            }
        }
        Err(Failure::Damaged)
    }

    /// The records that a call is about, read without waiting for any lock.
    #[cold]
    fn snapshots(&self, call: Call) -> Vec<Snapshot> {
        let snapshot = |(item, id): (usize, Id)| {
            let (version, now) = (Clock::Wall.now(), self.clock.now());
            let words = table::read_now(self.current(), id)?;
            let content = match call {
                Call::Lease(..) => {
                    Content::Leases(lease::live(Record::new(&words).ok()?, now).ok()?.count() as u64)
                }
                _ => Content::Record(words.into()),
            };
            Some(Snapshot { item, content, now, version })
        };
        match call {
            Call::Decide(_, items) => {
                items.iter().map(|item| item.id).enumerate().filter_map(snapshot).collect()
            }
            Call::Edit(id, _) | Call::Lease(id, _) | Call::Read(id) => Vec::from_iter(snapshot((0, id))),
            Call::List(..) | Call::Measure | Call::Ping => Vec::new(),
        }
    }

    #[inline(always)]
    fn current(&self) -> &Attachment {
        // SAFETY: it points into one of `attachments`, which live as long as `self`.
        unsafe { &*self.current.load(Acquire) }
    }

    #[inline(always)]
    fn attached(&self) -> Result<&Attachment, Failure> {
        let attachment = self.current();
        if self.is_checked(Clock::Wall.now()) && attachment.is_intact() {
            return Ok(attachment);
        }
        self.refresh().map_err(Failure::Unavailable)
    }

    /// A step of the clock, in either direction, only brings the next check forward.
    #[inline(always)]
    fn is_checked(&self, wall_time: u64) -> bool {
        wall_time.abs_diff(self.checked_at.load(Relaxed)) < CHECK_EVERY
    }

    #[cold]
    fn refresh(&self) -> Result<&Attachment, Error> {
        Ok(patiently(self.timeout, || self.try_refresh())?)
    }

    fn try_refresh(&self) -> Result<&Attachment, Unopened> {
        let replaced = self.attachments.with(|attachments| -> Result<bool, Unopened> {
            let replaced = self.is_gone() || !self.current().is_sound();
            if replaced {
                // If there is no good file, every call fails and looks again.
                self.checked_at.store(0, Relaxed);
                let next = Arc::new(self.open_next()?);
                self.current.store(Arc::as_ptr(&next).cast_mut(), Release);
                attachments.push(next);
            }
            attachments.iter().rev().skip(1).for_each(|earlier| _ = earlier.release());
            self.current().ensure_claimed()?;
            self.checked_at.store(Clock::Wall.now(), Relaxed);
            Ok(replaced)
        })?;
        if replaced {
            let path = &self.file.path;
            logbook::warn(format_args!(
                "{path:?} was deleted or replaced, so counting goes on in the new file"
            ));
        }
        Ok(self.current())
    }

    /// The next file may need the last one's room. Calls wait for that during one time-out, and later ones don't.
    fn open_next(&self) -> Result<Attachment, Unopened> {
        if self.current().leave() {
            self.left_at.with(|at| *at = Instant::now());
        }
        let may_wait = !self.current().release() && self.left_at.with(|at| at.elapsed()) < self.timeout;
        Attachment::open(&self.file, self.size, self.timeout)
            .map_err(|why| if may_wait { Unopened::NotYet(why.into()) } else { why })
    }
}

impl FastPath for Shared {
    #[inline(always)]
    fn consume(&self, hit: Hit<impl AtOnce + ?Sized>) -> Option<Outcome> {
        let attachment = self.current();
        if self.checked_at.load(Relaxed) == 0 || !attachment.is_intact() {
            return None;
        }
        let is_checked = |now| self.is_checked(if self.clock.is_manual() { Clock::Wall.now() } else { now });
        table::consume(attachment, &self.clock, hit, is_checked).filter(|_| attachment.is_intact())
    }
}

impl Backend for Shared {
    fn run<'a>(&'a self, call: Call<'a>, context: Context<'a>) -> Running<'a> {
        let result = self.in_table(|attachment| table::run(attachment, &self.clock, call));
        // The local copy needs a record only when it has to stand in for the table, or has sent it a backlog.
        if matches!(
            (&result, call),
            (Err(Failure::Full | Failure::LockHeld(_)), _) | (Ok(_), Call::Edit(_, Edit::Merge(..)))
        ) {
            context.findings.add(self.snapshots(call));
        }
        Running::finished(result)
    }

    fn is_remote(&self) -> bool {
        false
    }

    fn is_deleted(&self) -> bool {
        self.is_gone()
    }

    fn may_have_backlog(&self) -> bool {
        self.current().region().latches()[0].flags_backlog()
    }

    /// Every latch has the flag, so that the fast path finds it in a cache line that it has already.
    fn flag_backlog(&self, has_backlog: bool) {
        let latches = self.current().region().latches();
        // The first is set last and cleared first, so it says whether all are set.
        match has_backlog {
            true if latches[0].flags_backlog() => {}
            true => latches.iter().rev().for_each(|latch| latch.flag_backlog(true)),
            false => latches.iter().for_each(|latch| latch.flag_backlog(false)),
        }
    }
}

/// A child takes its own token at once, because it may be about to give up the right to open the file.
impl ForkAware for Shared {
    fn after_fork(&self, in_child: bool) {
        if in_child {
            self.attachments
                .with(|attachments| attachments.iter().for_each(|each| each.forget_parents_claim()));
            if self.current().ensure_claimed().is_err() {
                // The child's first call tries again, and reports why it can't.
                self.checked_at.store(0, Relaxed);
            }
        }
    }
}
