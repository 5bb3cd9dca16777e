//! `shared://`: a table in a file that the machine's processes all map.

mod attachment;
#[cfg(test)]
mod crash_tests;
pub(crate) mod dead_leases;
mod default_file;
mod descriptor;
mod header;
mod old_table;
mod opening;
mod reboot;
mod setup;
mod upkeep;
mod version_1;

use std::fs::File;
use std::path::Path;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use sluicegate_core::bounds::MILLISECOND;
use sluicegate_core::record::Record;
use sluicegate_core::{FastPathRules, Outcome, lease};

pub(in crate::store) use self::attachment::Attachment;
use self::default_file::DefaultFile;
pub use self::default_file::Urgency;
use self::opening::Unusable;
pub(in crate::store) use self::opening::{Unopened, with_retries};
use self::setup::Setup;
use super::table::{self, Host};
use crate::model::Error;
use crate::model::identity::{Id, Name};
use crate::os::file;
use crate::os::fork::{self, ForkAware, Gated};
use crate::os::process::SingleThread;
use crate::runtime::clock::Clock;
use crate::runtime::log;
use crate::store::backend::{
    Backend, Call, Content, Context, Cursor, Edit, FastPath, Hit, Leased, Reply, Running, Snapshot,
    TableFailure,
};
use crate::store::url::SharedFile;

/// How often a process checks that the path still leads to the file that it has mapped.
const CHECK_EVERY: u64 = 250 * MILLISECOND;
/// How many files a call tries, when each is taken away under it.
const ATTEMPTS: usize = 4;

pub(crate) struct Shared {
    this: Weak<Self>,
    /// The last of `attachments`.
    current: AtomicPtr<Attachment>,
    /// By the wall clock; 0 before a process's first call, and while there is no good file or the process has no token.
    checked_at: AtomicU64,
    clock: Clock,
    /// Every table that has been at the path. A thread may still look at an earlier one, so those
    /// are released but not dropped: each keeps its addresses, and nothing of its file.
    attachments: Gated<Vec<Arc<Attachment>>>,
    /// When this process last left a file.
    left_at: Gated<Instant>,
    file: SharedFile,
    timeout: Duration,
    default_file: Option<DefaultFile>,
    thread: SingleThread,
    /// Lines that are logged once the fork gate has been left: a host's logger may wait for a thread that needs that.
    notices: Gated<Vec<String>>,
}

impl Shared {
    pub(in crate::store) fn open(
        file: SharedFile,
        timeout: Duration,
        clock: Clock,
    ) -> Result<Arc<Self>, Unopened> {
        let default_file = (file.is_default && !file.is_cache).then(DefaultFile::new);
        fork::without_fork(|| {
            let mut notices = Vec::new();
            let setup = Setup { wanted: &file, timeout, default_file: default_file.as_ref(), former: None };
            let first = Arc::new(setup.open(&mut notices)?);
            default_file.iter().for_each(DefaultFile::announce);
            let shared = Arc::new_cyclic(|this| Self {
                this: this.clone(),
                current: AtomicPtr::new(Arc::as_ptr(&first).cast_mut()),
                checked_at: 0.into(),
                clock,
                attachments: Gated::new(vec![first]),
                left_at: Gated::new(Instant::now()),
                file,
                timeout,
                default_file,
                thread: SingleThread::default(),
                notices: Gated::new(notices),
            });
            fork::watch(&shared);
            Ok(shared)
        })
    }

    /// Makes sure that the file is still good, as opening it afresh would.
    pub(in crate::store) fn reopen(&self) -> Result<(), Unopened> {
        self.try_refresh().map(drop)
    }

    pub(crate) fn log_notices(&self) {
        self.notices.with(std::mem::take).iter().for_each(|line| log::warn(format_args!("{line}")));
    }

    /// Whether the default file is missing, but opening it would bring records back.
    pub(crate) fn can_restore(file: &SharedFile) -> bool {
        file.is_default && DefaultFile::new().has_records()
    }

    /// For the default file, where this process saves its long-lived records, or why it can't.
    pub(crate) fn check_saving(&self) -> Option<Result<&Path, String>> {
        let saved = &self.default_file.as_ref()?.saved;
        let checked = saved.check().map_err(|error| saved.complaint(&error));
        Some(checked.map(|()| saved.path().unwrap_or(self.path())))
    }

    /// Whether some process can't save the file's records.
    pub(crate) fn is_saving_failing(&self) -> bool {
        default_file::is_saving_failing(self.current())
    }

