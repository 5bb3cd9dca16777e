//! One process's hold on one shared file: the mapping, and the token that shows that it is alive.
//!
//! A token is a random number. Its process holds a file lock on the byte at that offset, which the
//! kernel drops when the process dies. Unlike a process id, that means the same in every container,
//! and nothing of it outlasts a reboot.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, fence};
use std::time::Duration;

use memmap2::MmapRaw;
use siphasher::sip::SipHasher13;

use super::descriptor::{Descriptor, open_regular};
use super::header::{CHECKSUM, Header, Unusable};
use super::opening::Unopened;
use crate::Error;
use crate::identity::Id;
use crate::os::file::{self, FileId};
use crate::os::fork::Gated;
use crate::os::mapping::Mapping;
use crate::store::local::table::{Host, JOURNAL_WORDS, Region};
use crate::store::url::SharedFile;

const TOKEN_BITS: u32 = 61;

pub(in crate::store) struct Attachment {
    region: Region,
    header: Header,
    /// The header's, until this process leaves the file.
    checksum: AtomicU64,
    /// 0 until it is claimed.
    token: AtomicU64,
    /// What keeps the token's byte locked.
    claim: Gated<Option<MmapRaw>>,
    /// For asking about others' tokens.
    descriptor: Descriptor,
    is_released: AtomicBool,
    timeout: Duration,
    stalls: Box<[AtomicU64]>,
}

impl Attachment {
    /// Called inside the fork gate, so that no child inherits a locked descriptor.
    pub(super) fn open(wanted: &SharedFile, size: u64, timeout: Duration) -> Result<Self, Unopened> {
        let path = &wanted.path;
        let (file, metadata) = open_regular(wanted)?;
        let map = || {
            let header = Header::read_or_make(&file, size, wanted.is_cache)?;
            if !header.is_cache() {
                file::fill_holes(&file)?;
            }
            let layout = header.layout();
            Ok((header, Region::new(Mapping::shared(&file, layout.bytes())?, layout)))
        };
        let (header, region) = map().map_err(|unusable| match unusable {
            Unusable::BeingMade => Unopened::NotYet(unusable.at(path)),
            Unusable::Damaged(_) if wanted.is_cache => discard_cache(path, unusable),
            _ => Unopened::Failed(unusable.at(path)),
        })?;
        let attachment = Self {
            stalls: region.latches().iter().map(|_| 0.into()).collect(),
            region,
            header,
            checksum: header.checksum().into(),
            token: 0.into(),
            claim: Gated::new(None),
            descriptor: Descriptor::new(file, FileId::of(&metadata), path),
            is_released: false.into(),
            timeout,
        };
        let claimed = if attachment.is_sound() {
            attachment.ensure_claimed()
        } else if wanted.is_cache {
            return Err(discard_cache(path, Unusable::Damaged("its table was overwritten")));
        } else {
            Err(Unusable::Damaged("its table was overwritten").at(path))
        };
        match claimed {
            Ok(()) => Ok(attachment),
            Err(error) if attachment.is_at_its_path() => Err(Unopened::Failed(error)),
            // A file that was deleted meanwhile is no reason to fail.
            Err(error) => Err(Unopened::NotYet(error)),
        }
    }

    /// A closer look than [`is_intact`](Host::is_intact).
    pub(super) fn is_sound(&self) -> bool {
        self.is_intact()
            && self.header.is_in(self.header_words())
            && self.region.latches().iter().all(|latch| latch.is_marked())
    }

    /// Whether a process that opened the path now would get this file, whole.
    pub(super) fn is_at_its_path(&self) -> bool {
        self.descriptor.is_at_its_path(self.header.size)
    }

    pub(super) fn ensure_claimed(&self) -> Result<(), Error> {
        let claimed = self.claim.with(|claim| {
            while claim.is_none() {
                let (own, token) = (self.descriptor.open_again()?, getrandom::u64()? >> (64 - TOKEN_BITS));
                if token != 0 && file::try_lock(&own, token)? {
                    *claim = Some(file::pin(own)?);
                    self.token.store(token, Relaxed);
                }
            }
            Ok(())
        });
        claimed.map_err(|error| Unusable::Io(error).at(self.descriptor.path()))
    }

