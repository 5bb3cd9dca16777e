//! Where the copy's entries are kept: in one file that all of this user's processes share, for all of their stores.
//!
//! Under a manual clock, and if that file can't be used, they are in the process's memory.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use arrayvec::ArrayVec;
use sluicegate_core::bounds::MAX_ITEMS;
use sluicegate_core::record::{stamp, time_of};

use super::priority;
use crate::model::Error;
use crate::model::identity::{Companion, Id, MAX_ID, Name, OwnedId};
use crate::os::fork::{self, Gated};
use crate::os::{defaults, file};
use crate::runtime::clock::Clock;
use crate::runtime::log;
use crate::store::backend::TableFailure;
use crate::store::local::memory::MemoryTable;
use crate::store::local::shared::{Attachment, Shared, with_retries};
use crate::store::local::table::cache::{self, Values};
use crate::store::local::table::{Host, MIN_SIZE};
use crate::store::url::SharedFile;

/// The file takes memory as it fills, up to this much and up to a share of its file system.
const MAX_FILE_SIZE: u64 = 256 << 20;
const FILE_SYSTEM_SHARE: u64 = 4;
const MEMORY_SIZE: u64 = 64 << 20;
/// The longest wait for a lock in the file. A process that is only short of CPU lets go sooner, and a stopped one is
/// waited for once.
const LOCK_TIMEOUT: Duration = Duration::from_millis(250);
/// The longest wait for another process to make the file, which takes it about a millisecond.
const OPEN_TIMEOUT: Duration = Duration::from_millis(250);

/// In a hint, in place of one store's tag.
const SEVERAL_STORES: u8 = 0;

/// The length of a limiter's name, the name, and the key. A stock's has a zero before that.
type Key = ArrayVec<u8, { 2 + MAX_ID }>;

pub(super) struct Cache {
    /// Keeps this store's entries apart from other stores'.
    name: Name,
    clock: Clock,
    /// Opened at the first call, which may be made by another user than the one who opened the store.
    file: OnceLock<Option<Arc<Shared>>>,
    /// Once there is one, it is used in place of the file.
    memory: OnceLock<Result<Arc<MemoryTable>, Error>>,
    has_warned: AtomicBool,
}

enum Table<'a> {
    File(&'a Attachment),
    Memory(&'a MemoryTable),
}

/// Runs `$body` with `$table` naming the table that the entries are in, whichever kind that is.
macro_rules! in_table {
    ($cache:expr, $table:ident => $body:expr) => {
        $cache.in_table(|table| match table {
            Table::File($table) => $body,
            Table::Memory($table) => $body,
        })
    };
}

/// Some entries, which are locked.
pub(super) struct Locked<'a> {
    pub(super) values: &'a mut dyn Values,
    /// Stands for this cache and URL in a store's receipts. A forked child's copy of a cache in memory has another.
    pub(super) owner: u64,
    /// By this machine's clock.
    pub(super) now: u64,
}

impl Cache {
    pub(super) fn new(identity: u64, clock: &Clock) -> Self {
        Self {
            name: Name::of_store(identity),
            clock: clock.clone(),
            file: OnceLock::new(),
            memory: OnceLock::new(),
            has_warned: false.into(),
        }
    }

    /// Locks one record's entry.
    pub(super) fn with<T>(
        &self,
        id: Id,
        work: impl FnMut(Locked) -> Result<T, TableFailure>,
    ) -> Result<T, TableFailure> {
        self.with_keys(&[self.id(&key_of(id))], work)
    }

    /// Locks the entry with what has been prefetched for a record.
    pub(super) fn with_stock<T>(
        &self,
        id: Id,
        work: impl FnMut(Locked) -> Result<T, TableFailure>,
    ) -> Result<T, TableFailure> {
        let mut key = key_of(id);
        key.insert(0, 0);
        self.with_keys(&[self.id(&key)], work)
    }