    /// The bytes that keys' own records can take, within the cap and what the file system has free.
    pub(crate) fn room_for_keys(&self) -> u64 {
        let table = self.current();
        let most = |file: File| {
            Some(file::status(&file).ok()?.room.saturating_add(file::space_of(&file).ok()?.free))
        };
        table::room_for_keys(table, table.file().and_then(most).unwrap_or(u64::MAX))
    }

    /// See [`table::live_share`].
    pub(crate) fn live_share(&self) -> Result<f64, TableFailure> {
        self.in_table(|table| table::live_share(table, &self.clock))
    }

    /// Removes the records of one name, or of every limiter's, and says how many were in use.
    pub(crate) fn clear(&self, name: Option<&Name>) -> Result<u64, TableFailure> {
        let (mut cursor, mut cleared) = (Some(Cursor::default()), 0);
        while let Some(batch) = cursor {
            let count;
            (count, cursor) = self.in_table(|table| table::clear(table, &self.clock, name, batch))?;
            cleared += count;
        }
        Ok(cleared)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.file.path
    }

    /// Whether the file has been deleted or replaced.
    pub(crate) fn is_gone(&self) -> bool {
        !self.current().is_at_its_path()
    }

    /// Whether nothing is lost by dropping this store, if nobody is using it.
    pub(crate) fn is_spent(&self) -> bool {
        self.default_file.is_none() && self.is_gone()
    }

    pub(crate) fn audit(&self) -> Result<u64, Error> {
        let audited = table::audit(self.refresh()?);
        audited.map_err(|fault| Error::store(format!("{:?} failed its audit: {fault}", self.file.path)))
    }

    /// A call that could not be made in one table, because that was damaged or being replaced, is made in the next.
    #[inline(always)]
    pub(in crate::store) fn in_table<T>(
        &self,
        mut call: impl FnMut(&Attachment) -> Result<T, TableFailure>,
    ) -> Result<T, TableFailure> {
        for _ in 0..ATTEMPTS {
            let attachment = self.attached()?;
            let result = call(attachment);
            self.ensure_upkeep();
            match result {
                _ if attachment.has_faulted() => {}
                Err(_) if !attachment.is_intact() => {}
                Err(TableFailure::Damaged) => attachment.note_damage(),
                result => return result,
            }
        }
        Err(TableFailure::Damaged)
    }

    /// The records that a call is about, read without waiting for any lock.
    #[cold]
    fn snapshots(&self, call: Call) -> Vec<Snapshot> {
        let snapshot = |(item, id): (usize, Id)| {
            let (version, now) = (Clock::Wall.now(), self.clock.now());
            let words = self.current().read_now(id)?;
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
            Call::Document(..) | Call::List(..) | Call::Measure | Call::Ping => Vec::new(),
        }
    }

    #[inline(always)]
    fn current(&self) -> &Attachment {
        // SAFETY: it points into one of `attachments`, which live as long as `self`.
        unsafe { &*self.current.load(Acquire) }
    }

    #[inline(always)]
    fn attached(&self) -> Result<&Attachment, TableFailure> {
        let attachment = self.current();
        if self.is_checked(Clock::Wall.now()) && attachment.is_intact() {
            return Ok(attachment);
        }
        self.refresh().map_err(|why| match why {
            // A named file that was deleted has no records, and a cache's are not missed.
            _ if self.file.is_cache || self.default_file.is_none() && self.is_gone() => {
                TableFailure::Unavailable(why.into())
            }
            Unopened::Failed(error) => TableFailure::Unavailable(error),
            why => TableFailure::BeingReplaced(why.into()),
        })
    }

    /// A step of the clock, in either direction, only brings the next check forward.
    #[inline(always)]
    fn is_checked(&self, wall_time: u64) -> bool {
        wall_time.abs_diff(self.checked_at.load(Relaxed)) < CHECK_EVERY
    }

    #[cold]
    fn refresh(&self) -> Result<&Attachment, Unopened> {
        let attachment = with_retries(self.timeout, || self.try_refresh())?;
        self.checked_at.store(Clock::Wall.now(), Relaxed);
        Ok(attachment)
    }