    /// In a forked child, where the claim's page isn't mapped and so must not be unmapped.
    pub(super) fn forget_parents_claim(&self) {
        self.claim.with(|claim| std::mem::forget(claim.take()));
        self.token.store(0, Relaxed);
    }

    /// Keeps this process's threads out of the table from now on. False if that was done before.
    pub(super) fn leave(&self) -> bool {
        let checksum = self.header.checksum();
        self.checksum.swap(!checksum, SeqCst) == checksum
    }

    /// Leaves, and lets go of the file. False if that must wait for a call that is still in the table.
    pub(super) fn release(&self) -> bool {
        if self.is_released.load(Relaxed) {
            return true;
        }
        self.leave();
        let is_free = self.descriptor.with(|file, own| !file::is_deleted(own) || self.vacate(file));
        if is_free == Some(false) || self.holders().any(|holder| holder == self.token()) {
            return false;
        }
        // SAFETY: no thread here holds a latch, and one that takes a latch now finds that the file was left. So
        // none has a shard's words, unless another program wiped the latches: see `held` in the table's layout.
        if unsafe { self.region.mapping().detach() } {
            self.claim.with(|claim| *claim = None);
            self.is_released.store(self.descriptor.close(), Relaxed);
        }
        true
    }

    /// Frees a deleted file's blocks, which an idle process would keep for good, and the next file may need.
    /// False if a call in any process is still in the table.
    fn vacate(&self, file: &File) -> bool {
        if !self.header.was_in(self.header_words()) || self.header.retire(file).is_err() {
            return true;
        }
        fence(SeqCst);
        let is_idle = self.holders().all(|holder| self.is_dead(holder));
        if is_idle {
            // Failing that, the blocks are freed when the last process lets go.
            let _ = file::punch(file, self.header.layout().after_latches());
        }
        is_idle
    }

    fn holders(&self) -> impl Iterator<Item = u64> {
        self.region.latches().iter().filter_map(|latch| latch.holder())
    }

    fn header_words(&self) -> [u64; 8] {
        self.region.header().each_ref().map(|word| word.load(Relaxed))
    }
}

/// A damaged cache is deleted, and the next attempt makes it afresh.
fn discard_cache(path: &Path, unusable: Unusable) -> Unopened {
    match std::fs::remove_file(path) {
        Ok(()) => Unopened::NotYet(unusable.at(path)),
        Err(_) => Unopened::Failed(unusable.at(path)),
    }
}

impl Host for Attachment {
    const JOURNAL: usize = JOURNAL_WORDS;

    #[inline(always)]
    fn region(&self) -> &Region {
        &self.region
    }

    #[inline(always)]
    fn hash(&self, id: Id) -> u64 {
        let [first, second] = self.header.seed;
        SipHasher13::new_with_keys(first ^ id.name.digest, second).hash(id.key)
    }

    fn id(&self) -> u64 {
        self.checksum.load(Relaxed)
    }

    fn is_cache(&self) -> bool {
        self.header.is_cache()
    }

    fn reserve(&self, bytes: Range<u64>) -> bool {
        let fill = |file: &File| file::fill_range(file, bytes.start..bytes.end.min(self.header.size));
        !self.is_cache()
            || bytes.start >= self.header.size
            || self
                .descriptor
                .with(|file, _| fill(file))
                .unwrap_or_else(|| fill(&self.descriptor.open_again()?))
                .is_ok()
    }

    /// The mapping still shows the header that it was opened with, and this process hasn't left the file.
    #[inline(always)]
    fn is_intact(&self) -> bool {
        self.region.header()[CHECKSUM].load(SeqCst) == self.checksum.load(SeqCst)
    }

    #[inline(always)]
    fn token(&self) -> u64 {
        self.token.load(Relaxed)
    }

    fn is_dead(&self, token: u64) -> bool {
        let is_locked = || -> io::Result<bool> {
            let asked = self.descriptor.with(|file, _| file::is_locked(file, token));
            asked.unwrap_or_else(|| file::is_locked(&self.descriptor.open_again()?, token))
        };
        token >> TOKEN_BITS != 0 || matches!(is_locked(), Ok(false))
    }

    fn stalls(&self) -> &[AtomicU64] {
        &self.stalls
    }

    fn timeout(&self) -> Duration {
        self.timeout
    }
}
