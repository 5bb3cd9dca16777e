//! One process's hold on one table in a shared file: its mappings, and the token that shows that the process is alive.
//!
//! A token is a random number. Its process holds a file lock on the byte at that offset, which the
//! kernel drops when the process dies. Unlike a process id, that means the same in every container,
//! and nothing of it outlasts a reboot.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, fence};
use std::time::Duration;

use super::dead_leases;
use super::descriptor::Descriptor;
use super::header::{CHECKSUM, Description, Header, State};
use super::opening::Unusable;
use crate::model::identity::Id;
use crate::os::fault::{FAULTED, FaultFlag};
use crate::os::file::{self, FileId};
use crate::os::fork::{self, Gated};
use crate::os::lock::{self, Lock};
use crate::os::mapping::Mapping;
use crate::store::backend::TableFailure;
use crate::store::local::table::{self, Host, JOURNAL_WORDS, MAX_SIZE, MIN_SIZE, Region};
use crate::store::url::SharedFile;

/// The bytes before these are locked by a file's maker and its savers.
pub(super) const TOKENS: Range<u64> = 16..1 << 61;

pub(in crate::store) struct Attachment {
    region: Region,
    description: Description,
    header: Header,
    /// The header's, until this process leaves the table or a mapping faults.
    checksum: FaultFlag,
    has_found_damage: AtomicBool,
    /// 0 until it is claimed.
    token: AtomicU64,
    /// What keeps the token's byte locked.
    claim: Gated<Option<Lock>>,
    descriptor: Descriptor,
    is_released: AtomicBool,
    timeout: Duration,
    stalls: Box<[AtomicU64]>,
    /// 0 until it is needed.
    default_size: AtomicU64,
}

impl Attachment {
    /// The file has a table, as `header` says.
    pub(super) fn new(
        file: &File,
        header: Header,
        wanted: &SharedFile,
        timeout: Duration,
    ) -> Result<Self, Unusable> {
        let description =
            Description::read(file, header.base)?.ok_or(Unusable::BeingMade { is_in_progress: false })?;
        let (checksum, layout) = (FaultFlag::new(header.checksum().into()), description.layout);
        let len = usize::try_from(header.base + layout.fixed_bytes()).map_err(io::Error::other)?;
        let region = Region::new(Mapping::shared(file, len, &checksum)?, header.base, layout);
        // A cap holds for as long as any process has the file open, even against one whose URL has none.
        let size = &region.control().size;
        match wanted.size {
            Some(wanted) => size.store(wanted, Relaxed),
            None if wanted.keeps_size || size.load(Relaxed) == 0 || header.state != State::Ready => {}
            None if lock::has_locks(file, TOKENS)? => {}
            None => size.store(0, Relaxed),
        }
        let attachment = Self {
            stalls: region.latches().iter().map(|_| 0.into()).collect(),
            region,
            description,
            header: Header { state: State::Ready, ..header },
            checksum,
            has_found_damage: false.into(),
            token: 0.into(),
            claim: Gated::new(None),
            descriptor: Descriptor::new(file.try_clone()?, &wanted.path)?,
            is_released: false.into(),
            timeout,
            default_size: 0.into(),
        };
        attachment.ensure_claimed()?;
        Ok(attachment)
    }

    pub(super) fn header(&self) -> &Header {
        &self.header
    }

    pub(super) fn description(&self) -> &Description {
        &self.description
    }

    pub(super) fn file_id(&self) -> FileId {
        self.descriptor.id()
    }

    /// Another descriptor of the file, unless this process has lost its own.
    pub(super) fn file(&self) -> Option<File> {
        self.descriptor.with(|file, _| file.try_clone().ok())?
    }

    pub(super) fn failure(&self, error: io::Error) -> TableFailure {
        TableFailure::Unavailable(Unusable::Io(error).at(self.descriptor.path()).into())
    }

    /// A closer look than [`is_intact`](Host::is_intact).
    pub(super) fn is_sound(&self) -> bool {
        self.is_intact()
            && self.header_words() == self.header.words()
            && self.region.latches().iter().all(|latch| latch.is_marked())
            && !matches!(self.descriptor.using(|file| self.is_cut(file)), Ok(true))
    }

    /// Whether a process that opened the path now would get this file.
    pub(super) fn is_at_its_path(&self) -> bool {
        self.descriptor.is_at_its_path()
    }

    /// Whether a mapping has turned to zeros, so that a call may have seen nothing of the file.
    #[inline(always)]
    pub(super) fn has_faulted(&self) -> bool {
        self.checksum.load(SeqCst) == FAULTED
    }

    /// Leaves the table, and has it rebuilt when the file is next opened.
    pub(super) fn note_damage(&self) {
        self.has_found_damage.store(true, Relaxed);
        self.leave();
    }

    pub(super) fn found_damage_in(&self, header: &Header) -> bool {
        *header == self.header && (self.has_found_damage.load(Relaxed) || self.has_faulted())
    }