    fn try_refresh(&self) -> Result<&Attachment, Unopened> {
        let has_notices = self.attachments.with(|attachments| -> Result<bool, Unopened> {
            let is_gone = self.is_gone();
            if !self.current().is_sound() || is_gone && !self.must_stay() {
                // If there is no good file, every call fails and looks again.
                self.checked_at.store(0, Relaxed);
                let next = Arc::new(self.open_next(is_gone)?);
                self.current.store(Arc::as_ptr(&next).cast_mut(), Release);
                attachments.push(next);
            }
            attachments.iter().rev().skip(1).for_each(|earlier| _ = earlier.release(self.may_empty()));
            self.current().ensure_claimed().map_err(|error| Unusable::Io(error).at(self.path()))?;
            Ok(self.notices.with(|notices| !notices.is_empty()))
        })?;
        if has_notices {
            self.log_notices();
        }
        Ok(self.current())
    }

    /// Whether a deleted file's records are of no more use. A command can't tell, since it may be naming another user's
    /// default file by its path.
    fn may_empty(&self) -> bool {
        self.default_file.is_none() && self.file.may_make
    }

    /// Whether counting goes on in a default file that was deleted, because there is no room for its successor.
    fn must_stay(&self) -> bool {
        let has_room =
            || self.current().file().is_none_or(|file| setup::has_room_to_replace(&file, self.file.size));
        self.default_file.is_some() && !self.path().metadata().is_ok_and(|new| new.len() > 0) && !has_room()
    }

    fn open_next(&self, is_gone: bool) -> Result<Attachment, Unopened> {
        let (former, default_file) = (self.current(), self.default_file.as_ref());
        if former.leave() {
            self.left_at.with(|at| *at = Instant::now());
        }
        // The next named file may need the last one's room. Calls wait for that during one time-out, and later ones don't.
        let may_wait = is_gone
            && self.may_empty()
            && !former.release(true)
            && self.left_at.with(|at| at.elapsed()) < self.timeout;
        let (setup, mut notices) = (
            Setup { wanted: &self.file, timeout: self.timeout, default_file, former: Some(former) },
            Vec::new(),
        );
        let next = setup.open(&mut notices).map_err(|why| match why {
            Unopened::NoRoom(error) if may_wait => Unopened::NotYet(error),
            why => why,
        })?;
        let path = self.path();
        if notices.is_empty() {
            notices.push(match (is_gone, default_file) {
                (true, Some(_)) => format!(
                    "{path:?} was deleted or replaced, so its counts were taken to a new file: use `sluicegate clear` to start afresh"
                ),
                (true, None) => format!("{path:?} was deleted or replaced, so counting goes on in the new file"),
                (false, _) => format!("{path:?} was emptied or rebuilt, so counting goes on in its new table"),
            });
        }
        self.notices.with(|all| all.extend(notices));
        Ok(next)
    }
}

impl FastPath for Shared {
    #[inline(always)]
    fn consume(&self, hit: Hit<impl FastPathRules>) -> Option<Outcome> {
        let attachment = self.current();
        if self.checked_at.load(Relaxed) == 0 || !attachment.is_intact() {
            return None;
        }
        let is_checked = |now| self.is_checked(if self.clock.is_manual() { Clock::Wall.now() } else { now });
        table::consume(attachment, &self.clock, hit, is_checked).filter(|_| !attachment.has_faulted())
    }

    #[inline(always)]
    fn documents_changed(&self) -> u64 {
        self.current().region().control().documents_changed.load(Relaxed)
    }
}

impl Backend for Shared {
    fn run<'a>(&'a self, call: Call<'a>, mut context: Context<'a>) -> Running<'a> {
        let result = self.in_table(|attachment| {
            let reply = table::run(attachment, &self.clock, call, &mut context)?;
            match (call, &reply) {
                (Call::Lease(id, _), Reply::Leased(Leased::Counted { tally, .. }))
                    if id.name.is_of_leases()
                        && !tally.is_done
                        && tally.count > 0
                        && dead_leases::release(attachment, &self.clock, id, &mut context)? =>
                {
                    table::run(attachment, &self.clock, call, &mut context)
                }
                _ => Ok(reply),
            }
        });
        // The local copy needs a record only when it has to stand in for the table, or has sent it a backlog.
        if matches!(
            (&result, call),
            (Err(TableFailure::Full | TableFailure::LockHeld(_)), _)
                | (Ok(_), Call::Edit(_, Edit::Merge(..)))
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
            // The child's first call takes the long way. That tries again if this fails, and starts the child's own upkeep.
            let _ = self.current().ensure_claimed();
            self.checked_at.store(0, Relaxed);
        }
    }
}
