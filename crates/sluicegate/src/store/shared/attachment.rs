//! One process's hold on one shared file: the mapping, and the token that shows that it is alive.
//!
//! A token is a random number. Its process holds a file lock on the byte at that offset, which the
//! kernel drops when the process dies. Unlike a process id, that means the same in every container,
//! and nothing of it outlasts a reboot.

use std::fs::{File, Metadata};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use memmap2::MmapRaw;
use siphasher::sip::SipHasher13;

use super::header::{CHECKSUM, Header, Unusable};
use crate::identity::Id;
use crate::os::file::{self, FileId};
use crate::os::fork::Gated;
use crate::os::mapping::Mapping;
use crate::store::table::{Host, JOURNAL_WORDS, Region};
use crate::store::url::SharedFile;
use crate::{Error, os};

const TOKEN_BITS: u32 = 61;

pub(super) struct Attachment {
    region: Region,
    header: Header,
    checksum: u64,
    /// 0 until it is claimed.
    token: AtomicU64,
    /// What keeps the token's byte locked.
    claim: Gated<Option<MmapRaw>>,
    /// For asking about others' tokens. A host may have closed it and reused its number, so see `own_file`.
    file: Option<File>,
    id: FileId,
    path: PathBuf,
    timeout: Duration,
    stalls: Box<[AtomicU64]>,
}

impl Attachment {
    /// Called inside the fork gate, so that no child inherits a locked descriptor.
    pub(super) fn open(
        wanted: &SharedFile,
        size: u64,
        timeout: Duration,
        patience: Duration,
    ) -> Result<Self, Error> {
        let path = &wanted.path;
        let (file, metadata) = open_regular(wanted)?;
        let map = || {
            let header = Header::read_or_make(&file, size, patience)?;
            let layout = header.layout();
            Ok((header, Region::new(Mapping::shared(&file, layout.bytes())?, layout)))
        };
        let (header, region) = map().map_err(|unusable: Unusable| unusable.at(path))?;
        let attachment = Self {
            stalls: region.latches().iter().map(|_| 0.into()).collect(),
            region,
            header,
            checksum: header.checksum(),
            token: 0.into(),
            claim: Gated::new(None),
            file: Some(file),
            id: FileId::of(&metadata),
            path: path.clone(),
            timeout,
        };
        if !attachment.is_sound() {
            return Err(Unusable::Damaged("its table was overwritten").at(path));
        }
        attachment.ensure_claimed()?;
        Ok(attachment)
    }

    /// Whether the mapping still shows the header that it was opened with.
    #[inline(always)]
    pub(super) fn is_intact(&self) -> bool {
        self.region.header()[CHECKSUM].load(Relaxed) == self.checksum
    }

    /// A closer look than [`is_intact`](Self::is_intact).
    pub(super) fn is_sound(&self) -> bool {
        let words = self.region.header().each_ref().map(|word| word.load(Relaxed));
        self.header.is_in(words) && self.region.latches().iter().all(|latch| latch.is_marked())
    }

    /// Whether a process that opened the path now would get this file, whole.
    pub(super) fn is_at_its_path(&self) -> bool {
        match (self.path.symlink_metadata(), self.own_file()) {
            (Ok(found), _) => FileId::of(&found) == self.id && found.len() == self.header.size,
            // After a chroot or a change of user, the path may be out of sight though the file is there.
            (Err(_), Some((_, own))) => !file::is_deleted(&own),
            (Err(error), None) => error.kind() != io::ErrorKind::NotFound,
        }
    }

    pub(super) fn ensure_claimed(&self) -> Result<(), Error> {
        let claimed = self.claim.with(|claim| {
            while claim.is_none() {
                let (own, token) = (self.open_again()?, getrandom::u64()? >> (64 - TOKEN_BITS));
                if token != 0 && file::try_lock(&own, token)? {
                    *claim = Some(file::pin(own)?);
                    self.token.store(token, Relaxed);
                }
            }
            Ok(())
        });
        claimed.map_err(|error| Unusable::Io(error).at(&self.path))
    }

    /// In a forked child, where the claim's page isn't mapped and so must not be unmapped.
    pub(super) fn forget_parents_claim(&self) {
        self.claim.with(|claim| std::mem::forget(claim.take()));
        self.token.store(0, Relaxed);
    }

    fn open_again(&self) -> io::Result<File> {
        let file = file::open(&self.path)?;
        if FileId::of(&file.metadata()?) == self.id {
            Ok(file)
        } else {
            Err(io::Error::other("it was replaced"))
        }
    }

    fn own_file(&self) -> Option<(&File, Metadata)> {
        let file = self.file.as_ref()?;
        file.metadata()
            .ok()
            .filter(|metadata| FileId::of(metadata) == self.id)
            .map(|metadata| (file, metadata))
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

    #[inline(always)]
    fn token(&self) -> u64 {
        self.token.load(Relaxed)
    }

    fn is_dead(&self, token: u64) -> bool {
        let is_locked = || match self.own_file() {
            Some((file, _)) => file::is_locked(file, token),
            None => file::is_locked(&self.open_again()?, token),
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

impl Drop for Attachment {
    fn drop(&mut self) {
        if self.own_file().is_none() {
            std::mem::forget(self.file.take());
        }
    }
}

fn open_regular(wanted: &SharedFile) -> Result<(File, Metadata), Error> {
    let path = &wanted.path;
    let refuse = |why: &str| Error::config(format!("can't use {path:?} as a shared file: {why}"));
    let opened = if wanted.may_make { file::open_or_create(path, wanted.mode) } else { file::open(path) };
    let opened = opened.and_then(|file| Ok((file.metadata()?, file)));
    let (metadata, file) = opened.map_err(|error| match error.kind() {
        _ if path.is_symlink() => refuse("it is a symbolic link; give the real path"),
        io::ErrorKind::NotFound if !wanted.may_make => refuse("it doesn't exist"),
        io::ErrorKind::NotFound => refuse("its folder doesn't exist; make it, or give another path"),
        io::ErrorKind::PermissionDenied => refuse(&format!(
            "permission is denied to user {}; to share a file between users, make it with mode=660 in a folder of their group",
            os::user()
        )),
        io::ErrorKind::IsADirectory => refuse("it is a folder; give the path of a file in it"),
        _ => Unusable::Io(error).at(path),
    })?;
    if !metadata.is_file() {
        return Err(refuse("it is not a regular file; give another path"));
    }
    if !wanted.may_make && metadata.len() == 0 {
        return Err(refuse("it is empty"));
    }
    if wanted.is_default && file::owner(&metadata) != os::user() {
        let owner = file::owner(&metadata);
        return Err(refuse(&format!(
            "it belongs to another user, {owner}; delete it, or use shared:///PATH"
        )));
    }
    Ok((file, metadata))
}