    /// Locks the entries of 1 to 16 different records.
    pub(super) fn with_all<'a, T>(
        &self,
        ids: impl Iterator<Item = Id<'a>>,
        work: impl FnMut(Locked) -> Result<T, TableFailure>,
    ) -> Result<T, TableFailure> {
        let keys: Vec<Key> = ids.map(key_of).collect();
        self.with_keys(&keys.iter().map(|key| self.id(key)).collect::<ArrayVec<_, MAX_ITEMS>>(), work)
    }

    /// Locks the one entry that is about the store as a whole.
    pub(super) fn with_status<T>(
        &self,
        work: impl FnMut(Locked) -> Result<T, TableFailure>,
    ) -> Result<T, TableFailure> {
        self.with_keys(&[self.id(&[])], work)
    }

    /// One batch of the records that have at least that priority, and the next batch. The first is 0.
    pub(super) fn ids(
        &self,
        priority: u8,
        batch: usize,
    ) -> Result<(Vec<OwnedId>, Option<usize>), TableFailure> {
        let (keys, next) = in_table!(self, table => cache::keys(table, &self.name, priority, batch))?;
        let split = |key: &Vec<u8>| {
            let (&length, rest) = key.split_first()?;
            let (name, key) = rest.split_at_checked(length.into())?;
            Some(OwnedId::new(Id { name: &Name::stored(name)?, key })).filter(|_| rest.len() <= MAX_ID)
        };
        Ok((keys.iter().filter_map(split).collect(), next))
    }

    /// False if none of this store's entries has a backlog. This takes no lock, so that a call can usually go without
    /// looking at its own entry first.
    pub(super) fn hints_at_backlog(&self) -> bool {
        self.with_hint(|hint| hint.load(SeqCst)).is_ok_and(|hint| {
            hint != 0
                && [self.tag(), SEVERAL_STORES].contains(&(hint as u8))
                && time_of(hint) > self.clock.now()
        })
    }

    /// Says until when this store has a backlog, or with `None` that it has none.
    ///
    /// A hint is a stamp of a store's tag and that time. While several stores need one hint, it can only run out.
    pub(super) fn set_hint(&self, until: Option<u64>) {
        let (own, now) = (self.tag(), self.clock.now());
        let next = |hint: u64| match (until, hint as u8 == own || time_of(hint) <= now) {
            (None, is_ours) => Some(0).filter(|_| is_ours && hint != 0),
            (Some(until), is_ours) => {
                Some(stamp(if is_ours { own } else { SEVERAL_STORES }, time_of(hint).max(until)))
                    .filter(|&it| it != hint)
            }
        };
        let _ = self.with_hint(|hint| hint.fetch_update(SeqCst, SeqCst, next));
    }

    fn tag(&self) -> u8 {
        ((self.name.digest >> 56) as u8).max(SEVERAL_STORES + 1)
    }

    fn with_hint<T>(&self, work: impl Fn(&AtomicU64) -> T) -> Result<T, TableFailure> {
        in_table!(self, table => Ok(work(cache::hint(table, &self.name))))
    }

    fn id<'a>(&'a self, key: &'a [u8]) -> Id<'a> {
        Id { name: &self.name, key }
    }

    fn with_keys<T>(
        &self,
        ids: &[Id],
        mut work: impl FnMut(Locked) -> Result<T, TableFailure>,
    ) -> Result<T, TableFailure> {
        let now = self.clock.now();
        let reassess = |key: &[u8], entry: &[u64], written| match is_of_a_record(key) {
            true => priority::of_record(entry, written, now),
            false => written,
        };
        in_table!(self, table => {
            // A receipt's numbers are below 2^53.
            let owner = (table.id() ^ self.name.digest) >> 11;
            cache::with_values(table, ids, now, &reassess, |values| work(Locked { values, owner, now }))
        })
    }

    fn in_table<T>(&self, mut work: impl FnMut(Table) -> Result<T, TableFailure>) -> Result<T, TableFailure> {
        if self.memory.get().is_none()
            && let Some(file) = self.file.get().unwrap_or_else(|| self.open_file())
        {
            match file.in_table(|table| work(Table::File(table))) {
                Err(TableFailure::Unavailable(error)) => self.warn_of(&error),
                result => return result,
            }
        }
        let memory =
            self.memory.get().unwrap_or_else(|| set_once(&self.memory, MemoryTable::cache(MEMORY_SIZE)));
        work(Table::Memory(memory.as_ref().map_err(|error| TableFailure::Unavailable(error.clone()))?))
    }

    /// A manual clock stays out of the file, where it would expire other programs' entries.
    #[cold]
    fn open_file(&self) -> &Option<Arc<Shared>> {
        let file = (!self.clock.is_manual()).then(shared_file);
        set_once(&self.file, file.and_then(|file| file.inspect_err(|error| self.warn_of(error)).ok()))
    }

    fn warn_of(&self, error: &Error) {
        if !self.has_warned.swap(true, SeqCst) {
            log::warn(format_args!("in an outage, this process will count alone, because {error}"));
        }
    }
}

/// Inside the fork gate, so that no child inherits the cell half set. If another thread came first, its value stays.
fn set_once<T>(cell: &OnceLock<T>, value: T) -> &T {
    fork::without_fork(|| cell.get_or_init(|| value))
}

fn key_of(id: Id) -> Key {
    let mut key = Key::new();
    key.push(id.name.text.len() as u8);
    for part in [id.name.text.as_bytes(), id.key] {
        key.try_extend_from_slice(part).expect("a name and a stored key have a longest length");
    }
    key
}

/// Whether it is the key of a rate limiter's record, and not of leases, a stock, a document or the status.
fn is_of_a_record(key: &[u8]) -> bool {
    matches!(key, [1..=u8::MAX, name @ ..] if Companion::of(name).is_none())
}

/// All of the process's stores share one mapping of the file.
fn shared_file() -> Result<Arc<Shared>, Error> {
    static OPEN: Gated<Option<Arc<Shared>>> = Gated::new(None);
    let path = defaults::local_copy();
    if let Some(file) =
        OPEN.with(|open| open.clone()).filter(|file| file.path() == path && path.exists() && !file.is_gone())
    {
        return Ok(file);
    }
    let capacity =
        file::space_at(defaults::outer_folder()).ok().map(|space| space.capacity).filter(|&bytes| bytes > 0);
    let size =
        capacity.map_or(MAX_FILE_SIZE, |bytes| (bytes / FILE_SYSTEM_SHARE).clamp(MIN_SIZE, MAX_FILE_SIZE));
    let wanted = SharedFile { size: Some(size), is_default: true, is_cache: true, ..SharedFile::new(path) };
    let file = with_retries(OPEN_TIMEOUT, || Shared::open(wanted.clone(), LOCK_TIMEOUT, Clock::Wall))?;
    OPEN.with(|open| *open = Some(file.clone()));
    Ok(file)
}