    /// A record's words, without waiting for any lock. `None` if they can't be had.
    pub(super) fn read_now(&self, id: Id) -> Option<Vec<u64>> {
        let read = |file: &File| {
            let read_at = |at: u64, bytes: &mut [u8]| {
                file::read_at(file, bytes, self.header.base + at).is_ok_and(|len| len == bytes.len())
            };
            Ok(table::read_now(self, id, read_at))
        };
        self.descriptor.using(read).ok()?
    }

    /// Locks one byte, for as long as the result lives. `None` if another has it.
    pub(super) fn try_lock(&self, byte: u64) -> io::Result<Option<Lock>> {
        fork::without_fork(|| Lock::on(self.descriptor.open_again()?, byte))
    }

    /// Whether no other process has the file open.
    pub(super) fn is_alone(&self) -> bool {
        let has_others = |file: &File| {
            Ok(lock::has_locks(file, TOKENS.start..self.token())?
                || lock::has_locks(file, self.token() + 1..TOKENS.end)?)
        };
        !self.descriptor.using(has_others).unwrap_or(false)
    }

    /// Whether it is certain that no live process has one of these tokens.
    pub(super) fn are_unclaimed(&self, tokens: Range<u64>) -> bool {
        matches!(self.descriptor.using(|file| lock::has_locks(file, tokens.clone())), Ok(false))
    }

    /// A claim that the host's closing of descriptors has ended is made again. It keeps its token, which other threads may
    /// have put in latches.
    pub(super) fn ensure_claimed(&self) -> io::Result<()> {
        self.claim.with(|claim| {
            if !claim.as_ref().is_some_and(Lock::is_held) {
                let same = claim.as_ref().map(|lost| self.try_lock(lost.byte())).transpose()?.flatten();
                let new = || Lock::on_any(self.descriptor.open_again()?, dead_leases::own_tokens());
                self.token.store(claim.insert(same.map_or_else(new, Ok)?).byte(), Relaxed);
            }
            Ok(())
        })
    }

    /// In a forked child, which doesn't have the claim's lock.
    pub(super) fn forget_parents_claim(&self) {
        self.claim.with(|claim| *claim = None);
        self.token.store(0, Relaxed);
    }

    /// Keeps this process's threads out of the table from now on. False if that was done before.
    pub(super) fn leave(&self) -> bool {
        let checksum = self.header.checksum();
        self.checksum.compare_exchange(checksum, !checksum, SeqCst, SeqCst).is_ok()
    }

    /// Leaves, and lets go of the file. False if that must wait for a call that is still in the table.
    ///
    /// With `may_empty`, a deleted file's room is freed too.
    pub(super) fn release(&self, may_empty: bool) -> bool {
        if self.is_released.load(Relaxed) {
            return true;
        }
        self.leave();
        let is_free =
            self.descriptor.with(|file, own| !may_empty || !own.is_deleted || self.vacate(file, own.len));
        if is_free == Some(false) || self.holders().any(|holder| holder == self.token()) {
            return false;
        }
        // SAFETY: no thread here holds a latch, and one that takes a latch now finds that the table was left. So
        // none has a shard's words, unless another program wiped the latches: see `slices` in the table's region.
        if unsafe { self.region.detach() } {
            self.claim.with(|claim| *claim = None);
            self.is_released.store(self.descriptor.close(), Relaxed);
        }
        true
    }

    /// Shortens the file to what its shards still have. That takes all of their locks, so it may wait for a quieter moment.
    pub(super) fn trim(&self) {
        let (latches, layout, length) =
            (self.region.latches(), self.region.layout(), &self.region.control().length);
        let needed = || {
            let spans =
                (0..).zip(latches).flat_map(|(shard, latch)| layout.unit_spans(shard, 0..latch.units()));
            spans.map(|span| span.end).max().filter(|&end| end < length.load(SeqCst))
        };
        if needed().is_none() {
            return;
        }
        let held = latches.iter().take_while(|latch| latch.try_acquire(self)).count();
        if let Some(end) = needed().filter(|_| held == latches.len() && self.is_sound()) {
            length.store(end, SeqCst);
            let _ = self.descriptor.using(|file| file.set_len(self.header.base + end));
        }
        latches[..held].iter().for_each(|latch| latch.release());
    }

    /// Frees a deleted file's blocks, which an idle process would keep for good, and the next file may need.
    /// False if a call in any process is still in the table.
    fn vacate(&self, file: &File, len: u64) -> bool {
        // Every process leaves the file at its next call. One that still has a path to it, through a mount of the file
        // itself, finds a file whose maker died, and makes it afresh.
        let retired = self.header.retired();
        if ![self.header.words(), retired.words()].contains(&self.header_words())
            || retired.write(file).is_err()
        {
            return true;
        }
        fence(SeqCst);
        let is_idle = self.holders().all(|holder| self.is_dead(holder));
        if is_idle {
            // Failing that, the blocks are freed when the last process lets go.
            let _ = file::punch(file, self.header.base + self.region.layout().journal_at(0)..len);
        }
        is_idle
    }

    fn is_cut(&self, file: &File) -> io::Result<bool> {
        is_cut(file, self.header.base, || Ok(self.region.control().length.load(SeqCst)))
    }

    fn spans(&self, shard: usize, units: Range<u32>) -> impl Iterator<Item = Range<u64>> {
        let base = self.header.base;
        self.region.layout().unit_spans(shard, units).map(move |span| base + span.start..base + span.end)
    }

    fn holders(&self) -> impl Iterator<Item = u64> {
        self.region.latches().iter().filter_map(|latch| latch.holder())
    }

    fn header_words(&self) -> [u64; 8] {
        self.region.header().each_ref().map(|word| word.load(Relaxed))
    }
}

/// The cap of a file whose URL has none. A quarter of its file system is left for the local copy and for other programs.
pub(super) fn default_size(file: &File) -> u64 {
    let capacity = file::space_of(file).map_or(0, |space| space.capacity);
    let of_file_system = if capacity == 0 { MAX_SIZE } else { capacity / 4 * 3 };
    // A file can be twice as long as the room that it takes.
    table::share_of_memory().min(of_file_system).min(file::max_len() / 2).max(MIN_SIZE)
}

/// Whether a file is shorter than its table's `length`. That is raised after the file grows and lowered before it shrinks.
pub(super) fn is_cut(file: &File, base: u64, length: impl Fn() -> io::Result<u64>) -> io::Result<bool> {
    let before = length()?;
    Ok(file.metadata()?.len() < base.saturating_add(before) && length()? == before)
}

/// Whether the process with this token is certainly gone.
pub(super) fn is_dead(file: &File, token: u64) -> bool {
    token >= TOKENS.end || matches!(lock::is_locked(file, token), Ok(false))
}

impl Host for Attachment {
    const JOURNAL: usize = JOURNAL_WORDS;

    #[inline(always)]
    fn region(&self) -> &Region {
        &self.region
    }

    #[inline(always)]
    fn hash(&self, id: Id) -> u64 {
        self.description.hash(id)
    }

    fn id(&self) -> u64 {
        self.header.checksum()
    }

    fn is_cache(&self) -> bool {
        self.header.is_cache
    }

    fn default_size(&self) -> u64 {
        if self.default_size.load(Relaxed) == 0 {
            self.default_size
                .store(self.descriptor.using(|file| Ok(default_size(file))).unwrap_or(0), Relaxed);
        }
        self.default_size.load(Relaxed)
    }

    /// Writing takes the file's blocks now. Touching a hole on a full file system would be a fault.
    fn reserve(&self, shard: usize, units: Range<u32>) -> bool {
        let fill = |file: &File| {
            // Growing a file that was cut would hide that.
            if self.is_cut(file)? {
                self.note_damage();
                return Ok(false);
            }
            for span in self.spans(shard, units.clone()) {
                file::write_zeros(file, span.clone())?;
                self.region.control().length.fetch_max(span.end - self.header.base, SeqCst);
            }
            Ok(true)
        };
        self.descriptor.using(fill).unwrap_or(false)
    }

    unsafe fn map(&self, shard: usize, units: u32) -> Result<(), TableFailure> {
        let end = self.header.base.saturating_add(self.region.control().length.load(SeqCst));
        let most = self.region.layout().units_within(MAX_SIZE);
        if !(1..=most).contains(&units) || self.spans(shard, units - 1..units).any(|span| span.end > end) {
            return Err(TableFailure::Damaged);
        }
        // SAFETY: as the caller promises.
        let map = |file: &File| unsafe { self.region.map_file(shard, units, file, &self.checksum) };
        fork::without_fork(|| self.descriptor.using(map)).map_err(|error| self.failure(error))
    }

    unsafe fn release(&self, shard: usize, units: Range<u32>) {
        // Where that can't be done, the room stays taken.
        let _ = self
            .descriptor
            .using(|file| self.spans(shard, units.clone()).try_for_each(|span| file::punch(file, span)));
    }

    /// The mapping still shows the header that it was opened with, and this process hasn't left the table.
    #[inline(always)]
    fn is_intact(&self) -> bool {
        self.region.header()[CHECKSUM].load(SeqCst) == self.checksum.load(SeqCst)
    }

    #[inline(always)]
    fn token(&self) -> u64 {
        self.token.load(Relaxed)
    }

    fn is_dead(&self, token: u64) -> bool {
        self.descriptor.using(|file| Ok(is_dead(file, token))).unwrap_or(false)
    }

    fn stalls(&self) -> &[AtomicU64] {
        &self.stalls
    }

    fn timeout(&self) -> Duration {
        self.timeout
    }
}
